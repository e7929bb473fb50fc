//! Loads and stores.
//!
//! Each element is one atomic access of the host, since other host threads may race with it. Loads
//! acquire and stores release whatever their qualifiers, so a missing ordering goes unnoticed.

use std::sync::atomic::{
    AtomicU8, AtomicU16, AtomicU32, AtomicU64,
    Ordering::{Acquire, Release},
};

use anyhow::{Result, ensure};

use super::movement::emit_move;
use crate::{
    decode::{Address, Decoder, Fit, Modifiers, Parameter},
    runtime::{
        address::Access,
        code::{Destination, Flow, Source},
    },
    types::{StateSpace, Type, Type::*, Value, reject_type, with_type},
};

/// Reads `size` bytes, which is 1, 2, 4 or 8.
///
/// # Safety
///
/// `pointer` must be valid for that many bytes, and aligned to as many.
#[inline(always)]
pub unsafe fn load_bits(pointer: *mut u8, size: u64) -> u64 {
    // SAFETY: the caller vouches for the pointer.
    unsafe {
        match size {
            1 => AtomicU8::from_ptr(pointer).load(Acquire).into(),
            2 => AtomicU16::from_ptr(pointer.cast()).load(Acquire).into(),
            4 => AtomicU32::from_ptr(pointer.cast()).load(Acquire).into(),
            _ => AtomicU64::from_ptr(pointer.cast()).load(Acquire),
        }
    }
}

/// Writes the `size` low bytes of `bits`.
///
/// # Safety
///
/// As for [`load_bits`].
#[inline(always)]
pub unsafe fn store_bits(pointer: *mut u8, size: u64, bits: u64) {
    // SAFETY: the caller vouches for the pointer.
    unsafe {
        match size {
            1 => AtomicU8::from_ptr(pointer).store(bits as u8, Release),
            2 => AtomicU16::from_ptr(pointer.cast()).store(bits as u16, Release),
            4 => AtomicU32::from_ptr(pointer.cast()).store(bits as u32, Release),
            _ => AtomicU64::from_ptr(pointer.cast()).store(bits, Release),
        }
    }
}

pub const SCOPES: [&str; 4] = ["cta", "cluster", "gpu", "sys"];

/// Takes the memory semantics, of which `ordering` is the strongest, and returns whether threads
/// may communicate through the access.
fn take_semantics(
    modifiers: &mut Modifiers<'_>,
    space: StateSpace,
    ordering: &str,
) -> Result<bool> {
    let semantics =
        modifiers.take_any(&["weak", "volatile", "relaxed", ordering]).unwrap_or("weak");
    if !matches!(semantics, "weak" | "volatile") {
        modifiers.require_any(&SCOPES)?;
        ensure!(
            matches!(space, StateSpace::Generic | StateSpace::Global | StateSpace::Shared),
            "wrong state space: .{semantics} does not apply to .{}",
            space.name()
        );
    }
    // Cache operators and eviction priorities are only hints.
    modifiers.take_any(&["ca", "cg", "cs", "lu", "cv", "wb", "wt"]);
    modifiers.take_with(|word| word.starts_with("L1::").then_some(()));
    Ok(semantics != "weak")
}

/// Returns the type of the same size that only has the signedness of the instruction's type.
fn require_element_type(modifiers: &mut Modifiers<'_>) -> Result<Type> {
    Ok(match modifiers.require_type()? {
        B8 | U8 => U8,
        B16 | U16 => U16,
        B32 | U32 | F32 => U32,
        B64 | U64 | S64 | F64 => U64,
        signed @ (S8 | S16 | S32) => signed,
        other => return Err(reject_type(other)),
    })
}

/// Evaluates `$body` with the constant `$SPACE` as `$space`, so that it is specialized for that.
macro_rules! with_space {
    ($space:expr, [$($name:ident),*], $SPACE:ident => $body:expr) => {
        match $space {
            $(StateSpace::$name => {
                const $SPACE: StateSpace = StateSpace::$name;
                $body;
                Ok(())
            })*
            #[allow(unreachable_patterns)]
            other => Err(anyhow::anyhow!("wrong state space: .{} is read-only", other.name())),
        }
    };
}

pub fn decode_load(decoder: &mut Decoder<'_>) -> Result<()> {
    let space = decoder.modifiers.take_state_space();
    let is_communication = take_semantics(&mut decoder.modifiers, space, "acquire")?;
    if space == StateSpace::Global && !is_communication {
        decoder.modifiers.take("nc");
    }
    let length = decoder.modifiers.take_vector_length();
    let element = require_element_type(&mut decoder.modifiers)?;
    let destinations = decoder.take_destinations(length, Fit::AtLeast(element.bits()))?;
    let address = decoder.take_address(space, u64::from(element.size()) * length as u64)?;
    with_type!(element, [U8, U16, U32, U64, S8, S16, S32], T => match address {
        Address::Memory(address) if is_communication || length > 1 => {
            emit_general_load::<T>(decoder, space, destinations, address, is_communication);
            Ok(())
        }
        Address::Memory(address) => emit_scalar_load::<T>(decoder, space, destinations[0], address),
        Address::Parameter(parameter, offset) => {
            for (d, offset) in destinations.into_iter().zip((offset..).step_by(size_of::<T>())) {
                let (word, shift) = locate_in_parameter(parameter, offset);
                decoder.emit(move |context| {
                    let bits = context.read::<u64>(Source::from_register(word)) >> shift;
                    context.write(d, T::from_register(bits));
                    Ok(Flow::Next)
                });
            }
            Ok(())
        }
    })
}

