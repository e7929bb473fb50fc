//! The kernels of regions: their stacks, and whether one fits beside the threads that stay resident.

use std::io;

use gpu_rt_abi::region::{Needs, Region};
use parking_lot::Mutex;

use super::{Hsa, context::Context, executable::Function, queue::Queue};
use crate::{
    Error, Result,
    device::{Kernel, Progress, REGION_QUEUES, RegionLaunch, RegionRoom},
};

/// A block runs on four SIMDs: those of one compute unit, or of two if waves have 32 lanes.
const SIMDS: u64 = 4;

/// The registers of a SIMD, over all its lanes, on the GPUs that have fewest.
const LEAST_REGISTERS: u64 = 32 << 10;

/// Less would leave no room beside the part of a stack that goes unchecked.
const LEAST_CALL_STACK: u32 = 6 << 10;

pub struct Regions {
    kernels: Vec<Function>,
    /// Each is made when it is first needed.
    queues: [Mutex<Option<Queue>>; REGION_QUEUES],
    kernarg_size: u32,
    units: u64,
    /// The kernels of the threads that stay resident take at most this many for each lane.
    resident_registers: u32,
}

pub fn prepare(hsa: &Hsa, regions: &[Region], names: &[&str]) -> Result<RegionRoom> {
    let mut kernels =
        names.iter().map(|name| hsa.executable.function(name)).collect::<Result<Vec<_>>>()?;
    // A large grid gets a stack for every lane that the GPU can hold, so these may be smaller than
    // those of the program's own threads.
    let start = &hsa.kernels[Kernel::Start as usize];
    let lanes = hsa.wave_slots()? * u64::from(start.info.lanes);
    let fixed = kernels.iter().map(|kernel| kernel.info.fixed_stack).max().unwrap_or(0);
    let room = (hsa.stacks.regions / lanes).saturating_sub(fixed.into());
    let call_stack = room.min(start.call_stack.into()) as u32 / 16 * 16;
    kernels.iter_mut().for_each(|kernel| {
        kernel.call_stack = call_stack.max(LEAST_CALL_STACK.min(start.call_stack))
    });
    let size = kernels.iter().map(|kernel| lanes * u64::from(kernel.stack())).max().unwrap_or(0);
    if size > hsa.stacks.regions {
        return Err(Error::NoMemory {
            what: "the call stacks of parallel regions",
            size,
            help: "",
        });
    }

    let call_stack_cut =
        kernels.first().map_or(0, |kernel| start.call_stack - kernel.call_stack).into();
    let resident = [Kernel::Start, Kernel::Workers].map(|kernel| hsa.kernels.get(kernel as usize));
    let resident_registers =
        resident.iter().flatten().map(|kernel| kernel.info.registers).max().unwrap_or(0);
    let (units, kernarg_size) = (hsa.units()?, hsa.executable.kernarg_size());
    let queues = Default::default();
    hsa.context.regions.get_or_init(|| Regions {
        kernels,
        queues,
        kernarg_size,
        units,
        resident_registers,
    });
    let need_slots = regions.iter().any(|region| region.needs.contains(Needs::RUNTIME));
    Ok(RegionRoom {
        call_stack_cut,
        ..RegionRoom::of_gpu(units, if need_slots { lanes } else { 0 }, true)
    })
}

impl Regions {
    pub fn launch(
        &self,
        context: &Context,
        queue: usize,
        launch: &RegionLaunch,
        workers: u64,
    ) -> io::Result<()> {
        let function = &self.kernels[launch.number as usize];
        let (threads, limit) =
            (launch.grid.threads_per_block(), self.largest_block(function, workers));
        if u64::from(threads) > limit {
            return Err(io::Error::other(format!(
                "a block has {threads} threads, and beside those that the program has spawned the \
                 limit is {limit}"
            )));
        }
        let mut place = self.queues[queue].lock();
        let queue = match &mut *place {
            Some(queue) => queue,
            none => none.insert(Queue::new(context, self.kernarg_size).map_err(io::Error::other)?),
        };
        let parameter = bytemuck::bytes_of(&launch.parameter);
        queue.launch(function, launch.grid, launch.shared_bytes, &[parameter]).map_err(|error| {
            match error {
                // The program has its own words to put before the reason.
                Error::BadGrid(reason) => io::Error::other(reason),
                error => io::Error::other(error),
            }
        })
    }

    pub fn has_finished(&self, queue: usize) -> bool {
        self.queues[queue]
            .lock()
            .as_ref()
            .is_none_or(|queue| matches!(queue.progress(), Progress::Finished))
    }

    /// A larger one would wait for good: workers never give up their registers, and a block must
    /// fit on the SIMDs that have the fewest of them.
    fn largest_block(&self, function: &Function, workers: u64) -> u64 {
        let lanes = u64::from(function.info.lanes);
        let of_wave = |registers: u32| u64::from(registers.max(1).next_multiple_of(8)) * lanes;
        let (resident, own) = (of_wave(self.resident_registers), of_wave(function.info.registers));
        // A GPU that has more shows it by what a block of 1,024 threads may take.
        let all = LEAST_REGISTERS.max(1024 / lanes / SIMDS * resident);
        let waves = ((workers + 1) / (self.units * lanes / 64).max(1)).div_ceil(SIMDS);
        all.saturating_sub(waves * resident) / own * SIMDS * lanes
    }
}
