//! The host threads that stand for processors, and the blocks that wait for a slot on one.

use std::{
    collections::VecDeque,
    io,
    sync::{
        Arc,
        atomic::{
            AtomicBool, AtomicU64,
            Ordering::{AcqRel, Relaxed},
        },
    },
    thread,
    time::Duration,
};

use parking_lot::{Condvar, Mutex};

use super::{Backend, Lane, Launch, Schedule, Settings, block::Block, read_clock, warp::Scheduler};

/// A shorter sleep would last about this long anyway.
const SHORTEST_SLEEP: Duration = Duration::from_micros(50);

pub struct Kernel<B: Backend> {
    pub launch: Launch<B::Kernel>,
    unfinished_blocks: AtomicU64,
}

struct Queue<B: Backend> {
    /// Each kernel that has blocks to start, and how many it has started.
    kernels: VecDeque<(Arc<Kernel<B>>, u64)>,
    free_slots: Vec<u32>,
}

pub struct Machine<B: Backend> {
    pub backend: B,
    settings: Settings,
    queue: Mutex<Queue<B>>,
    changed: Condvar,
    is_stopped: AtomicBool,
}

impl<B: Backend> Machine<B> {
    /// Starts the host threads, which run until [`Self::stop`] or a fault.
    pub fn start(backend: B, settings: Settings) -> io::Result<Arc<Self>> {
        // No more can be resident than this, even of the smallest blocks.
        let resident_blocks = settings.resident_blocks.min(1 << 15);
        let queue = Mutex::new(Queue {
            kernels: VecDeque::new(),
            free_slots: (0..resident_blocks).rev().collect(),
        });
        let (changed, is_stopped) = (Condvar::new(), AtomicBool::new(false));
        let machine = Arc::new(Self { backend, settings, queue, changed, is_stopped });
        let threads = thread::available_parallelism()?.get().min(resident_blocks as usize);
        for _ in 0..threads {
            let (machine, share) = (machine.clone(), (resident_blocks as usize).div_ceil(threads));
            thread::Builder::new().name("processor".into()).spawn(move || {
                if let Err(fault) = machine.run_blocks(share) {
                    machine.stop();
                    machine.backend.report_fault(fault);
                }
            })?;
        }
        Ok(machine)
    }

    pub fn launch(&self, launch: Launch<B::Kernel>) {
        let unfinished_blocks = launch.grid.block_count().into();
        self.queue.lock().kernels.push_back((Arc::new(Kernel { launch, unfinished_blocks }), 0));
        self.changed.notify_all();
    }

    /// Makes each host thread abandon its blocks after their current turn. It does not wait.
    pub fn stop(&self) {
        // With the lock, no thread is between its test of the flag and its wait.
        let _queue = self.queue.lock();
        self.is_stopped.store(true, Relaxed);
        self.changed.notify_all();
    }

    /// The next block to start and its slot, if there are both. With `wait`, there will be, unless
    /// the machine stops.
    fn next_block(&self, has_capacity: bool, wait: bool) -> Option<(Arc<Kernel<B>>, u64, u32)> {
        let mut queue = self.queue.lock();
        // A kernel that needs no slot overtakes those that wait for one.
        let first_to_start = |queue: &Queue<B>| {
            let has_slot = has_capacity && !queue.free_slots.is_empty();
            queue.kernels.iter().position(|(kernel, _)| has_slot || !kernel.launch.occupies_slots)
        };
        if wait {
            self.changed.wait_while(&mut queue, |queue| {
                first_to_start(queue).is_none() && !self.is_stopped.load(Relaxed)
            });
        }
        let position = first_to_start(&queue)?;
        let (kernel, started) = queue.kernels.remove(position)?;
        let count = kernel.launch.grid.block_count();
        if started + 1 < count {
            queue.kernels.insert(position, (kernel.clone(), started + 1));
        }
        // Blocks start in no promised order.
        let index = if self.settings.schedule == Schedule::Random {
            count - 1 - (started + self.settings.seed % count) % count
        } else {
            started
        };
        let slot =
            if kernel.launch.occupies_slots { queue.free_slots.pop()? } else { index as u32 };
        Some((kernel, index, slot))
    }

    /// Runs up to `share` blocks that occupy slots at a time, until the machine stops.
    fn run_blocks(&self, share: usize) -> Result<(), <B::Lane as Lane>::Fault> {
        let Settings { schedule, seed, lane_count, .. } = self.settings;
        let mut scheduler = Scheduler {
            processor: self.backend.create_processor(),
            schedule,
            random: fastrand::Rng::with_seed(seed),
            now: 0,
            worked: false,
            next_wake: 0,
        };
        let mut blocks = Vec::<Block<B>>::new();
        while !self.is_stopped.load(Relaxed) {
            // One in each round, so that the other threads get their part of a small grid.
            let has_capacity =
                blocks.iter().filter(|block| block.kernel.launch.occupies_slots).count() < share;
            if let Some((kernel, index, slot)) = self.next_block(has_capacity, blocks.is_empty()) {
                // How long earlier blocks waited for the host then has no bearing on this one.
                scheduler.random.seed(seed.rotate_left(32) ^ index);
                let processor = &mut scheduler.processor;
                blocks.push(Block::new(&self.backend, processor, kernel, index, slot, lane_count));
            }
            (scheduler.now, scheduler.worked, scheduler.next_wake) =
                (read_clock(), false, u64::MAX);
            let mut index = 0;
            while index < blocks.len() && !self.is_stopped.load(Relaxed) {
                match blocks[index].take_turn(&mut scheduler)? {
                    true => self.retire(blocks.remove(index), &mut scheduler.processor),
                    false => index += 1,
                }
            }
            if !scheduler.worked
                && self.queue.lock().kernels.iter().all(|(kernel, _)| kernel.launch.occupies_slots)
            {
                match Duration::from_nanos(scheduler.next_wake.saturating_sub(scheduler.now)) {
                    pause if pause < SHORTEST_SLEEP || scheduler.next_wake == u64::MAX => {
                        thread::yield_now()
                    }
                    pause => thread::sleep(pause.min(20 * SHORTEST_SLEEP)),
                }
            }
        }
        Ok(())
    }

    fn retire(&self, block: Block<B>, processor: &mut B::Processor) {
        let slot = block.processor_id;
        let kernel = block.release(&self.backend, processor);
        if kernel.launch.occupies_slots {
            self.queue.lock().free_slots.push(slot);
            self.changed.notify_one();
        }
        if kernel.unfinished_blocks.fetch_sub(1, AcqRel) == 1 {
            self.backend.finish_kernel(&kernel.launch.kernel);
        }
    }
}
