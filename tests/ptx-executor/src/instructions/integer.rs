//! Integer arithmetic.

use anyhow::Result;

use crate::{
    decode::Decoder,
    runtime::code::{Flow, Source},
    types::{Type, Type::*, with_type},
};

/// Evaluates `$body` with `$T` as the Rust type of one of the types of integer arithmetic.
macro_rules! with_integer {
    ($type:expr, $T:ident => $body:expr) => {
        with_type!($type, [U16, U32, U64, S16, S32, S64], $T => $body)
    };
}

const CARRY_TYPES: [Type; 4] = [U32, S32, U64, S64];

/// Applies `operation` to each pair of halves, extended as `element`.
fn emit_packed(
    decoder: &mut Decoder<'_>,
    element: Type,
    operation: impl Fn(i128, i128) -> i128 + Send + Sync + 'static,
) -> Result<()> {
    decoder.emit_binary(move |a: u32, b: u32| {
        let [low, high] = [0, 16].map(|shift| {
            operation(element.extend((a >> shift).into()), element.extend((b >> shift).into()))
                as u16
        });
        u32::from(high) << 16 | u32::from(low)
    })
}

pub fn decode_add_sub(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    let (is_subtraction, reads_carry) = (mnemonic.starts_with("sub"), mnemonic.ends_with('c'));
    let writes_carry = decoder.modifiers.take("cc");
    if reads_carry || writes_carry {
        let bits = decoder.modifiers.require_type_of(&CARRY_TYPES)?.bits();
        let (d, a) = (decoder.take_destination(bits)?, decoder.take_source(bits)?);
        let (b, mask) = (decoder.take_source(bits)?, u64::MAX >> (64 - bits));
        decoder.emit(move |context| {
            let [a, b] = [a, b].map(|source| i128::from(context.read::<u64>(source) & mask));
            let b = b + i128::from(reads_carry && context.thread.carry);
            let exact = if is_subtraction { a - b } else { a + b };
            if writes_carry {
                context.thread.carry = !(0..=mask.into()).contains(&exact);
            }
            context.write(d, exact as u64);
            Ok(Flow::Next)
        });
        return Ok(());
    }
    match (decoder.modifiers.require_type()?, is_subtraction) {
        (S32, false) if decoder.modifiers.take("sat") => decoder.emit_binary(i32::saturating_add),
        (S32, true) if decoder.modifiers.take("sat") => decoder.emit_binary(i32::saturating_sub),
        (U16x2 | S16x2, false) => emit_packed(decoder, U16, |a, b| a + b),
        (other, false) => with_integer!(other, T => decoder.emit_binary(T::wrapping_add)),
        (other, true) => with_integer!(other, T => decoder.emit_binary(T::wrapping_sub)),
    }
}

/// Returns the upper half of the product of two values of `bits` bits, extended to 128.
#[inline(always)]
fn multiply_high(a: i128, b: i128, bits: u32) -> i128 {
    a.wrapping_mul(b) >> bits
}

pub fn decode_mul(decoder: &mut Decoder<'_>) -> Result<()> {
    let mode = decoder.modifiers.require_any(&["lo", "hi", "wide"])?;
    match (mode, decoder.modifiers.require_type()?) {
        ("lo", found) => with_integer!(found, T => decoder.emit_binary(T::wrapping_mul)),
        ("hi", found) => with_integer!(found, T => {
            decoder.emit_binary(|a: T, b: T| multiply_high(a.into(), b.into(), T::BITS) as T)
        }),
        (_, found @ (U16 | S16)) => with_type!(found, [U16, S16], T => {
            decoder.emit_binary(|a: T, b: T| (a as u32).wrapping_mul(b as u32))
        }),
        (_, found) => with_type!(found, [U32, S32], T => {
            decoder.emit_binary(|a: T, b: T| (a as u64).wrapping_mul(b as u64))
        }),
    }
}

pub fn decode_mad(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    let (reads_carry, writes_carry) = (mnemonic == "madc", decoder.modifiers.take("cc"));
    if reads_carry || writes_carry {
        return decode_mad_with_carry(decoder, reads_carry, writes_carry);
    }
    let mode = decoder.modifiers.require_any(&["lo", "hi", "wide"])?;
    match (mode, decoder.modifiers.require_type()?) {
        ("lo", found) => with_integer!(found, T => {
            decoder.emit_ternary(|a: T, b: T, c: T| a.wrapping_mul(b).wrapping_add(c))
        }),
        ("hi", S32) if decoder.modifiers.take("sat") => {
            decoder.emit_ternary(|a: i32, b: i32, c| {
                (multiply_high(a.into(), b.into(), 32) as i32).saturating_add(c)
            })
        }
        ("hi", found) => with_integer!(found, T => decoder.emit_ternary(|a: T, b: T, c: T| {
            (multiply_high(a.into(), b.into(), T::BITS) as T).wrapping_add(c)
        })),
        (_, found @ (U16 | S16)) => with_type!(found, [U16, S16], T => {
            decoder.emit_ternary(|a: T, b: T, c: u32| (a as u32).wrapping_mul(b as u32).wrapping_add(c))
        }),
        (_, found) => with_type!(found, [U32, S32], T => {
            decoder.emit_ternary(|a: T, b: T, c: u64| (a as u64).wrapping_mul(b as u64).wrapping_add(c))
        }),
    }
}

