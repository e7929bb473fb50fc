//! Parallel regions: kernels that a thread of the program has the host launch, and waits for.

use crate::{grid::DYNAMIC_SHARED_ALIGN, handover::CONTEXT_SIZE};

/// A closure's kernel is named by this and its number. The numbers are the order of the regions'
/// kernels in the [offload table](crate::offload), and count from 0.
pub const KERNEL_PREFIX: &str = "__gpu_rt_region_";

/// The name of the image's array with a [`Region`] for each kernel.
pub const TABLE: &str = "__gpu_rt_regions";

/// The most bytes of a closure that travel in its kernel's parameter.
pub const CLOSURE_WORDS: usize = 30;

/// The most bytes that a panic's operands may have for its kernel to leave it to the caller.
pub const PANIC_OPERAND_BYTES: usize = 256;

/// The size of the record in which a kernel leaves a panic. Its last `u32` is zero until then.
pub const PANIC_RECORD_BYTES: usize = 288;

plain! {
    /// What the link step knows of a kernel.
    pub struct Region {
        /// Its number.
        pub number: u32,
        /// The bytes of the shared variables that it can reach.
        pub static_shared: u32,
        /// What it needs.
        pub needs: Needs,
    }
}

plain! {
    /// What a kernel needs beyond threads to run on.
    pub struct Needs(u32);
}

bitflags! {
    impl Needs: u32 {
        /// A context for each thread, and slots to claim.
        const RUNTIME = 1;
        /// Lanes that can wait for each other: it has locks, and cannot take turns at them.
        const INDEPENDENT_LANES = 1 << 1;
    }
}

impl Region {
    /// The bytes of dynamically sized shared memory that come before the program's own.
    #[inline]
    pub const fn runtime_shared(self, threads_per_block: u32) -> u32 {
        if self.needs.contains(Needs::RUNTIME) {
            (threads_per_block * CONTEXT_SIZE).next_multiple_of(DYNAMIC_SHARED_ALIGN as u32)
        } else {
            0
        }
    }
}

plain! {
    /// The one parameter of each kernel, which it takes by value. On the CPU device it takes a
    /// pointer instead.
    #[repr(align(16))]
    pub struct Parameter {
        /// Where the program's dynamically sized shared memory starts, behind the runtime's.
        pub shared_start: u32,
        /// Its length.
        pub shared_len: u32,
        /// Where a thread leaves a panic for the caller.
        pub panic: u64,
        /// The closure, or its address.
        pub closure: [u64; CLOSURE_WORDS],
    }
}

plain! {
    /// The input of [`Op::Region`](crate::call::Op::Region), which may end with the closure.
    pub struct Launch {
        /// The blocks along each axis.
        pub blocks: [u32; 3],
        /// The threads of a block along each axis.
        pub threads: [u32; 3],
        /// Zero.
        pub reserved: u64,
        /// What the kernel gets.
        pub parameter: Parameter,
    }
}

plain! {
    /// The part of the [`Handover`](crate::handover::Handover) that only regions use.
    pub struct RegionConfig {
        /// The slots that the regions' threads share, behind those of the workers: a power of two,
        /// or 0 if no region needs the runtime. Their mailboxes have room for an answer only.
        pub slot_count: u64,
        /// Their second stacks, each of [`Config::stack_size`](crate::handover::Config).
        pub stacks: u64,
        /// How many blocks of 256 threads keep the device busy, even if some take longer.
        pub ample_blocks: u64,
        /// How many are worth launching if a thread costs nothing to start and to end.
        pub most_blocks: u64,
        /// The pinned record for a panic in a kernel that the host has launched. `_end` takes it over.
        pub host_panic: u64,
        /// On AMD GPUs, how much smaller their hardware stacks are than other threads'.
        pub call_stack_cut: u64,
    }
}
