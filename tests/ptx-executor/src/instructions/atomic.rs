//! Atomic read-modify-write operations and fences. All are sequentially consistent on the host.

use std::sync::atomic::{self, AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};

use anyhow::{Result, bail};
use rustc_apfloat::Round;

use super::memory::SCOPES;
use crate::{
    decode::{Address, Decoder},
    float_format::Arithmetic,
    runtime::{
        address::Access,
        code::{Destination, Flow, SINK_REGISTER, Source},
    },
    types::{StateSpace, Type, Type::*},
};

/// Computes the new value from the type, the old value and the operands `b` and `c`.
type Update = fn(Type, u64, u64, u64) -> u64;

fn require_operation(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<(Type, Update, bool)> {
    let names = ["and", "or", "xor", "add", "inc", "dec", "min", "max", "exch", "cas"];
    let names = if mnemonic == "red" { &names[..8] } else { &names[..] };
    let name = decoder.modifiers.require_any(names)?;
    let (types, update): (&[Type], Update) = match name {
        "and" => (&[B32, B64], |_, old, b, _| old & b),
        "or" => (&[B32, B64], |_, old, b, _| old | b),
        "xor" => (&[B32, B64], |_, old, b, _| old ^ b),
        "exch" => (&[B32, B64], |_, _, b, _| b),
        "cas" => (&[B16, B32, B64], |_, old, b, c| if old == b { c } else { old }),
        "inc" => (&[U32], |_, old, b, _| if old >= b { 0 } else { old + 1 }),
        "dec" => (&[U32], |_, old, b, _| if old == 0 || old > b { b } else { old - 1 }),
        "min" => (&[U32, S32, U64, S64], |of, old, b, _| of.extend(old).min(of.extend(b)) as u64),
        "max" => (&[U32, S32, U64, S64], |of, old, b, _| of.extend(old).max(of.extend(b)) as u64),
        _ if decoder.modifiers.take("noftz") => (&[F16, BF16], add),
        _ => (&[U32, S32, U64, F32, F64], add),
    };
    Ok((decoder.modifiers.require_type_of(types)?, update, name == "cas"))
}

fn add(operand_type: Type, old: u64, b: u64, _: u64) -> u64 {
    let Some(format) = operand_type.float_format() else { return old.wrapping_add(b) };
    // In global memory, `atom.add.f32` flushes subnormal inputs and results.
    let flush = |bits| format.flush_to_zero(bits, operand_type == F32);
    flush(format.compute(Arithmetic::Add, [flush(old), flush(b), 0], Round::NearestTiesToEven))
}

pub fn decode_atomic(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    let orderings = ["relaxed", "release", "acquire", "acq_rel"];
    decoder.modifiers.take_any(if mnemonic == "red" { &orderings[..2] } else { &orderings });
    decoder.modifiers.take_any(&SCOPES);
    let space = decoder.modifiers.take_state_space();
    if !matches!(space, StateSpace::Generic | StateSpace::Global | StateSpace::Shared) {
        bail!("wrong state space: .{} has no atomic operations", space.name());
    }
    let (operand_type, update, has_c) = require_operation(decoder, mnemonic)?;
    let (bits, size) = (operand_type.bits(), u64::from(operand_type.size()));
    let d = if mnemonic == "red" {
        Destination(SINK_REGISTER)
    } else {
        decoder.take_destination(bits)?
    };
    let Address::Memory(address) = decoder.take_address(space, size)? else {
        unreachable!("only the .param state space lies in registers")
    };
    let b = decoder.take_source(bits)?;
    let c = if has_c { decoder.take_source(bits)? } else { Source::ZERO };
    decoder.emit(move |context| {
        let address = context.read(address);
        let pointer = context.thread.translate(space, address, size, Access::Atomic)?;
        let [b, c] = [b, c].map(|source| context.read::<u64>(source) & u64::MAX >> (64 - bits));
        let apply = |old: u64| update(operand_type, old, b, c);
        // SAFETY: `translate` has checked the access.
        let old = unsafe {
            match size {
                2 => AtomicU16::from_ptr(pointer.cast())
                    .update(SeqCst, SeqCst, |old| apply(old.into()) as u16)
                    .into(),
                4 => AtomicU32::from_ptr(pointer.cast())
                    .update(SeqCst, SeqCst, |old| apply(old.into()) as u32)
                    .into(),
                _ => AtomicU64::from_ptr(pointer.cast()).update(SeqCst, SeqCst, apply),
            }
        };
        context.write(d, old);
        context.thread.charge_communication(address, old)
    });
    Ok(())
}

pub fn decode_fence(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    if mnemonic == "membar" {
        decoder.modifiers.require_any(&["cta", "gl", "sys"])?;
    } else {
        decoder.modifiers.take_any(&["sc", "acq_rel", "acquire", "release"]);
        decoder.modifiers.require_any(&SCOPES)?;
    }
    decoder.emit(|_| {
        atomic::fence(SeqCst);
        Ok(Flow::Next)
    });
    Ok(())
}
