//! `mov`, the special registers, and conversions of addresses.

use anyhow::{Result, bail, ensure};
use gpu_rt_host::device::cpu::scheduler::read_clock;

use crate::{
    decode::{Decoder, Fit},
    runtime::{
        address::{CONST_BASE, classify_window},
        code::{Destination, Flow, Source},
        gpu::WARP_SIZE,
        thread::Thread,
    },
    syntax::operand::Operand,
    types::{StateSpace, Type::*},
};

pub fn emit_move(decoder: &mut Decoder<'_>, d: Destination, a: Source) {
    decoder.emit(move |context| {
        context.write(d, context.read::<u64>(a));
        Ok(Flow::Next)
    });
}

pub fn decode_mov(decoder: &mut Decoder<'_>) -> Result<()> {
    let allowed = [Pred, B16, B32, B64, U16, U32, U64, S16, S32, S64, F32, F64];
    let bits = decoder.modifiers.require_type_of(&allowed)?.bits();
    match (decoder.peek_operand(0), decoder.peek_operand(1)) {
        (Some(Operand::Vector(elements)), _) => {
            return decode_unpack(decoder, bits, elements.len());
        }
        (_, Some(Operand::Vector(elements))) => return decode_pack(decoder, bits, elements.len()),
        _ => {}
    }
    let (d, operand) = (decoder.take_destination(bits)?, decoder.take_operand()?);
    if let Operand::Name(name) = operand
        && let Some((read, axis, register_bits)) = find_special_register(name)
    {
        ensure!(
            bits == register_bits,
            "`{name}` has {register_bits} bits, and the operand has {bits}"
        );
        decoder.emit(move |context| {
            context.write(d, read(context.thread, axis));
            Ok(Flow::Next)
        });
    } else {
        let (a, _) = decoder.resolve_pointer(&operand, bits)?;
        emit_move(decoder, d, a);
    }
    Ok(())
}

fn get_element_bits(bits: u32, length: usize) -> Result<u32> {
    ensure!(
        matches!((bits, length), (16.., 2) | (32.., 4)),
        "{bits} bits have no {length} elements"
    );
    Ok(bits / length as u32)
}

fn decode_pack(decoder: &mut Decoder<'_>, bits: u32, length: usize) -> Result<()> {
    let (element_bits, d) = (get_element_bits(bits, length)?, decoder.take_destination(bits)?);
    let (elements, mask) =
        (decoder.take_sources(length, Fit::Exact(element_bits))?, (1 << element_bits) - 1);
    decoder.emit(move |context| {
        let values = elements.iter().map(|&element| context.read::<u64>(element) & mask);
        context.write(d, values.rfold(0, |packed: u64, value| packed << element_bits | value));
        Ok(Flow::Next)
    });
    Ok(())
}

fn decode_unpack(decoder: &mut Decoder<'_>, bits: u32, length: usize) -> Result<()> {
    let element_bits = get_element_bits(bits, length)?;
    let elements = decoder.take_destinations(length, Fit::Exact(element_bits))?;
    let a = decoder.take_source(bits)?;
    decoder.emit(move |context| {
        let mut packed = context.read::<u64>(a);
        for &element in &elements {
            context.write(element, packed);
            packed >>= element_bits;
        }
        Ok(Flow::Next)
    });
    Ok(())
}

type ReadSpecialRegister = fn(&Thread, usize) -> u64;