fn emit_scalar_load<T: Value>(
    decoder: &mut Decoder<'_>,
    space: StateSpace,
    d: Destination,
    address: Source,
) -> Result<()> {
    with_space!(space, [Generic, Global, Const, Shared, Local, Param], SPACE => {
        decoder.emit(move |context| {
            let (address, size) = (context.read(address), size_of::<T>() as u64);
            let pointer = context.thread.translate(SPACE, address, size, Access::Load)?;
            // SAFETY: `translate` has checked the access.
            context.write(d, T::from_register(unsafe { load_bits(pointer, size) }));
            Ok(Flow::Next)
        })
    })
}

fn emit_general_load<T: Value>(
    decoder: &mut Decoder<'_>,
    space: StateSpace,
    destinations: Vec<Destination>,
    address: Source,
    is_communication: bool,
) {
    decoder.emit(move |context| {
        let (address, size) = (context.read(address), size_of::<T>() * destinations.len());
        let pointer = context.thread.translate(space, address, size as u64, Access::Load)?;
        let mut bits = 0;
        for (index, &d) in destinations.iter().enumerate() {
            // SAFETY: `translate` has checked the whole vector.
            bits = unsafe { load_bits(pointer.add(index * size_of::<T>()), size_of::<T>() as u64) };
            context.write(d, T::from_register(bits));
        }
        if is_communication {
            context.thread.charge_communication(address, bits)
        } else {
            Ok(Flow::Next)
        }
    });
}

pub fn decode_store(decoder: &mut Decoder<'_>) -> Result<()> {
    let space = decoder.modifiers.take_state_space();
    take_semantics(&mut decoder.modifiers, space, "release")?;
    let length = decoder.modifiers.take_vector_length();
    let element = require_element_type(&mut decoder.modifiers)?;
    let address = decoder.take_address(space, u64::from(element.size()) * length as u64)?;
    let sources = decoder.take_sources(length, Fit::AtLeast(element.bits()))?;
    match (address, element.size()) {
        (Address::Memory(address), 1) => emit_store::<1>(decoder, space, address, sources),
        (Address::Memory(address), 2) => emit_store::<2>(decoder, space, address, sources),
        (Address::Memory(address), 4) => emit_store::<4>(decoder, space, address, sources),
        (Address::Memory(address), _) => emit_store::<8>(decoder, space, address, sources),
        (Address::Parameter(parameter, offset), size) => {
            for (a, offset) in sources.into_iter().zip((offset..).step_by(size as usize)) {
                emit_parameter_store(decoder, parameter, offset, size, a);
            }
            Ok(())
        }
    }
}

fn emit_store<const SIZE: u64>(
    decoder: &mut Decoder<'_>,
    space: StateSpace,
    address: Source,
    sources: Vec<Source>,
) -> Result<()> {
    with_space!(space, [Generic, Global, Shared, Local], SPACE => match sources[..] {
        [a] => decoder.emit(move |context| {
            let address = context.read(address);
            let pointer = context.thread.translate(SPACE, address, SIZE, Access::Store)?;
            // SAFETY: `translate` has checked the access.
            unsafe { store_bits(pointer, SIZE, context.read(a)) };
            Ok(Flow::Next)
        }),
        _ => decoder.emit(move |context| {
            let (address, size) = (context.read(address), SIZE * sources.len() as u64);
            let pointer = context.thread.translate(SPACE, address, size, Access::Store)?;
            for (index, &a) in sources.iter().enumerate() {
                // SAFETY: `translate` has checked the whole vector.
                unsafe { store_bits(pointer.add(index * SIZE as usize), SIZE, context.read(a)) };
            }
            Ok(Flow::Next)
        }),
    })
}

/// Returns the register that has the byte at `offset` of `parameter`, and that byte's bit position.
fn locate_in_parameter(parameter: Parameter, offset: u64) -> (u32, u32) {
    (parameter.first_register + (offset / 8) as u32, 8 * (offset % 8) as u32)
}

fn emit_parameter_store(
    decoder: &mut Decoder<'_>,
    parameter: Parameter,
    offset: u64,
    size: u32,
    a: Source,
) {
    let (word, shift) = locate_in_parameter(parameter, offset);
    if size == 8 || u64::from(size) == parameter.layout.size {
        return emit_move(decoder, Destination(word), a);
    }
    let mask = ((1_u64 << (8 * size)) - 1) << shift;
    decoder.emit(move |context| {
        let others = context.read::<u64>(Source::from_register(word)) & !mask;
        context.write(Destination(word), others | context.read::<u64>(a) << shift & mask);
        Ok(Flow::Next)
    });
}
