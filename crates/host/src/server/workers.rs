//! Launches the workers that the threads of `std` run on.

use std::{io, sync::Arc};

use gpu_rt_abi::handover::CONTEXT_SIZE;
use parking_lot::Mutex;

use crate::{
    Grid,
    device::{Engine, Kernel, Launch, WorkerRoom},
};

/// The first kernel has this many workers, and each brings their number to four times what it was.
const FIRST: u64 = 8;

pub struct Workers {
    engine: Arc<dyn Engine>,
    /// The slot of the first worker.
    first_slot: u64,
    room: WorkerRoom,
    /// The kernels and the workers that have been launched.
    launched: Mutex<(usize, u64)>,
}

impl Workers {
    pub fn new(engine: Arc<dyn Engine>, first_slot: u64, room: WorkerRoom) -> Self {
        Self { engine, first_slot, room, launched: Mutex::default() }
    }

    /// Makes sure that there are at least `needed` workers, and returns how many there are.
    pub fn ensure(&self, needed: u64) -> io::Result<u64> {
        if needed > self.room.workers {
            return Err(io::Error::from_raw_os_error(libc::EAGAIN));
        }
        let (kernels, workers) = &mut *self.launched.lock();
        if needed > *workers {
            let is_last = *kernels + 1 == self.room.kernels;
            let total = if is_last {
                self.room.workers
            } else {
                needed.max(FIRST).max(*workers * 4).min(self.room.workers)
            };
            let grid = Grid { blocks: [(total - *workers) as u32, 1, 1], ..Grid::SINGLE };
            let arguments = [self.first_slot + *workers, 0, 0, 0];
            self.engine.launch_workers(
                *kernels,
                Launch { kernel: Kernel::Workers, grid, shared_bytes: CONTEXT_SIZE, arguments },
            )?;
            (*kernels, *workers) = (*kernels + 1, total);
        }
        Ok(*workers)
    }

    pub fn are_running(&self) -> bool {
        self.launched.lock().0 != 0 && self.engine.has_running_workers()
    }
}