/// Returns the function that reads a special register, its axis and its width.
fn find_special_register(name: &str) -> Option<(ReadSpecialRegister, usize, u32)> {
    if let Some((vector, axis)) = name.split_once('.') {
        let read: ReadSpecialRegister = match vector {
            "%tid" => |thread, axis| thread.position.thread_id[axis].into(),
            "%ntid" => |thread, axis| thread.position.block_size[axis].into(),
            "%ctaid" => |thread, axis| thread.position.block_id[axis].into(),
            "%nctaid" => |thread, axis| thread.position.grid_size[axis].into(),
            _ => return None,
        };
        return Some((read, ["x", "y", "z"].iter().position(|&each| each == axis)?, 32));
    }
    let read: ReadSpecialRegister = match name {
        "WARP_SZ" => |_, _| WARP_SIZE.into(),
        "%laneid" => |thread, _| thread.position.lane_id.into(),
        "%warpid" => |thread, _| {
            let ([x, y, z], [width, height, _]) =
                (thread.position.thread_id, thread.position.block_size);
            (((z * height + y) * width + x) / WARP_SIZE).into()
        },
        "%smid" => {
            |thread, _| (thread.position.processor_id % thread.launch().multiprocessor_count).into()
        }
        "%nsmid" => |thread, _| thread.launch().multiprocessor_count.into(),
        "%lanemask_eq" => |thread, _| 1 << thread.position.lane_id,
        "%lanemask_lt" => |thread, _| (1 << thread.position.lane_id) - 1,
        "%lanemask_le" => |thread, _| (2 << thread.position.lane_id) - 1,
        "%lanemask_ge" => |thread, _| u64::MAX << thread.position.lane_id,
        "%lanemask_gt" => |thread, _| u64::MAX << 1 << thread.position.lane_id,
        "%dynamic_smem_size" => |thread, _| thread.launch().dynamic_shared_bytes.into(),
        "%clock" | "%clock64" | "%globaltimer" => |_, _| read_clock(),
        _ => return None,
    };
    Some((read, 0, if matches!(name, "%clock64" | "%globaltimer") { 64 } else { 32 }))
}

fn require_state_space(decoder: &mut Decoder<'_>) -> Result<StateSpace> {
    match decoder.modifiers.take_state_space() {
        StateSpace::Generic => bail!("unknown instruction: expected a state space"),
        space => Ok(space),
    }
}

/// Converting an address of another state space is no fault, since LLVM speculates conversions.
/// The result is invalid in every state space, or a generic address that only a global access takes.
pub fn decode_cvta(decoder: &mut Decoder<'_>) -> Result<()> {
    let (is_to_specific, space) = (decoder.modifiers.take("to"), require_state_space(decoder)?);
    decoder.modifiers.require_type_of(&[U64])?;
    let (d, operand) = (decoder.take_destination(64)?, decoder.take_operand()?);
    let (a, variable_space) = decoder.resolve_pointer(&operand, 64)?;
    if let Some(actual) = variable_space.filter(|&actual| actual != space || is_to_specific) {
        bail!("wrong state space: the operand is a .{} variable", actual.name());
    }
    match (space, is_to_specific) {
        (StateSpace::Global, _) => emit_move(decoder, d, a),
        (_, false) => decoder.emit(move |context| {
            let offset = context.thread.get_generic_offset(space);
            context.write(d, context.read::<u64>(a).wrapping_add(offset));
            Ok(Flow::Next)
        }),
        (_, true) => decoder.emit(move |context| {
            let offset = context.thread.get_generic_offset(space);
            context.write(d, context.read::<u64>(a).wrapping_sub(offset));
            Ok(Flow::Next)
        }),
    }
    Ok(())
}

/// The windows of constant memory and of kernel parameters count as global too.
pub fn decode_isspacep(decoder: &mut Decoder<'_>) -> Result<()> {
    let space = require_state_space(decoder)?;
    let (p, a) = (decoder.take_destination(1)?, decoder.take_source(64)?);
    decoder.emit(move |context| {
        let address = context.read::<u64>(a);
        let is_in_space = match (space, classify_window(address)) {
            (StateSpace::Global, window) => matches!(window, None | Some(StateSpace::Param)),
            (StateSpace::Const, _) => {
                let offset =
                    address.wrapping_sub(context.thread.get_generic_offset(space) + CONST_BASE);
                offset < context.thread.launch().constants.size
            }
            (_, window) => window == Some(space),
        };
        context.write(p, is_in_space);
        Ok(Flow::Next)
    });
    Ok(())
}
