//! The state of one thread, and the loop that runs it.

use std::{cmp::Ordering, fmt::Write, mem, ptr};

use gpu_rt_host::device::cpu::scheduler::{Lane, Request, SyncError, ThreadPosition, TimeSlice};

use super::{
    address::Segment,
    call_stack::{CallStack, StackOverflow},
    code::{self, Flow, Instruction, Source, Step, Suspended},
    fault::{Fault, FaultKind},
    global_memory::PageTable,
    gpu::{KernelLaunch, Processor},
};
use crate::{link::Function, syntax::lexer::quote_statement};

/// The number of frames that a fault's message lists.
const MAX_REPORTED_FRAMES: usize = 12;

/// The fuel of one iteration of a spin loop.
const POLLING_COST: i32 = 4000;

pub struct Thread {
    pub stack: CallStack,
    /// The instruction that has last jumped or suspended the thread.
    pub last_instruction: *const Instruction,
    /// Null until the thread has entered its kernel.
    next_instruction: *const Instruction,
    /// The fuel that remains of the time slice. An instruction costs 1.
    fuel: i32,
    meeting_cost: i32,
    /// The address and the result of the last atomic or volatile read.
    last_communication: (u64, u64),
    pub page_table: PageTable,
    pub shared: Segment,
    pub local_window: u64,
    pub block_window: u64,
    /// The scheduler keeps the launch alive, at this address, while its blocks are resident.
    launch: *const KernelLaunch,
    pub position: ThreadPosition,
    /// The carry flag of the condition code register.
    pub carry: bool,
    /// The scheduler's response to the last request.
    pub response: u64,
    request: Request,
    fault: Option<(FaultKind, String)>,
}

impl Thread {
    pub fn new(page_table: PageTable, local_window: u64) -> Self {
        Self {
            stack: CallStack::new(),
            last_instruction: ptr::null(),
            next_instruction: ptr::null(),
            fuel: 0,
            meeting_cost: 0,
            last_communication: (0, 0),
            page_table,
            shared: Segment::default(),
            local_window,
            block_window: 0,
            launch: ptr::null(),
            position: ThreadPosition::default(),
            carry: false,
            response: 0,
            request: Request::Yield,
            fault: None,
        }
    }

    /// Makes this a thread of `launch` that has not started.
    pub fn reset(&mut self, launch: &KernelLaunch, position: ThreadPosition) {
        self.stack.reset(launch.stack_limit);
        self.last_communication = (0, 0);
        (self.launch, self.position, self.next_instruction) = (launch, position, ptr::null());
    }

    /// The launch does not borrow from the thread, and must not be kept beyond the current turn.
    #[inline(always)]
    pub fn launch<'a>(&self) -> &'a KernelLaunch {
        // SAFETY: a thread runs only between its `reset` and the release of its block, and the
        // block owns a reference to the launch.
        unsafe { &*self.launch }
    }

    #[inline(always)]
    pub fn suspend(&mut self, request: Request) -> Step {
        self.request = request;
        Err(Suspended)
    }

    /// Charges an access through which threads may communicate, which has read `value`, and yields
    /// if that ends the time slice. Reading the same value again is polling, and costs much more, so
    /// that thousands of spinning threads leave time for the one that they wait for.
    #[inline(always)]
    pub fn charge_communication(&mut self, address: u64, value: u64) -> Step {
        let is_polling =
            mem::replace(&mut self.last_communication, (address, value)) == (address, value);
        self.fuel -=
            if is_polling { POLLING_COST.max(self.meeting_cost) } else { self.meeting_cost };
        if self.fuel < 0 { self.suspend(Request::Yield) } else { Ok(Flow::Next) }
    }

    #[cold]
    pub fn raise(&mut self, kind: FaultKind, reason: String) -> Suspended {
        self.fault = Some((kind, reason));
        Suspended
    }

    #[cold]
    pub fn raise_stack_overflow(&mut self, overflow: StackOverflow, allocator: &str) -> Suspended {
        let (required_bytes, limit) = (overflow.required_bytes, self.stack.limit);
        let reason = format!(
            "stack overflow: {allocator} brings the stack to {required_bytes} bytes, and the \
             launch's limit is {limit}"
        );
        self.raise(FaultKind::StackOverflow, reason)
    }

