//! The errors of a running kernel.

use std::fmt;

/// The rule that a kernel has violated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// A function has an unknown or malformed instruction, or refers to an undefined symbol.
    InvalidInstruction,
    /// An access is outside allocated memory, the thread's stack or the block's shared memory.
    IllegalAddress,
    /// An address is not a multiple of the size of its access.
    MisalignedAddress,
    /// An address belongs to another state space than the instruction's.
    WrongStateSpace,
    /// The target of an indirect call or branch is invalid.
    InvalidTarget,
    /// The callee of an indirect call has another prototype than the call.
    PrototypeMismatch,
    /// A warp operation's member mask lacks the executing lane, or has one that never arrives.
    WrongMemberMask,
    /// The threads of a block wait at different barriers.
    DivergentBarrier,
    /// A thread needs more stack than the launch's limit.
    StackOverflow,
    /// A thread has executed `trap`.
    Trap,
}

/// The first error of any kernel, which stops the GPU.
#[derive(Clone, Debug)]
pub struct Fault {
    /// The rule that was violated.
    pub kind: FaultKind,
    /// The reason, the instruction, its function and callers, and the thread.
    pub message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}
