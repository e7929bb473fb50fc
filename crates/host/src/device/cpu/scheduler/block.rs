//! A resident block: its warps, its shared memory and its barrier.

use std::sync::Arc;

use super::{
    Backend, Lane, SyncError, ThreadPosition,
    machine::Kernel,
    warp::{Scheduler, Warp},
};

/// Enough turns that a warp's stacks are worth bringing into the cache.
const TURNS: usize = 8;

pub struct Block<B: Backend> {
    // Lanes point into the memory and the kernel, so they are dropped first.
    warps: Vec<Warp<B::Lane>>,
    memory: B::BlockMemory,
    pub kernel: Arc<Kernel<B>>,
    pub processor_id: u32,
}

/// Returns the coordinates of item number `index` in a box of `size`.
#[inline]
fn get_coordinates(index: u64, size: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = size.map(u64::from);
    [index % x, index / x % y, index / (x * y)].map(|coordinate| coordinate as u32)
}

impl<B: Backend> Block<B> {
    pub fn new(
        backend: &B,
        processor: &mut B::Processor,
        kernel: Arc<Kernel<B>>,
        index: u64,
        processor_id: u32,
        lane_count: u32,
    ) -> Self {
        let launch = &kernel.launch;
        let memory = backend.create_block(processor, &launch.kernel);
        let common = ThreadPosition {
            block_id: get_coordinates(index, launch.grid.blocks),
            block_size: launch.grid.threads,
            grid_size: launch.grid.blocks,
            lane_count,
            processor_id,
            ..ThreadPosition::default()
        };
        let mut create_lane = |thread: u32| {
            let thread_id = get_coordinates(thread.into(), launch.grid.threads);
            let position = ThreadPosition { thread_id, lane_id: thread % lane_count, ..common };
            backend.create_lane(processor, &launch.kernel, &memory, position)
        };
        let threads = launch.grid.threads_per_block();
        let firsts = (0..threads).step_by(lane_count as usize);
        let warps = firsts
            .map(|first| {
                Warp::new((first..threads.min(first + lane_count)).map(&mut create_lane).collect())
            })
            .collect();
        Self { warps, memory, kernel, processor_id }
    }

    /// Gives each warp some turns, and returns whether the block has finished.
    pub fn take_turn(
        &mut self,
        scheduler: &mut Scheduler<B::Processor>,
    ) -> Result<bool, <B::Lane as Lane>::Fault> {
        for warp in &mut self.warps {
            for _ in 0..TURNS {
                if !warp.is_awake(scheduler) {
                    break;
                }
                warp.take_turn(scheduler)?;
            }
        }
        if self.warps.iter().any(Warp::can_run) {
            return Ok(false);
        }

        // Every thread that is left waits for others, so all must be at one barrier.
        self.warps.iter().try_for_each(Warp::check_no_pending_collective)?;
        let waiting = || self.warps.iter().flat_map(Warp::unfinished);
        let Some((first, _)) = waiting().next() else { return Ok(true) };
        if let Some((lane, _)) = waiting()
            .find(|&(lane, at_barrier)| !at_barrier || lane.compare_position(first).is_ne())
        {
            return Err(lane.create_fault(SyncError::DivergentBarrier));
        }
        self.warps.iter_mut().for_each(Warp::pass_barrier);
        scheduler.worked = true;
        Ok(false)
    }

    /// Returns the block's lanes and memory to `backend`.
    pub fn release(self, backend: &B, processor: &mut B::Processor) -> Arc<Kernel<B>> {
        let lanes = self.warps.into_iter().flat_map(|warp| warp.lanes);
        backend.release_block(processor, self.memory, lanes);
        self.kernel
    }
}