fn decode_mad_with_carry(
    decoder: &mut Decoder<'_>,
    reads_carry: bool,
    writes_carry: bool,
) -> Result<()> {
    let is_high = decoder.modifiers.require_any(&["lo", "hi"])? == "hi";
    let found = decoder.modifiers.require_type_of(&CARRY_TYPES)?;
    let (bits, mask) = (found.bits(), u64::MAX >> (64 - found.bits()));
    let (d, a) = (decoder.take_destination(bits)?, decoder.take_source(bits)?);
    let (b, c) = (decoder.take_source(bits)?, decoder.take_source(bits)?);
    decoder.emit(move |context| {
        let [a, b] = [a, b].map(|source| found.extend(context.read(source)));
        let half = multiply_high(a, b, if is_high { bits } else { 0 }) as u64;
        let sum = u128::from(half & mask)
            + u128::from(context.read::<u64>(c) & mask)
            + u128::from(reads_carry && context.thread.carry);
        if writes_carry {
            context.thread.carry = sum > mask.into();
        }
        context.write(d, sum as u64);
        Ok(Flow::Next)
    });
    Ok(())
}

pub fn decode_mul24(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    let shift = if decoder.modifiers.require_any(&["lo", "hi"])? == "hi" { 16 } else { 0 };
    let found = decoder.modifiers.require_type_of(&[U32, S32])?;
    let (d, a) = (decoder.take_destination(32)?, decoder.take_source(32)?);
    let b = decoder.take_source(32)?;
    let c = if mnemonic == "mad24" { decoder.take_source(32)? } else { Source::ZERO };
    decoder.emit(move |context| {
        let [a, b] = [a, b].map(|source| found.extend(context.read::<u64>(source) << 8) >> 8);
        context.write(d, (((a * b) >> shift) as u32).wrapping_add(context.read(c)));
        Ok(Flow::Next)
    });
    Ok(())
}

/// The result of a division by zero is unspecified. Here it has all bits set.
pub fn decode_div_rem(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    with_integer!(decoder.modifiers.require_type()?, T => match mnemonic {
        "div" => decoder.emit_binary(|a: T, b: T| if b == 0 { !0 } else { a.wrapping_div(b) }),
        _ => decoder.emit_binary(|a: T, b: T| if b == 0 { !0 } else { a.wrapping_rem(b) }),
    })
}

pub fn decode_sign(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    with_type!(decoder.modifiers.require_type()?, [S16, S32, S64], T => match mnemonic {
        "neg" => decoder.emit_unary(T::wrapping_neg),
        _ => decoder.emit_unary(T::wrapping_abs),
    })
}

pub fn decode_min_max(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    let (found, is_min) = (decoder.modifiers.require_type()?, mnemonic == "min");
    let is_relu = matches!(found, S32 | S16x2) && decoder.modifiers.take("relu");
    let select = move |a: i128, b: i128| {
        let extreme = if is_min { a.min(b) } else { a.max(b) };
        if is_relu { extreme.max(0) } else { extreme }
    };
    match found {
        U16x2 => emit_packed(decoder, U16, select),
        S16x2 => emit_packed(decoder, S16, select),
        S32 if is_relu => {
            decoder.emit_binary(move |a: i32, b: i32| select(a.into(), b.into()) as i32)
        }
        _ if is_min => with_integer!(found, T => decoder.emit_binary(T::min)),
        _ => with_integer!(found, T => decoder.emit_binary(T::max)),
    }
}

pub fn decode_sad(decoder: &mut Decoder<'_>) -> Result<()> {
    with_integer!(decoder.modifiers.require_type()?, T => {
        decoder.emit_ternary(|a: T, b: T, c: T| c.wrapping_add(a.abs_diff(b) as T))
    })
}

pub fn decode_dot_product(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    let is_a_signed = decoder.modifiers.require_type_of(&[U32, S32])?.is_signed();
    let b_element =
        if decoder.modifiers.require_type_of(&[U32, S32])?.is_signed() { S8 } else { U8 };
    let (a_element, b_shift) = match mnemonic {
        "dp4a" => (if is_a_signed { S8 } else { U8 }, 0),
        _ => {
            let is_high = decoder.modifiers.require_any(&["lo", "hi"])? == "hi";
            (if is_a_signed { S16 } else { U16 }, if is_high { 16 } else { 0 })
        }
    };
    decoder.emit_ternary(move |a: u32, b: u32, c: u32| {
        let products = (0..32 / a_element.bits()).map(|index| {
            a_element.extend((a >> (index * a_element.bits())).into())
                * b_element.extend((b >> (b_shift + 8 * index)).into())
        });
        c.wrapping_add(products.sum::<i128>() as u32)
    })
}
