//! Schedules the threads of a simulated GPU on a few host threads.
//!
//! Each host thread runs its resident blocks in turn, each block its warps, and
//! each warp its lanes. A [`Backend`] says what a lane is: a coroutine in the CPU device's
//! simulator, and an interpreter's state in the PTX executor of gpu-rt's tests.

mod block;
mod machine;
mod warp;

use std::{cmp::Ordering, fmt, sync::LazyLock, time::Instant};

pub use self::machine::Machine;
use super::Schedule;
use crate::Grid;

/// The properties of the simulated GPU that affect scheduling.
#[derive(Clone, Copy)]
pub struct Settings {
    pub schedule: Schedule,
    /// The seed of [`Schedule::Random`].
    pub seed: u64,
    /// The number of lanes in a warp, at most 64.
    pub lane_count: u32,
    /// The number of slots for resident blocks.
    pub resident_blocks: u32,
}

pub struct Launch<K> {
    pub kernel: K,
    pub grid: Grid,
    /// Whether each block occupies a slot. If not, all blocks start at once, and the launcher must
    /// ensure that a GPU would have the capacity for them.
    pub occupies_slots: bool,
}

/// The coordinates of one thread of a launch.
#[derive(Clone, Copy, Default)]
pub struct ThreadPosition {
    pub thread_id: [u32; 3],
    pub block_id: [u32; 3],
    pub block_size: [u32; 3],
    pub grid_size: [u32; 3],
    pub lane_id: u32,
    pub lane_count: u32,
    /// The block's slot, or its index if it occupies none.
    pub processor_id: u32,
}

/// Creates and releases the lanes that a [`Machine`] schedules.
pub trait Backend: Send + Sync + 'static {
    /// The code and the arguments of a launch.
    type Kernel: Send + Sync;
    /// The state of one host thread, which creates it.
    type Processor;
    /// The shared memory of a resident block. It outlives the block's lanes.
    type BlockMemory;
    type Lane: Lane<Processor = Self::Processor>;

    fn create_processor(&self) -> Self::Processor;

    fn create_block(
        &self,
        processor: &mut Self::Processor,
        kernel: &Self::Kernel,
    ) -> Self::BlockMemory;

    fn create_lane(
        &self,
        processor: &mut Self::Processor,
        kernel: &Self::Kernel,
        memory: &Self::BlockMemory,
        position: ThreadPosition,
    ) -> Self::Lane;

    /// Takes back the resources of a block whose lanes have all finished.
    fn release_block(
        &self,
        processor: &mut Self::Processor,
        memory: Self::BlockMemory,
        lanes: impl Iterator<Item = Self::Lane>,
    );

    /// Called once, after the last block of `kernel` has finished.
    fn finish_kernel(&self, kernel: &Self::Kernel);

    /// Called with a lane's fault, after which the machine stops.
    fn report_fault(&self, fault: <Self::Lane as Lane>::Fault);
}

/// One thread of a grid.
pub trait Lane {
    type Processor;
    type Fault;

    /// Runs the lane until its next request. `response` is the result of its previous one.
    fn resume(
        &mut self,
        processor: &mut Self::Processor,
        response: u64,
        time_slice: TimeSlice,
    ) -> Result<Request, Self::Fault>;

    /// Orders two suspended lanes by program position, including their callers' positions. The
    /// lockstep schedule runs the least first; the others only test for equality.
    fn compare_position(&self, other: &Self) -> Ordering;

    /// Whether the lane is on a `noreturn` path, so that a lockstep warp may continue without it.
    fn is_on_noreturn_path(&self) -> bool;

    fn create_fault(&self, error: SyncError) -> Self::Fault;
}

/// How long a lane may run before it yields.
#[derive(Clone, Copy)]
pub struct TimeSlice {
    /// The budget, in the backend's unit of work.
    pub fuel: i32,
    /// The cost of an operation through which lanes may communicate, such as an atomic.
    pub meeting_cost: i32,
}

/// Why a lane has stopped running.
#[derive(Clone, Copy)]
pub enum Request {
    /// Its time slice has ended.
    Yield,
    /// Its time slice has ended at a point where a lockstep warp reconverges.
    Reconverge,
    Sleep {
        nanoseconds: u64,
    },
    /// Responds with the lanes that run together with this one.
    ActiveMask,
    /// Waits for the lanes of `mask` that have not finished.
    Collective {
        mask: u64,
        operation: Collective,
        value: u64,
    },
    /// Waits for the threads of the block.
    Barrier,
    /// The thread ends itself, which in lockstep ends its warp.
    Exit,
    /// The kernel has returned.
    Return,
}

/// The response of a warp operation, as a function of its members' values.
#[derive(Clone, Copy)]
pub enum Collective {
    /// Zero.
    Sync,
    /// The members whose value is not zero.
    Ballot,
    /// The value of `source_lane`.
    Shuffle { source_lane: u64 },
    /// The members that have this lane's value.
    Match,
    /// All values, combined in lane order.
    Reduce(fn(u64, u64) -> u64),
}

/// A misuse of a barrier or of a warp operation.
#[derive(Clone, Copy)]
pub enum SyncError {
    DivergentBarrier,
    MaskLacksOwnLane { mask: u64 },
    MissingLanes { mask: u64, missing_lanes: u64 },
}

impl fmt::Display for SyncError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DivergentBarrier => f.write_str("lanes meet at different barriers"),
            Self::MaskLacksOwnLane { mask } => {
                write!(f, "a warp operation's mask {mask:#x} lacks its own lane")
            }
            Self::MissingLanes { mask, missing_lanes } => write!(
                f,
                "lanes {missing_lanes:#x} are missing from a warp operation with mask {mask:#x}"
            ),
        }
    }
}

/// Returns the nanoseconds on the device's clock.
pub fn read_clock() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}
