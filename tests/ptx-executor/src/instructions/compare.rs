//! Comparison and selection.

use std::cmp::Ordering;

use anyhow::{Context as _, Result};

use crate::{
    decode::Decoder,
    runtime::code::{Context, Flow, Source},
    syntax::operand::Operand,
    types::{Type, Type::*, reject_type, with_type},
};

// A comparison operator is the set of the outcomes for which it is true.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

#[inline(always)]
fn get_outcome(ordering: Option<Ordering>) -> u8 {
    ordering.map_or(UNORDERED, |ordering| 1 << (ordering as i8 + 1))
}

fn parse_operator(name: &str, operand_type: Type) -> Option<u8> {
    let is_float = operand_type.float_format().is_some();
    let is_ordered = is_float || operand_type.is_integer();
    let is_unsigned = operand_type.is_integer() && !operand_type.is_signed();
    Some(match name {
        "eq" => EQUAL,
        "ne" => LESS | GREATER,
        "lt" if is_ordered => LESS,
        "le" if is_ordered => LESS | EQUAL,
        "gt" if is_ordered => GREATER,
        "ge" if is_ordered => GREATER | EQUAL,
        "lo" if is_unsigned => LESS,
        "ls" if is_unsigned => LESS | EQUAL,
        "hi" if is_unsigned => GREATER,
        "hs" if is_unsigned => GREATER | EQUAL,
        "num" if is_float => LESS | EQUAL | GREATER,
        "nan" if is_float => UNORDERED,
        "equ" | "neu" | "ltu" | "leu" | "gtu" | "geu" if is_float => {
            parse_operator(&name[..2], operand_type)? | UNORDERED
        }
        _ => return None,
    })
}

fn require_operator(decoder: &mut Decoder<'_>) -> Result<(Type, u8)> {
    let found = decoder.modifiers.require_type()?;
    if found.bits() < 16 || matches!(found, U16x2 | S16x2 | F32x2) {
        return Err(reject_type(found));
    }
    let operator = decoder.modifiers.take_with(|name| parse_operator(name, found));
    Ok((
        found,
        operator.context("unknown instruction: expected a comparison operator for the type")?,
    ))
}

/// The general form of `set` and `setp`: `(a operator b) combine c`.
#[derive(Clone, Copy)]
struct Comparison {
    operand_type: Type,
    operator: u8,
    is_ftz: bool,
    combine: fn(bool, bool) -> bool,
    sources: [Source; 3],
}

impl Comparison {
    fn take(decoder: &mut Decoder<'_>, operand_type: Type, operator: u8) -> Result<Self> {
        let is_ftz = operand_type.float_format().is_some() && decoder.modifiers.take("ftz");
        let bits = operand_type.bits();
        let (a, b) = (decoder.take_source(bits)?, decoder.take_source(bits)?);
        let (combine, c): (fn(bool, bool) -> bool, _) =
            match decoder.modifiers.take_any(&["and", "or", "xor"]) {
                None => (|result, _| result, Source::ZERO),
                Some("and") => (|result, c| result & c, decoder.take_source(1)?),
                Some("or") => (|result, c| result | c, decoder.take_source(1)?),
                Some(_) => (|result, c| result ^ c, decoder.take_source(1)?),
            };
        Ok(Self { operand_type, operator, is_ftz, combine, sources: [a, b, c] })
    }

    /// Returns the result and its complement; for a packed type, the results of both halves.
    fn evaluate(&self, context: &Context<'_>) -> [bool; 2] {
        let [a, b, c] = self.sources.map(|source| context.read::<u64>(source));
        let compare = |shift: u32| {
            let ordering = match self.operand_type.float_format() {
                Some(format) => {
                    let [a, b] = [a, b]
                        .map(|bits| format.widen(format.flush_to_zero(bits >> shift, self.is_ftz)));
                    a.partial_cmp(&b)
                }
                None => Some(self.operand_type.extend(a).cmp(&self.operand_type.extend(b))),
            };
            get_outcome(ordering) & self.operator != 0
        };
        let second =
            if matches!(self.operand_type, F16x2 | BF16x2) { compare(16) } else { !compare(0) };
        [compare(0), second].map(|result| (self.combine)(result, c & 1 != 0))
    }
}

pub fn decode_setp(decoder: &mut Decoder<'_>) -> Result<()> {
    let (found, operator) = require_operator(decoder)?;
    let is_plain = decoder.modifiers.check_all_taken().is_ok()
        && matches!(decoder.peek_operand(0), Some(Operand::Name(_)))
        && found.float_format().is_none_or(|format| format.bits() >= 32);
    if is_plain {
        return with_type!(found, [B16, B32, B64, U16, U32, U64, S16, S32, S64, F32, F64], T => {
            decoder.emit_binary(move |a: T, b: T| get_outcome(a.partial_cmp(&b)) & operator != 0)
        });
    }
    let [p, q] = decoder.take_destination_pair(1)?;
    let comparison = Comparison::take(decoder, found, operator)?;
    decoder.emit(move |context| {
        let [first, second] = comparison.evaluate(context);
        context.write(p, first);
        context.write(q, second);
        Ok(Flow::Next)
    });
    Ok(())
}

pub fn decode_set(decoder: &mut Decoder<'_>) -> Result<()> {
    let result_type = decoder.modifiers.require_type_of(&[U32, S32, F32])?;
    let true_value = if result_type == F32 { 1_f32.to_bits() } else { u32::MAX };
    let (found, operator) = require_operator(decoder)?;
    if matches!(found, F16x2 | BF16x2) {
        return Err(reject_type(found));
    }
    let d = decoder.take_destination(32)?;
    let comparison = Comparison::take(decoder, found, operator)?;
    decoder.emit(move |context| {
        context.write(d, if comparison.evaluate(context)[0] { true_value } else { 0 });
        Ok(Flow::Next)
    });
    Ok(())
}

pub fn decode_selp(decoder: &mut Decoder<'_>) -> Result<()> {
    let allowed = [B16, B32, B64, U16, U32, U64, S16, S32, S64, F32, F64];
    let bits = decoder.modifiers.require_type_of(&allowed)?.bits();
    let (d, a) = (decoder.take_destination(bits)?, decoder.take_source(bits)?);
    let (b, c) = (decoder.take_source(bits)?, decoder.take_source(1)?);
    decoder.emit(move |context| {
        let (a, b) = (context.read::<u64>(a), context.read::<u64>(b));
        context.write(d, std::hint::select_unpredictable(context.read(c), a, b));
        Ok(Flow::Next)
    });
    Ok(())
}
