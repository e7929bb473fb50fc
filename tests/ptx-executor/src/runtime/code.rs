//! Decoded code, and its dispatch.
//!
//! An instruction is a closure over resolved operands, stored beside a pointer to a handler that is
//! specialized for it. Each handler ends with a call of the next one, which the optimizer makes a
//! jump, so only taken branches return to the dispatch loop.

use std::{any::Any, mem::MaybeUninit, ptr, sync::Arc};

use super::thread::Thread;
use crate::types::Value;

/// The register that is always zero.
pub const ZERO_REGISTER: u32 = 0;
/// The register with the local address of the function's stack frame.
pub const FRAME_REGISTER: u32 = 1;
/// The register that receives the results of an instruction's sink operand `_`.
pub const SINK_REGISTER: u32 = 2;
/// The first register of a function's results, which its parameters follow.
pub const FIRST_RESULT_REGISTER: u32 = 3;

/// The sum of a register and an immediate. That covers registers, literals, addresses and negated
/// predicates without a branch at run time.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Source {
    pub immediate: u64,
    /// An index below the function's register count.
    pub register: u32,
}

impl Source {
    pub const ZERO: Self = Self::from_immediate(0);

    pub const fn from_immediate(immediate: u64) -> Self {
        Self { immediate, register: ZERO_REGISTER }
    }

    pub const fn from_register(register: u32) -> Self {
        Self { immediate: 0, register }
    }

    pub fn add_offset(self, offset: u64) -> Self {
        Self { immediate: self.immediate.wrapping_add(offset), ..self }
    }

    /// Negates a predicate, of which only the lowest bit is read.
    pub fn negate(self) -> Self {
        self.add_offset(1)
    }
}

/// A register index below the function's register count.
#[derive(Clone, Copy)]
pub struct Destination(pub u32);

/// What an instruction can access.
pub struct Context<'a> {
    /// The registers of the current function. A call or a return invalidates them.
    registers: *mut u64,
    pub thread: &'a mut Thread,
}

impl Context<'_> {
    #[inline(always)]
    pub fn read<T: Value>(&self, source: Source) -> T {
        // SAFETY: the decoder allocates each index below the function's register count, and the
        // call stack reserves that many registers.
        let register = unsafe { *self.registers.add(source.register as usize) };
        T::from_register(register.wrapping_add(source.immediate))
    }

    #[inline(always)]
    pub fn write<T: Value>(&mut self, destination: Destination, value: T) {
        // SAFETY: as in `read`.
        unsafe { *self.registers.add(destination.0 as usize) = value.to_register() }
    }
}

/// Where execution continues after an instruction.
pub enum Flow {
    Next,
    /// The instruction at this distance, in the same function.
    Jump(isize),
    /// An instruction of the function that is now on top of the call stack.
    Transfer(*const Instruction),
}

/// The thread has stored a request or a fault, and must return to the scheduler.
pub struct Suspended;

pub type Step = Result<Flow, Suspended>;

pub trait Operation: Fn(&mut Context<'_>) -> Step + Send + Sync + 'static {}
impl<F: Fn(&mut Context<'_>) -> Step + Send + Sync + 'static> Operation for F {}

/// Enough for a destination and three sources.
type Payload = MaybeUninit<[u64; 5]>;

type Handler = unsafe fn(*const Instruction, *mut u64, &mut Thread) -> *const Instruction;

pub struct Instruction {
    handler: Handler,
    /// The closure if it is [inline](is_inline), or else a pointer to it.
    payload: Payload,
}

/// Owns the closures that are not inline. It must outlive their instructions.
pub type ClosureStorage = Vec<Arc<dyn Any + Send + Sync>>;

const fn is_inline<F>() -> bool {
    size_of::<F>() <= size_of::<Payload>()
        && align_of::<F>() <= align_of::<Payload>()
        && !std::mem::needs_drop::<F>()
}

impl Instruction {
    pub fn new<F: Operation>(operation: F, storage: &mut ClosureStorage) -> Self {
        let mut payload = Payload::uninit();
        if const { is_inline::<F>() } {
            // SAFETY: the payload has the size and the alignment for an inline closure.
            unsafe { payload.as_mut_ptr().cast::<F>().write(operation) };
        } else {
            let owner = Arc::new(operation);
            // SAFETY: the payload has the size and the alignment for a pointer.
            unsafe { payload.as_mut_ptr().cast::<*const F>().write(&raw const *owner) };
            storage.push(owner);
        }
        Self { handler: execute::<F>, payload }
    }
}

/// Executes instructions from `start` until one jumps or suspends the thread, and stores that one
/// in `thread.last_instruction`. Returns the target of the jump, or null after a suspension.
///
/// # Safety
///
/// `start` must point into the code on top of the thread's call stack.
#[inline(always)]
pub unsafe fn dispatch(start: *const Instruction, thread: &mut Thread) -> *const Instruction {
    // SAFETY: the caller vouches for `start`, and these are its function's registers.
    unsafe { ((*start).handler)(start, thread.stack.registers(), thread) }
}

/// # Safety
///
/// As for [`dispatch`]; `instruction` must have been made from an `F`.
unsafe fn execute<F: Operation>(
    instruction: *const Instruction,
    registers: *mut u64,
    thread: &mut Thread,
) -> *const Instruction {
    // SAFETY: `Instruction::new` has stored the closure in this way, and `Code` owns its storage.
    let operation = unsafe {
        let payload = &raw const (*instruction).payload;
        if const { is_inline::<F>() } { &*payload.cast::<F>() } else { *payload.cast::<&F>() }
    };
    let target = match operation(&mut Context { registers, thread }) {
        // SAFETY: a function's code ends with a return, so another instruction follows this one.
        Ok(Flow::Next) => unsafe {
            let next = instruction.add(1);
            return ((*next).handler)(next, registers, thread);
        },
        Ok(Flow::Jump(distance)) => instruction.wrapping_offset(distance),
        Ok(Flow::Transfer(target)) => target,
        Err(Suspended) => ptr::null(),
    };
    thread.last_instruction = instruction;
    target
}

/// A device function's parameter whose address is taken, so that each call copies it to the frame.
pub struct SpilledParameter {
    pub first_register: u32,
    pub word_count: u32,
    pub frame_offset: u64,
}

/// A decoded function.
#[derive(Default)]
pub struct Code {
    pub instructions: Vec<Instruction>,
    /// The source offset of the statement that each instruction comes from.
    pub source_offsets: Vec<u32>,
    pub closures: ClosureStorage,
    pub register_count: u32,
    pub first_parameter_register: u32,
    /// The size and the alignment of the `.local` variables and spilled parameters.
    pub frame_size: u64,
    pub frame_alignment: u64,
    pub spilled_parameters: Vec<SpilledParameter>,
}