    /// Pushes a frame for `callee`, and returns its first instruction.
    #[inline]
    pub fn enter_function(
        &mut self,
        callee: &Function,
        call_site: *const Instruction,
        arguments: &[Source],
        result_register: u32,
    ) -> Result<*const Instruction, Suspended> {
        let code = match self.launch().kernel.module.get_code(callee) {
            Ok(code) => code,
            Err(error) => return Err(self.raise(FaultKind::InvalidInstruction, error.clone())),
        };
        match self.stack.push_frame(callee, code, call_site, arguments, result_register) {
            Ok(()) => Ok(code.instructions.as_ptr()),
            Err(overflow) => {
                Err(self.raise_stack_overflow(overflow, &format!("`{}`", callee.demangled_name())))
            }
        }
    }

    /// Runs until a request or a fault, and adds the instructions executed to `instruction_count`.
    fn run(&mut self, instruction_count: &mut u64) -> Result<(), Suspended> {
        let mut start = self.next_instruction;
        if start.is_null() {
            start = self.enter_function(self.launch().kernel.function(), ptr::null(), &[], 0)?;
        }
        while self.fuel >= 0 {
            // SAFETY: `start` is a function's entry, a branch target, or follows a call or a
            // suspension, in each case in the function on top of the stack.
            let target = unsafe { code::dispatch(start, self) };
            // SAFETY: dispatch has advanced within one function, from `start` to this instruction.
            let length = unsafe { self.last_instruction.offset_from_unsigned(start) } + 1;
            self.fuel -= length as i32;
            *instruction_count += length as u64;
            if target.is_null() {
                self.next_instruction = self.last_instruction.wrapping_add(1);
                return Err(Suspended);
            }
            start = target;
        }
        self.next_instruction = start;
        Ok(())
    }

    /// Appends the location of the suspended thread to `reason`.
    fn describe_fault(&self, kind: FaultKind, reason: String) -> Fault {
        let (kernel, mut message) = (&self.launch().kernel, reason);
        let mut instruction = self.last_instruction;
        for (depth, frame) in self.stack.frames.iter().rev().enumerate().take(MAX_REPORTED_FRAMES) {
            // SAFETY: the launch owns the module, and `instruction` is in this frame's code.
            let (function, offset) = unsafe {
                let code = &*frame.code;
                let index = instruction.offset_from_unsigned(code.instructions.as_ptr());
                (&*frame.function, code.source_offsets[index])
            };
            let name = function.demangled_name();
            let _ = match depth {
                0 => {
                    let statement = quote_statement(&kernel.module.source, offset as usize);
                    write!(message, "\n  at `{statement}` in function `{name}`")
                }
                _ => write!(message, "\n  called from `{name}`"),
            };
            instruction = frame.call_site;
        }
        let ([tx, ty, tz], [bx, by, bz]) = (self.position.thread_id, self.position.block_id);
        let name = kernel.name();
        let _ = write!(
            message,
            "\n  in thread ({tx}, {ty}, {tz}) of block ({bx}, {by}, {bz}) of kernel `{name}`"
        );
        Fault { kind, message }
    }
}

impl Lane for Box<Thread> {
    type Processor = Processor;
    type Fault = Fault;

    fn resume(
        &mut self,
        processor: &mut Processor,
        response: u64,
        time_slice: TimeSlice,
    ) -> Result<Request, Fault> {
        (self.response, self.fuel, self.meeting_cost) =
            (response, time_slice.fuel, time_slice.meeting_cost);
        if self.run(&mut processor.instruction_count).is_ok() {
            return Ok(Request::Yield);
        }
        match self.fault.take() {
            Some((kind, reason)) => Err(self.describe_fault(kind, reason)),
            None => Ok(self.request),
        }
    }

    fn compare_position(&self, other: &Self) -> Ordering {
        self.last_instruction.cmp(&other.last_instruction).then_with(|| {
            let [own, others] =
                [self, other].map(|thread| thread.stack.frames.iter().map(|frame| frame.call_site));
            own.cmp(others)
        })
    }

    /// Only the lockstep schedule asks, which no NVIDIA GPU since sm_70 has.
    fn is_on_noreturn_path(&self) -> bool {
        false
    }

    fn create_fault(&self, error: SyncError) -> Fault {
        let kind = match error {
            SyncError::DivergentBarrier => FaultKind::DivergentBarrier,
            _ => FaultKind::WrongMemberMask,
        };
        self.describe_fault(kind, error.to_string())
    }
}
