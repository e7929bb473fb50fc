//! The kernels of regions, and whether one fits beside the threads that stay resident.

use std::io;

use cudarc::driver::sys::{CUdevice_attribute::*, CUfunction, CUfunction_attribute::*, CUstream};
use gpu_rt_abi::{
    bulk,
    grid::MAX_SHARED_BYTES,
    region::{Needs, Region},
};

use super::{Cuda, load_kernel, module::REGISTERS};
use crate::{
    Result,
    device::{Kernel, REGION_QUEUES, RegionLaunch, RegionRoom},
};

const LANES: u64 = 32;

/// A processor has four schedulers, each with a quarter of its warps and registers.
const SCHEDULERS: u64 = 4;

/// A thread's registers are allocated in groups of this many.
const REGISTER_GROUP: u64 = 8;

/// About the shared memory of a processor's workers, for each of which the driver reserves 1 KiB.
const WORKERS_SHARED: u64 = 28 << 10;

struct Loaded {
    kernel: CUfunction,
    /// The registers that a warp takes.
    registers: u64,
    /// The driver's linker may leave holes between shared variables.
    most_dynamic_shared: u64,
}

pub struct Regions {
    kernels: Vec<Loaded>,
    pub streams: Vec<CUstream>,
    processors: u64,
    /// What one scheduler has.
    warps: u64,
    registers: u64,
}

pub fn prepare(cuda: &Cuda, regions: &[Region], names: &[&str]) -> Result<RegionRoom> {
    let (mut kernels, mut resident_threads) = (Vec::new(), 0);
    for (name, region) in names.iter().zip(regions) {
        let kernel = load_kernel(cuda.module, name)?;
        let attribute =
            |name| get!(cuFuncGetAttribute(name, kernel)).map(|value: i32| value as u64);
        kernels.push(Loaded {
            kernel,
            registers: attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)?
                .max(1)
                .next_multiple_of(REGISTER_GROUP)
                * LANES,
            most_dynamic_shared: attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?,
        });
        if region.needs.contains(Needs::RUNTIME) {
            for threads in [64, 256, 1024] {
                resident_threads = resident_threads.max(cuda.resident_threads(kernel, threads, 0)?);
            }
        }
    }
    // A processor divides its memory between cache and shared memory only while it is empty, and
    // one that has workers never is again. So they must leave room for any block of a region.
    if let Some(&workers) = cuda.kernels.get(Kernel::Workers as usize) {
        let most = cuda.gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?;
        let percent =
            (100 * (WORKERS_SHARED + u64::from(MAX_SHARED_BYTES))).div_ceil(most).min(100);
        let carve_out = CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;
        call!(cuFuncSetAttribute(workers, carve_out, percent as i32))?;
    }

    // The bulk kernel runs alone, and a stream takes time to make.
    let queues = if names == [bulk::KERNEL] { 1 } else { REGION_QUEUES };
    let share = |attribute| cuda.gpu.attribute(attribute).map(|whole| whole / SCHEDULERS);
    let regions = Regions {
        kernels,
        streams: (0..queues).map(|_| cuda.context.new_stream()).collect::<Result<_>>()?,
        processors: cuda.processors()?,
        warps: share(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)? / LANES,
        registers: share(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)?,
    };
    let processors = cuda.context.regions.get_or_init(|| regions).processors;
    Ok(RegionRoom { queues, ..RegionRoom::of_gpu(processors, resident_threads, false) })
}

impl Regions {
    /// The kernel to launch, unless its blocks would wait for good: workers never give up their
    /// place, and a block must fit on the processor that has the fewest.
    pub fn kernel_for(&self, launch: &RegionLaunch, workers: u64) -> io::Result<CUfunction> {
        let Loaded { kernel, registers, most_dynamic_shared } =
            self.kernels[launch.number as usize];
        if u64::from(launch.shared_bytes) > most_dynamic_shared {
            return Err(io::Error::other(format!(
                "a block has {} bytes of dynamically sized shared memory, and beside the kernel's \
                 shared variables the limit is {most_dynamic_shared}",
                launch.shared_bytes
            )));
        }
        let resident = ((workers + 1) / self.processors).div_ceil(SCHEDULERS);
        let free_registers = self.registers.saturating_sub(resident * REGISTERS as u64 * LANES);
        let free_warps = self.warps.saturating_sub(resident).min(free_registers / registers);
        let (threads, limit) = (launch.grid.threads_per_block(), free_warps * SCHEDULERS * LANES);
        if u64::from(threads) > limit {
            return Err(io::Error::other(format!(
                "a block has {threads} threads, and beside those that the program has spawned the \
                 limit is {limit}"
            )));
        }
        Ok(kernel)
    }
}
