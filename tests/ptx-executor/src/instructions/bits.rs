//! Logic, shifts and bit fields.

use anyhow::{Result, bail};

use crate::{
    decode::Decoder,
    runtime::code::Flow,
    syntax::operand::{Literal, Operand},
    types::{Type::*, with_type},
};

/// Returns a mask of the `count` lowest bits.
fn get_low_mask(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

pub fn decode_logic(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    let found = decoder.modifiers.require_type()?;
    if mnemonic == "cnot" {
        return with_type!(found, [B16, B32, B64], T => decoder.emit_unary(|a: T| T::from(a == 0)));
    }
    with_type!(found, [Pred, B16, B32, B64], T => match mnemonic {
        "and" => decoder.emit_binary(|a: T, b: T| a & b),
        "or" => decoder.emit_binary(|a: T, b: T| a | b),
        "xor" => decoder.emit_binary(|a: T, b: T| a ^ b),
        _ => decoder.emit_unary(|a: T| !a),
    })
}

pub fn decode_lop3(decoder: &mut Decoder<'_>) -> Result<()> {
    decoder.modifiers.require_type_of(&[B32])?;
    let Some(&Operand::Literal(Literal::Integer(table @ 0..256))) = decoder.peek_operand(4) else {
        bail!("the lookup table must be a literal from 0 to 255")
    };
    decoder.emit_ternary(move |a: u32, b: u32, c: u32| {
        let rows = (0..8).filter(|row| table >> row & 1 != 0);
        rows.fold(0_u32, |result, row| {
            let select = |input: u32, bit: u32| if row & bit != 0 { input } else { !input };
            result | select(a, 4) & select(b, 2) & select(c, 1)
        })
    })?;
    decoder.take_operand().map(drop)
}

/// An amount above the width is clamped to it.
pub fn decode_shift(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    let found = decoder.modifiers.require_type()?;
    match mnemonic {
        "shl" => with_type!(found, [B16, B32, B64], T => decoder.emit_binary(T::unbounded_shl)),
        _ => with_type!(found, [B16, B32, B64, U16, U32, U64, S16, S32, S64], T => {
            decoder.emit_binary(T::unbounded_shr)
        }),
    }
}

/// Takes `.clamp` or `.wrap`, and returns what it makes of a bit count.
fn take_count_mode(decoder: &mut Decoder<'_>) -> Result<impl Fn(u32) -> u32 + use<>> {
    let is_clamped = decoder.modifiers.require_any(&["clamp", "wrap"])? == "clamp";
    Ok(move |count: u32| if is_clamped { count.min(32) } else { count & 31 })
}

pub fn decode_funnel_shift(decoder: &mut Decoder<'_>) -> Result<()> {
    let is_left = decoder.modifiers.require_any(&["l", "r"])? == "l";
    let limit = take_count_mode(decoder)?;
    decoder.modifiers.require_type_of(&[B32])?;
    decoder.emit_ternary(move |low: u32, high: u32, count: u32| {
        let joined = u64::from(high) << 32 | u64::from(low);
        (if is_left { joined << limit(count) >> 32 } else { joined >> limit(count) }) as u32
    })
}

pub fn decode_count_or_reverse(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    with_type!(decoder.modifiers.require_type()?, [B32, B64], T => match mnemonic {
        "popc" => decoder.emit_unary(T::count_ones),
        "clz" => decoder.emit_unary(T::leading_zeros),
        _ => decoder.emit_unary(T::reverse_bits),
    })
}

pub fn decode_bfind(decoder: &mut Decoder<'_>) -> Result<()> {
    let is_shift_amount = decoder.modifiers.take("shiftamt");
    with_type!(decoder.modifiers.require_type()?, [U32, U64, S32, S64], T => {
        decoder.emit_unary(move |a: T| {
            let magnitude = if i128::from(a) < 0 { !a } else { a };
            match magnitude.checked_ilog2() {
                Some(position) if is_shift_amount => T::BITS - 1 - position,
                position => position.unwrap_or(u32::MAX),
            }
        })
    })
}

pub fn decode_bfe(decoder: &mut Decoder<'_>) -> Result<()> {
    with_type!(decoder.modifiers.require_type()?, [U32, U64, S32, S64], T => {
        decoder.emit_ternary(|a: T, position: u32, length: u32| {
            // Both right shifts extend by the type's signedness.
            let padding = T::BITS.saturating_sub(length & 0xff);
            a.unbounded_shr(position & 0xff).unbounded_shl(padding).unbounded_shr(padding)
        })
    })
}

pub fn decode_bfi(decoder: &mut Decoder<'_>) -> Result<()> {
    let bits = decoder.modifiers.require_type_of(&[B32, B64])?.bits();
    let d = decoder.take_destination(bits)?;
    let (field, base) = (decoder.take_source(bits)?, decoder.take_source(bits)?);
    let (position, length) = (decoder.take_source(32)?, decoder.take_source(32)?);
    decoder.emit(move |context| {
        let [position, length] = [position, length].map(|source| context.read::<u8>(source).into());
        let mask = get_low_mask(length).unbounded_shl(position);
        let field = context.read::<u64>(field).unbounded_shl(position);
        context.write(d, context.read::<u64>(base) & !mask | field & mask);
        Ok(Flow::Next)
    });
    Ok(())
}

pub fn decode_bmsk(decoder: &mut Decoder<'_>) -> Result<()> {
    let limit = take_count_mode(decoder)?;
    decoder.modifiers.require_type_of(&[B32])?;
    decoder.emit_binary(move |position, length| {
        (get_low_mask(limit(length)) << limit(position)) as u32
    })
}

pub fn decode_szext(decoder: &mut Decoder<'_>) -> Result<()> {
    let limit = take_count_mode(decoder)?;
    with_type!(decoder.modifiers.require_type()?, [U32, S32], T => {
        decoder.emit_binary(move |a: T, length| {
            a.unbounded_shl(32 - limit(length)).unbounded_shr(32 - limit(length))
        })
    })
}

pub fn decode_prmt(decoder: &mut Decoder<'_>) -> Result<()> {
    decoder.modifiers.require_type_of(&[B32])?;
    // A mode is four selectors of the generic form, of which the low bits of `c` choose one.
    let selectors: Option<[u16; 4]> = decoder.modifiers.take_with(|mode| {
        Some(match mode {
            "f4e" => [0x3210, 0x4321, 0x5432, 0x6543],
            "b4e" => [0x5670, 0x6701, 0x7012, 0x0123],
            "rc8" => [0x0000, 0x1111, 0x2222, 0x3333],
            "ecl" => [0x3210, 0x3211, 0x3222, 0x3333],
            "ecr" => [0x0000, 0x1110, 0x2210, 0x3210],
            "rc16" => [0x1010, 0x3232, 0x1010, 0x3232],
            _ => return None,
        })
    });
    match selectors {
        None => decoder.emit_ternary(permute_bytes),
        Some(selectors) => decoder.emit_ternary(move |a, b, c: u32| {
            permute_bytes(a, b, selectors[c as usize & 3].into())
        }),
    }
}

#[inline(always)]
fn permute_bytes(low: u32, high: u32, selector: u32) -> u32 {
    let joined = u64::from(high) << 32 | u64::from(low);
    (0..4).fold(0, |result, index| {
        let nibble = selector >> (4 * index);
        let byte = (joined >> (8 * (nibble & 7))) as i8;
        let byte = if nibble & 8 != 0 { byte >> 7 } else { byte };
        result | u32::from(byte as u8) << (8 * index)
    })
}
