//! Floating-point arithmetic. Every NaN that it produces is the canonical one.

use anyhow::{Context, Result, ensure};
use rustc_apfloat::Round;

use crate::{
    decode::{Decoder, Modifiers},
    float_format::{Arithmetic, FloatFormat},
    runtime::code::{Flow, Source},
    types::{Type, Type::*, Value, reject_type, with_type},
};

pub fn take_rounding(modifiers: &mut Modifiers<'_>, suffix: &str) -> Option<Round> {
    modifiers.take_with(|word| match word.strip_suffix(suffix)? {
        "rn" => Some(Round::NearestTiesToEven),
        "rz" => Some(Round::TowardZero),
        "rm" => Some(Round::TowardNegative),
        "rp" => Some(Round::TowardPositive),
        _ => None,
    })
}

fn require_float_type(decoder: &mut Decoder<'_>) -> Result<(Type, FloatFormat)> {
    let found = decoder.modifiers.require_type()?;
    Ok((found, found.float_format().ok_or_else(|| reject_type(found))?))
}

/// Emits `operation` on the bits of `source_count` sources, for each element of `operand_type`. It
/// applies `.ftz` to the inputs and to the result.
fn emit_elementwise(
    decoder: &mut Decoder<'_>,
    (operand_type, format): (Type, FloatFormat),
    source_count: usize,
    operation: impl Fn([u64; 3]) -> u64 + Send + Sync + 'static,
) -> Result<()> {
    let (bits, is_ftz) = (operand_type.bits(), decoder.modifiers.take("ftz"));
    let (d, mut sources) = (decoder.take_destination(bits)?, [Source::ZERO; 3]);
    for source in &mut sources[..source_count] {
        *source = decoder.take_source(bits)?;
    }
    let (element_bits, mask) = (format.bits(), u64::MAX >> (64 - format.bits()));
    decoder.emit(move |context| {
        let mut result = 0;
        for shift in (0..bits).step_by(element_bits as usize) {
            let inputs = sources.map(|source| {
                format.flush_to_zero(context.read::<u64>(source) >> shift & mask, is_ftz)
            });
            result |= format.flush_to_zero(operation(inputs), is_ftz) << shift;
        }
        context.write(d, result);
        Ok(Flow::Next)
    });
    Ok(())
}

pub fn decode_arithmetic(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    let (operation, source_count) = match mnemonic {
        "add" => (Arithmetic::Add, 2),
        "sub" => (Arithmetic::Subtract, 2),
        "mul" => (Arithmetic::Multiply, 2),
        "div" => (Arithmetic::Divide, 2),
        "rcp" => (Arithmetic::Reciprocal, 1),
        "sqrt" => (Arithmetic::SquareRoot, 1),
        _ => (Arithmetic::MultiplyAdd, 3),
    };
    let (found, format) = require_float_type(decoder)?;
    let modifiers = &mut decoder.modifiers;
    // An approximation gets the correctly rounded result, which is within its error bound.
    let rounding = take_rounding(modifiers, "").or_else(|| {
        let has_default = match mnemonic {
            "add" | "sub" | "mul" => true,
            "div" => modifiers.take_any(&["approx", "full"]).is_some(),
            "rcp" | "sqrt" => modifiers.take("approx"),
            _ => false,
        };
        has_default.then_some(Round::NearestTiesToEven)
    });
    let rounding = rounding.context("unknown instruction: expected a rounding mode")?;
    let is_plain = modifiers.check_all_taken().is_ok() && rounding == Round::NearestTiesToEven;
    if is_plain && matches!(found, F32 | F64) {
        return emit_native_arithmetic(decoder, found, operation);
    }
    let is_saturated = found != F64 && modifiers.take("sat");
    let is_relu = mnemonic == "fma" && format.bits() == 16 && modifiers.take("relu");
    emit_elementwise(decoder, (found, format), source_count, move |inputs| {
        match format.compute(operation, inputs, rounding) {
            result if is_saturated => format.saturate(result),
            result if is_relu && result & format.sign_bit() != 0 => 0,
            result => result,
        }
    })
}

