//! `cvt`: conversions between integer and floating-point types.

use anyhow::{Context, Result};
use rustc_apfloat::Round;

use super::float::take_rounding;
use crate::{
    decode::{Decoder, Fit},
    float_format::{FloatFormat, round_to_integer},
    runtime::code::Flow,
    types::{Type, Type::*, Value, reject_type, with_type},
};

const NEEDS_ROUNDING: &str = "unknown instruction: this conversion needs a rounding mode";

fn emit_conversion<A: Value, D: Value>(
    decoder: &mut Decoder<'_>,
    [to, from]: [Type; 2],
    convert: impl Fn(A) -> D + Send + Sync + 'static,
) -> Result<()> {
    let (d, a) = (decoder.take_operand()?, decoder.take_operand()?);
    let d = decoder.resolve_destination(&d, Fit::AtLeast(to.bits()))?;
    let a = decoder.resolve_source(&a, Fit::AtLeast(from.bits()))?;
    decoder.emit(move |context| {
        context.write(d, convert(context.read(a)));
        Ok(Flow::Next)
    });
    Ok(())
}

pub fn decode_cvt(decoder: &mut Decoder<'_>) -> Result<()> {
    let to = decoder.modifiers.require_type()?;
    if matches!(to, F16x2 | BF16x2) {
        return decode_pack(decoder, to);
    }
    let from = decoder.modifiers.require_type()?;
    let types = [to, from];
    let is_scalar = |each: &Type| each.is_integer() || matches!(each, F16 | BF16 | F32 | F64);
    if let Some(other) = types.into_iter().find(|each| !is_scalar(each)) {
        return Err(reject_type(other));
    }
    let is_saturated = decoder.modifiers.take("sat");
    // `.ftz` affects only single-precision values.
    let is_ftz = types.contains(&F32) && decoder.modifiers.take("ftz");
    let (flushes_input, flushes_result) = (is_ftz && from == F32, is_ftz && to == F32);
    let finish = move |format: FloatFormat, result: u64| {
        format.flush_to_zero(
            if is_saturated { format.saturate(result) } else { result },
            flushes_result,
        )
    };
    match (to.float_format(), from.float_format()) {
        (None, None) if is_saturated => {
            emit_conversion(decoder, types, move |a| to.saturate(from.extend(a)))
        }
        (None, None) => with_type!(to, [U8, U16, U32, U64, S8, S16, S32, S64], D => {
            with_type!(from, [U8, U16, U32, U64, S8, S16, S32, S64], A => {
                emit_conversion(decoder, types, |a: A| a as D)
            })
        }),
        (Some(format), None) => {
            let rounding = take_rounding(&mut decoder.modifiers, "").context(NEEDS_ROUNDING)?;
            emit_conversion(decoder, types, move |a| {
                finish(format, format.convert_integer(from.extend(a), rounding))
            })
        }
        (None, Some(format)) => {
            let rounding = take_rounding(&mut decoder.modifiers, "i").context(NEEDS_ROUNDING)?;
            // The result always saturates. A NaN gives zero only between types of up to 32 bits.
            let nan_result = match from == F64 || to.bits() == 64 {
                true => to.extend(1 << (to.bits() - 1)) as u64,
                false => 0,
            };
            emit_conversion(decoder, types, move |a| {
                let value = format.widen(format.flush_to_zero(a, flushes_input));
                match value.is_nan() {
                    true => nan_result,
                    false => to.saturate(round_to_integer(value, rounding) as i128),
                }
            })
        }
        (Some(to_format), Some(from_format)) => {
            let integer_rounding =
                (to == from).then(|| take_rounding(&mut decoder.modifiers, "i")).flatten();
            let rounding = match to == from || to.bits() > from.bits() {
                true => Round::NearestTiesToEven,
                false => take_rounding(&mut decoder.modifiers, "").context(NEEDS_ROUNDING)?,
            };
            emit_conversion(decoder, types, move |a| {
                let value = from_format.widen(from_format.flush_to_zero(a, flushes_input));
                let value = integer_rounding.map_or(value, |mode| round_to_integer(value, mode));
                finish(to_format, to_format.narrow(value, rounding))
            })
        }
    }
}

/// Converts two `.f32` values, of which the first goes to the upper half.
fn decode_pack(decoder: &mut Decoder<'_>, to: Type) -> Result<()> {
    decoder.modifiers.require_type_of(&[F32])?;
    let format = to.float_format().expect("the type is a packed floating-point one");
    let rounding = take_rounding(&mut decoder.modifiers, "").context(NEEDS_ROUNDING)?;
    decoder.emit_binary(move |a: f32, b: f32| {
        (format.narrow(a.into(), rounding) << 16 | format.narrow(b.into(), rounding)) as u32
    })
}
