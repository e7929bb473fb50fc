//! Barriers and warp operations. Each is a request to the scheduler, and then an instruction that
//! stores the response.
//!
//! The scheduler requires all participants to arrive at the same instruction through the same
//! calls. NVIDIA GPUs accept equivalent instructions too, but gpu-rt's code must not rely on that.

use anyhow::{Result, ensure};
use gpu_rt_host::device::cpu::scheduler::{Collective, Request};

use crate::{
    decode::Decoder,
    runtime::code::{Context, Destination, Flow, Source},
    types::Type::*,
};

/// Emits a request in which `operation` and `value` are what `prepare` returns.
fn emit_request(
    decoder: &mut Decoder<'_>,
    mask: Source,
    prepare: impl Fn(&Context<'_>) -> (Collective, u64) + Send + Sync + 'static,
) {
    decoder.emit(move |context| {
        let ((operation, value), mask) = (prepare(context), context.read::<u32>(mask).into());
        context.thread.suspend(Request::Collective { mask, operation, value })
    });
}

fn emit_response(decoder: &mut Decoder<'_>, d: Destination) {
    decoder.emit(move |context| {
        context.write(d, context.thread.response);
        Ok(Flow::Next)
    });
}

fn require_sync(decoder: &mut Decoder<'_>) -> Result<()> {
    decoder.modifiers.require_any(&["sync"]).map(drop)
}

/// Only barriers of the whole block are implemented, so a thread count is one operand too many.
pub fn decode_barrier(decoder: &mut Decoder<'_>) -> Result<()> {
    require_sync(decoder)?;
    if decoder.modifiers.take("warp") {
        let mask = decoder.take_source(32)?;
        emit_request(decoder, mask, |_| (Collective::Sync, 0));
        return Ok(());
    }
    decoder.modifiers.take("cta");
    decoder.modifiers.take("aligned");
    let number = decoder.take_source(32)?;
    ensure!(
        number.register == Source::ZERO.register && number.immediate < 16,
        "the barrier's number must be a literal from 0 to 15"
    );
    decoder.emit(|context| context.thread.suspend(Request::Barrier));
    Ok(())
}

pub fn decode_activemask(decoder: &mut Decoder<'_>) -> Result<()> {
    decoder.modifiers.require_type_of(&[B32])?;
    let d = decoder.take_destination(32)?;
    decoder.emit(|context| context.thread.suspend(Request::ActiveMask));
    emit_response(decoder, d);
    Ok(())
}

pub fn decode_vote(decoder: &mut Decoder<'_>) -> Result<()> {
    const SOME_FALSE: u64 = 1;
    const SOME_TRUE: u64 = 2;
    require_sync(decoder)?;
    let mode = decoder.modifiers.require_any(&["ballot", "all", "any", "uni"])?;
    let result_type =
        decoder.modifiers.require_type_of(&[if mode == "ballot" { B32 } else { Pred }])?;
    let d = decoder.take_destination(result_type.bits())?;
    let (vote, mask) = (decoder.take_source(1)?, decoder.take_source(32)?);
    let evaluate: fn(u64) -> bool = match mode {
        "ballot" => {
            emit_request(decoder, mask, move |context| {
                (Collective::Ballot, context.read::<bool>(vote).into())
            });
            emit_response(decoder, d);
            return Ok(());
        }
        "all" => |votes| votes == SOME_TRUE,
        "any" => |votes| votes != SOME_FALSE,
        _ => |votes| votes != SOME_TRUE | SOME_FALSE,
    };
    emit_request(decoder, mask, move |context| {
        (Collective::Reduce(|a, b| a | b), if context.read(vote) { SOME_TRUE } else { SOME_FALSE })
    });
    decoder.emit(move |context| {
        context.write(d, evaluate(context.thread.response));
        Ok(Flow::Next)
    });
    Ok(())
}

pub fn decode_shfl(decoder: &mut Decoder<'_>) -> Result<()> {
    require_sync(decoder)?;
    // Each gives the source lane, if it is in range, from the lane, `b`, the segment mask and the bound.
    let select: fn(i32, i32, i32, i32) -> Option<i32> =
        match decoder.modifiers.require_any(&["up", "down", "bfly", "idx"])? {
            "up" => |lane, b, _, bound| Some(lane - b).filter(|&source| source >= bound),
            "down" => |lane, b, _, bound| Some(lane + b).filter(|&source| source <= bound),
            "bfly" => |lane, b, _, bound| Some(lane ^ b).filter(|&source| source <= bound),
            _ => |lane, b, segment, bound| {
                Some(lane & segment | b & !segment).filter(|&source| source <= bound)
            },
        };
    decoder.modifiers.require_type_of(&[B32])?;
    let ([d, p], a) = (decoder.take_destination_pair(32)?, decoder.take_source(32)?);
    let (b, c, mask) =
        (decoder.take_source(32)?, decoder.take_source(32)?, decoder.take_source(32)?);
    let find_source = move |context: &Context<'_>| {
        let (lane, c) = (context.thread.position.lane_id as i32, context.read::<i32>(c));
        let segment = c >> 8 & 31;
        select(lane, context.read::<i32>(b) & 31, segment, lane & segment | c & 31 & !segment)
    };
    emit_request(decoder, mask, move |context| {
        let source_lane =
            find_source(context).map_or(context.thread.position.lane_id.into(), |lane| lane as u64);
        (Collective::Shuffle { source_lane }, context.read::<u32>(a).into())
    });
    decoder.emit(move |context| {
        context.write(p, find_source(context).is_some());
        context.write(d, context.thread.response);
        Ok(Flow::Next)
    });
    Ok(())
}

