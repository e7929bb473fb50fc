//! The interface between an image for the CPU device and the simulator that runs it.

/// The name of the image's thread-local [`Processor`].
pub const PROCESSOR: &str = "__gpu_rt_cpu_processor";

/// The name of a word that has the bytes of the image's shared variables, if it has any. They lie
/// just below [`Lane::block_memory`].
pub const STATIC_SHARED: &str = "__gpu_rt_cpu_static_shared";

/// The lowest address of the threads' private stacks.
pub const PRIVATE_BASE: u64 = 0x20 << 32;

/// The size of the range that holds the private stacks.
pub const PRIVATE_SIZE: u64 = 0x20 << 32;

/// Set in the number of a point from which its function never returns. A wave may go on without a
/// lane that is at one, until the others leave that function.
pub const DEAD_END: u32 = 1 << 31;

/// What a simulator thread shows to the lane that it is running.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Processor {
    /// The lane calls [`Service::Yield`] when this falls below zero.
    pub fuel: i32,
    /// The fuel that a point costs where lanes may meet. Any other loop iteration costs 1.
    pub meeting_cost: i32,
    /// The end of the lane's path: for each open call, the number of the point it has reached.
    pub path: *mut u32,
    /// The lane's constant state.
    pub lane: *const Lane,
    /// Performs a [`Service`] with a lane mask and two operands.
    pub service: Option<unsafe extern "C" fn(Service, u64, u64, u64) -> u64>,
}

/// The special registers and memory of one lane.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Lane {
    /// The thread's position in its block.
    pub thread_id: [u32; 3],
    /// The block's position in the grid.
    pub block_id: [u32; 3],
    /// The threads along each axis of a block.
    pub block_size: [u32; 3],
    /// The blocks along each axis of the grid.
    pub grid_size: [u32; 3],
    /// The lane's position in its warp.
    pub lane_id: u32,
    /// The lanes in a warp.
    pub lane_count: u32,
    /// The processor that the block is resident on.
    pub processor_id: u32,
    /// The address of the block's shared memory.
    pub block_memory: u64,
    /// The lowest address of the lane's private stack.
    pub stack_start: u64,
    /// The size of that stack.
    pub stack_size: u64,
}

numbered! {
    /// What a lane asks of the simulator.
    pub enum Service {
        /// The fuel ran out. The first operand is 1 at a point where lanes may meet.
        Yield = 0,
        /// The lane is waiting for something else to happen.
        Pause = 1,
        /// Answers with the lanes that run together with this one.
        ActiveMask = 2,
        /// Answers with the lanes of the mask whose first operand is not zero.
        Ballot = 3,
        /// Answers with the first operand of the lane that the second operand names.
        Shuffle = 4,
        /// Answers with the lanes of the mask that have the same first operand.
        Match = 5,
        /// Waits for the lanes of the mask.
        SyncWarp = 6,
        /// Waits for the threads of the block.
        SyncBlock = 7,
        /// Answers with the nanoseconds on a monotonic clock.
        Clock = 8,
        /// Ends the thread.
        Exit = 9,
        /// Faults: the address in the first operand lacks the alignment in the second.
        Misaligned = 10,
        /// Faults: the address in the first operand is on another thread's private stack.
        ForeignStack = 11,
        /// Faults: an atomic operation used the private address in the first operand.
        PrivateAtomic = 12,
    }
}
