//! A thread's call frames, registers and local memory.

use std::ptr;

use super::{
    address::LOCAL_END,
    code::{Code, FIRST_RESULT_REGISTER, FRAME_REGISTER, Instruction, Source, ZERO_REGISTER},
};
use crate::link::Function;

/// The stack bytes of a call beside its local variables: a return address, and padding. A real
/// frame also has spilled registers, which only `ptxas` knows, so this is a lower bound.
const CALL_OVERHEAD: u64 = 16;

pub struct Frame {
    /// Both belong to the module of the thread's launch, which outlives the thread.
    pub function: *const Function,
    pub code: *const Code,
    /// The caller's call instruction; null for a kernel.
    pub call_site: *const Instruction,
    /// The range of the function's registers.
    register_start: usize,
    register_end: usize,
    /// The index of the caller's first register for the results.
    result_start: usize,
    caller_stack_pointer: u64,
}

/// A thread needs `required_bytes` of stack, which is more than its limit.
pub struct StackOverflow {
    pub required_bytes: u64,
}

pub struct CallStack {
    pub frames: Vec<Frame>,
    registers: Vec<u64>,
    /// The start of the current function's registers.
    current_registers: *mut u64,
    /// Local memory, whose end has the address [`LOCAL_END`].
    local_memory: Vec<u64>,
    /// The lowest local address in use.
    stack_pointer: u64,
    /// The number of bytes that the thread may use.
    pub limit: u64,
}

impl CallStack {
    pub fn new() -> Self {
        Self {
            frames: Vec::new(),
            registers: Vec::new(),
            current_registers: ptr::null_mut(),
            local_memory: Vec::new(),
            stack_pointer: LOCAL_END,
            limit: 0,
        }
    }

    /// Empties the stack. Registers and local memory keep their stale contents, as on a GPU.
    pub fn reset(&mut self, limit: u64) {
        self.frames.clear();
        (self.stack_pointer, self.limit) = (LOCAL_END, limit);
    }

    #[inline(always)]
    pub fn registers(&self) -> *mut u64 {
        self.current_registers
    }

    /// Returns instruction number `index` of the current function.
    #[inline(always)]
    pub fn get_instruction(&self, index: usize) -> *const Instruction {
        let frame = self.frames.last().expect("a running function has a frame");
        // SAFETY: the module owns the code, and outlives the thread.
        unsafe { &*frame.code }.instructions.as_ptr().wrapping_add(index)
    }

    pub fn stack_pointer(&self) -> u64 {
        self.stack_pointer
    }

    /// Returns the host address of the local `address`, if it is in a live frame.
    #[inline(always)]
    pub fn translate(&mut self, address: u64) -> Option<*mut u8> {
        let end = self.local_memory.as_mut_ptr().wrapping_add(self.local_memory.len());
        (self.stack_pointer..LOCAL_END)
            .contains(&address)
            .then(|| end.cast::<u8>().wrapping_sub((LOCAL_END - address) as usize))
    }

    /// Takes `size` bytes of local memory, and returns their address.
    #[inline]
    pub fn allocate(&mut self, size: u64, alignment: u64) -> Result<u64, StackOverflow> {
        let used_bytes = (LOCAL_END - self.stack_pointer).saturating_add(size);
        let required_bytes = used_bytes.saturating_add(alignment - 1) & !(alignment - 1);
        if required_bytes > self.limit {
            return Err(StackOverflow { required_bytes });
        }
        if required_bytes > 8 * self.local_memory.len() as u64 {
            self.grow_local_memory(required_bytes as usize);
        }
        self.stack_pointer = LOCAL_END - required_bytes;
        Ok(self.stack_pointer)
    }

    #[cold]
    fn grow_local_memory(&mut self, size: usize) {
        let added_words = size.div_ceil(8).next_power_of_two() - self.local_memory.len();
        self.local_memory.splice(..0, std::iter::repeat_n(u64::MAX / 3, added_words));
    }

    /// Frees what was allocated since the stack pointer was `address`. Returns whether that is
    /// within the current frame.
    pub fn restore_stack_pointer(&mut self, address: u64) -> bool {
        let frame_end = self.frames.last().map_or(LOCAL_END, |frame| frame.caller_stack_pointer);
        let is_valid = (self.stack_pointer..frame_end).contains(&address);
        if is_valid {
            self.stack_pointer = address;
        }
        is_valid
    }

    /// Enters `function`. `arguments` has a source in the caller for each word of the parameters,
    /// and `result_register` is the caller's first register for the results.
    #[inline]
    pub fn push_frame(
        &mut self,
        function: &Function,
        code: &Code,
        call_site: *const Instruction,
        arguments: &[Source],
        result_register: u32,
    ) -> Result<(), StackOverflow> {
        let caller_stack_pointer = self.stack_pointer;
        let frame_address = self.allocate(code.frame_size + CALL_OVERHEAD, code.frame_alignment)?;
        let (caller_start, register_start) =
            self.frames.last().map_or((0, 0), |frame| (frame.register_start, frame.register_end));
        let register_end = register_start + code.register_count as usize;
        if self.registers.len() < register_end {
            self.registers.resize(register_end, u64::MAX / 3);
        }
        let (caller, callee) =
            self.registers[caller_start..].split_at_mut(register_start - caller_start);
        callee[ZERO_REGISTER as usize] = 0;
        callee[FRAME_REGISTER as usize] = frame_address;
        let parameters = &mut callee[code.first_parameter_register as usize..];
        for (parameter, argument) in parameters.iter_mut().zip(arguments) {
            *parameter = caller[argument.register as usize].wrapping_add(argument.immediate);
        }
        for spilled in &code.spilled_parameters {
            let words = &callee[spilled.first_register as usize..][..spilled.word_count as usize];
            let depth = (LOCAL_END - frame_address - spilled.frame_offset) as usize / 8;
            let start = self.local_memory.len() - depth;
            self.local_memory[start..][..words.len()].copy_from_slice(words);
        }
        self.current_registers = self.registers.as_mut_ptr().wrapping_add(register_start);
        self.frames.push(Frame {
            function,
            code,
            call_site,
            register_start,
            register_end,
            result_start: caller_start + result_register as usize,
            caller_stack_pointer,
        });
        Ok(())
    }

    /// Leaves a device function, copies its results to the caller, and returns the call site.
    #[inline]
    pub fn pop_frame(&mut self, result_word_count: u32) -> *const Instruction {
        let frame = self.frames.pop().expect("a running function has a frame");
        let caller = self.frames.last().expect("a device function has a caller");
        let results = frame.register_start + FIRST_RESULT_REGISTER as usize;
        for word in 0..result_word_count as usize {
            self.registers[frame.result_start + word] = self.registers[results + word];
        }
        self.current_registers = self.registers.as_mut_ptr().wrapping_add(caller.register_start);
        self.stack_pointer = frame.caller_stack_pointer;
        frame.call_site
    }
}