pub fn decode_match(decoder: &mut Decoder<'_>) -> Result<()> {
    require_sync(decoder)?;
    let is_all = decoder.modifiers.require_any(&["any", "all"])? == "all";
    let found = decoder.modifiers.require_type_of(&[B32, B64])?;
    let [d, p] = if is_all {
        decoder.take_destination_pair(32)?
    } else {
        [decoder.take_destination(32)?; 2]
    };
    let (a, mask) = (decoder.take_source(found.bits())?, decoder.take_source(32)?);
    emit_request(decoder, mask, move |context| {
        (Collective::Match, found.extend(context.read(a)) as u64)
    });
    if !is_all {
        emit_response(decoder, d);
        return Ok(());
    }
    // All values are equal if the lanes that match this one are all that take part.
    let matching = decoder.allocate_registers(1);
    emit_response(decoder, Destination(matching));
    emit_request(decoder, mask, |_| (Collective::Ballot, 1));
    decoder.emit(move |context| {
        let members = context.thread.response;
        let is_uniform = context.read::<u64>(Source::from_register(matching)) == members;
        context.write(d, if is_uniform { members } else { 0 });
        context.write(p, is_uniform);
        Ok(Flow::Next)
    });
    Ok(())
}

pub fn decode_redux(decoder: &mut Decoder<'_>) -> Result<()> {
    require_sync(decoder)?;
    let name = decoder.modifiers.require_any(&["add", "min", "max", "and", "or", "xor"])?;
    let is_arithmetic = matches!(name, "add" | "min" | "max");
    let found =
        decoder.modifiers.require_type_of(if is_arithmetic { &[U32, S32] } else { &[B32] })?;
    // The values are extended by their signedness, so one signed comparison serves both types.
    let combine: fn(u64, u64) -> u64 = match name {
        "add" => u64::wrapping_add,
        "min" => |a, b| (a as i64).min(b as i64) as u64,
        "max" => |a, b| (a as i64).max(b as i64) as u64,
        "and" => |a, b| a & b,
        "or" => |a, b| a | b,
        _ => |a, b| a ^ b,
    };
    let (d, a, mask) =
        (decoder.take_destination(32)?, decoder.take_source(32)?, decoder.take_source(32)?);
    emit_request(decoder, mask, move |context| {
        (Collective::Reduce(combine), found.extend(context.read(a)) as u64)
    });
    emit_response(decoder, d);
    Ok(())
}
