//! Does a thread's long move or fill, by launches of the image's kernel for that.
//!
//! The driver's own copies take no overlap, and may load a kernel, which waits for the running one.

use std::{io, iter::Peekable, sync::Arc};

use bytemuck::Zeroable;
use gpu_rt_abi::{
    bulk::{BLOCK, Job},
    call::Call,
    region::Parameter,
};

use super::{heap::Region, reply::Caller};
use crate::{
    Grid, Result,
    device::{Device, Engine, RegionLaunch},
};

/// What a move over a shorter distance passes through. It then takes two launches for each this many
/// bytes, which at 20 µs each allows 400 GB/s.
const SCRATCH: u64 = 16 << 20;

/// The bytes that a block moves at once.
const BLOCK_BYTES: u64 = 16 * BLOCK as u64;

/// The regions' first queue. It is free, since a job runs only while no region does.
const QUEUE: usize = 0;

type Steps = Box<dyn Iterator<Item = Job> + Send>;

pub struct Bulk {
    engine: Arc<dyn Engine>,
    /// The kernel's number among those of the regions.
    number: u32,
    most_blocks: u64,
    scratch: Region,
    running: Option<(Caller, Peekable<Steps>)>,
}

impl Bulk {
    pub fn new(device: &mut dyn Device, number: u32, most_blocks: u64) -> Result<Self> {
        let scratch = match Region::growing(device, SCRATCH)? {
            Some(scratch) => scratch,
            None => Region::fixed(device, SCRATCH)?,
        };
        Ok(Self { engine: device.engine(), number, most_blocks, scratch, running: None })
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Starts the caller's job. If that fails, nothing is written, and the caller does it itself.
    pub fn start(&mut self, caller: Caller) {
        let started = decode(caller.call).and_then(|job| {
            if needs_scratch(job, SCRATCH)
                && !self.scratch.back(&*self.engine, job.len.min(SCRATCH))
            {
                return Err(io::ErrorKind::OutOfMemory.into());
            }
            let mut steps = steps(job, self.scratch.base, SCRATCH);
            self.launch(steps.next().ok_or(io::ErrorKind::InvalidInput)?).map(|()| steps)
        });
        match started {
            Ok(steps) => self.running = Some((caller, steps.peekable())),
            Err(error) => caller.reply(Err(error)),
        }
    }

    /// Goes on with the job, and says whether there was anything to do.
    pub fn poll(&mut self) -> bool {
        let has_finished = |_: &mut _| self.engine.has_finished_region(QUEUE);
        let Some((caller, mut steps)) = self.running.take_if(has_finished) else { return false };
        if steps.peek().is_none() {
            caller.reply(Ok(0));
            return true;
        }
        // A move that is half done cannot be handed back, so a launch that fails is tried again. One
        // has worked: the cause passes, or is a fault that ends the program.
        let has_launched = steps.next_if(|&step| self.launch(step).is_ok()).is_some();
        self.running = Some((caller, steps));
        has_launched
    }

    fn launch(&self, job: Job) -> io::Result<()> {
        let mut parameter = Parameter::zeroed();
        parameter.closure[..4].copy_from_slice(&bytemuck::cast::<Job, [u64; 4]>(job));
        let blocks = job.len.div_ceil(BLOCK_BYTES).min(self.most_blocks) as u32;
        let grid = Grid { blocks: [blocks, 1, 1], threads: [BLOCK, 1, 1] };
        let launch = RegionLaunch { number: self.number, grid, shared_bytes: 0, parameter };
        self.engine.launch_region(QUEUE, &launch)
    }
}

fn decode(
    Call { args: [from, is_fill], buffer: to, buffer_len: len, .. }: Call,
) -> io::Result<Job> {
    to.max(from).checked_add(len).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(Job { to, from, len, is_fill })
}

/// The most bytes that one launch can move without an overlap.
fn reach(job: Job) -> u64 {
    if job.is_fill != 0 { job.len } else { job.to.abs_diff(job.from).min(job.len) }
}

/// Whether that takes fewer launches than steps of the move's own distance do.
fn needs_scratch(job: Job, scratch_size: u64) -> bool {
    reach(job) < job.len.min(scratch_size).div_ceil(2)
}

/// Jobs without an overlap that do `job`, one after another.
fn steps(job: Job, scratch: u64, scratch_size: u64) -> Steps {
    let is_staged = needs_scratch(job, scratch_size);
    let stride = if is_staged { scratch_size } else { reach(job).max(1) };
    Box::new((0..job.len).step_by(stride as usize).flat_map(move |done| {
        let len = stride.min(job.len - done);
        let offset = if job.to > job.from { job.len - done - len } else { done };
        let step = Job { to: job.to + offset, from: job.from + offset, len, ..job };
        match is_staged {
            true => [Some(Job { to: scratch, ..step }), Some(Job { from: scratch, ..step })],
            false => [Some(step), None],
        }
        .into_iter()
        .flatten()
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_steps_of_any_move_do_not_overlap_and_add_up_to_it() {
        let (scratch, scratch_size) = (100, 8);
        for (to, from) in (0..30).flat_map(|to| (0..30).map(move |from| (to, from))) {
            for len in 0..50 {
                let job = Job { to, from, len, is_fill: 0 };
                let mut memory: Vec<u64> = (0..scratch + scratch_size).collect();
                let mut expected = memory.clone();
                let apply = |memory: &mut [u64], Job { to, from, len, .. }| {
                    memory.copy_within(from as usize..(from + len) as usize, to as usize)
                };
                apply(&mut expected, job);
                let steps: Vec<_> = steps(job, scratch, scratch_size).collect();
                assert!(steps.len() as u64 <= 2 * len.div_ceil(scratch_size), "{job:?}");
                for step in steps {
                    assert!((1..=step.to.abs_diff(step.from)).contains(&step.len), "{job:?}");
                    apply(&mut memory, step);
                }
                assert_eq!(memory[..scratch as usize], expected[..scratch as usize], "{job:?}");
            }
        }
    }

    #[test]
    fn a_job_that_wraps_around_is_refused() {
        let call = Call { args: [u64::MAX - 8, 0], buffer: 8, buffer_len: 9, ..Call::default() };
        assert!(decode(call).is_err() && decode(Call { buffer_len: 8, ..call }).is_ok());
    }
}