/// Emits round-to-nearest arithmetic on the host's floating-point unit.
fn emit_native_arithmetic(
    decoder: &mut Decoder<'_>,
    found: Type,
    operation: Arithmetic,
) -> Result<()> {
    with_type!(found, [F32, F64], T => {
        #[inline(always)]
        fn canonicalize(value: T) -> T {
            if value.is_nan() { T::from_register(u64::MAX >> (65 - <T as Value>::BITS)) } else { value }
        }
        match operation {
            Arithmetic::Add => decoder.emit_binary(|a: T, b: T| canonicalize(a + b)),
            Arithmetic::Subtract => decoder.emit_binary(|a: T, b: T| canonicalize(a - b)),
            Arithmetic::Multiply => decoder.emit_binary(|a: T, b: T| canonicalize(a * b)),
            Arithmetic::Divide => decoder.emit_binary(|a: T, b: T| canonicalize(a / b)),
            Arithmetic::MultiplyAdd => decoder.emit_ternary(|a: T, b, c| canonicalize(a.mul_add(b, c))),
            Arithmetic::Reciprocal => decoder.emit_unary(|a: T| canonicalize(a.recip())),
            Arithmetic::SquareRoot => decoder.emit_unary(|a: T| canonicalize(a.sqrt())),
        }
    })
}

/// Neither `neg` nor `abs` is a bit operation: hardware may compute them with an addition.
pub fn decode_sign(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    let ((found, format), is_negation) = (require_float_type(decoder)?, mnemonic == "neg");
    emit_elementwise(decoder, (found, format), 1, move |[a, ..]| {
        format.canonicalize(if is_negation {
            a ^ format.sign_bit()
        } else {
            a & !format.sign_bit()
        })
    })
}

/// Ignores a NaN unless all inputs are NaNs or `.NaN` is given, and orders -0.0 below +0.0.
pub fn decode_min_max(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    let ((found, format), is_min) = (require_float_type(decoder)?, mnemonic == "min");
    let propagates_nan = found != F64 && decoder.modifiers.take("NaN");
    let source_count = if found == F32 && decoder.peek_operand(3).is_some() { 3 } else { 2 };
    let select = move |a: u64, b: u64| match (format.is_nan(a), format.is_nan(b)) {
        (false, false) if format.widen(a).total_cmp(&format.widen(b)).is_lt() == is_min => a,
        (false, false) => b,
        (false, true) if !propagates_nan => a,
        (true, false) if !propagates_nan => b,
        _ => format.canonical_nan(),
    };
    emit_elementwise(decoder, (found, format), source_count, move |[a, b, c]| {
        if source_count == 3 { select(select(a, b), c) } else { select(a, b) }
    })
}

/// The result is the host's, which is more accurate than the hardware's.
pub fn decode_approximation(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    let (found, format) = require_float_type(decoder)?;
    ensure!(decoder.modifiers.take("approx"), "unknown instruction: expected .approx");
    let function: fn(f64) -> f64 = match mnemonic {
        "rsqrt" => |a| a.sqrt().recip(),
        _ if found == F64 => return Err(reject_type(found)),
        "sin" => f64::sin,
        "cos" => f64::cos,
        "lg2" => f64::log2,
        "ex2" => f64::exp2,
        _ => f64::tanh,
    };
    emit_elementwise(decoder, (found, format), 1, move |[a, ..]| {
        format.narrow(function(format.widen(a)), Round::NearestTiesToEven)
    })
}

/// The first source gives the sign.
pub fn decode_copysign(decoder: &mut Decoder<'_>) -> Result<()> {
    with_type!(decoder.modifiers.require_type()?, [F32, F64], T => {
        decoder.emit_binary(|sign: T, magnitude: T| magnitude.copysign(sign))
    })
}

pub fn decode_testp(decoder: &mut Decoder<'_>) -> Result<()> {
    use std::num::FpCategory::{self, *};
    let tests = ["finite", "infinite", "number", "notanumber", "normal", "subnormal"];
    let categories: &[FpCategory] = match decoder.modifiers.require_any(&tests)? {
        "finite" => &[Zero, Subnormal, Normal],
        "infinite" => &[Infinite],
        "number" => &[Zero, Subnormal, Normal, Infinite],
        "notanumber" => &[Nan],
        // PTX counts both zeros as normal.
        "normal" => &[Zero, Normal],
        _ => &[Subnormal],
    };
    with_type!(decoder.modifiers.require_type()?, [F32, F64], T => {
        decoder.emit_unary(move |a: T| categories.contains(&a.classify()))
    })
}
