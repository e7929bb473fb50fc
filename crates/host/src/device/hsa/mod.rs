//! AMD GPUs, through the HSA runtime.

#[macro_use]
pub mod api;
mod agent;
mod context;
mod executable;
mod fault;
mod metadata;
mod queue;
mod regions;

use std::{ptr, sync::Arc};

use gpu_rt_abi::{KERNELS, region::Region};

pub use self::agent::{AmdGpu, amd_gpu};
pub use self::metadata::Metadata;
use self::{
    api::*,
    context::{Context, Resource},
    executable::{Executable, Function},
    queue::Queue,
};
use super::{
    Capacity, Device, Engine, GRANULE, Kernel, Launch, Pinned, Progress, RegionRoom, Running,
    WorkerRoom,
};
use crate::{DeviceId, End, Grid, Image, Result};

/// A wave of 64 lanes has just under 8 MiB of private memory.
const LARGEST_STACK: u32 = (128 << 10) - 16;

/// The addresses that each of a GPU's dies has for the stacks of all kernels of a process.
const STACK_SPACE_PER_DIE: u64 = 4 << 30;

/// Every kernel beside `_begin` and `_end` is compiled for blocks of 1,024 threads. That leaves
/// registers for this many waves on a compute unit, in both wave sizes.
const WAVES_PER_UNIT: u64 = 16;

/// Growing fourfold, this many kernels of workers can fill any GPU.
const WORKER_KERNELS: usize = 6;

pub struct Hsa {
    context: Arc<Context>,
    executable: Executable,
    kernels: Vec<Function>,
    queue: Queue,
    stacks: StackBudget,
}

/// The memory that is left to the runtime, which takes a kernel's call stacks from it at the launch.
/// If it has too little then, it waits for other kernels to end, and resident ones never do.
struct StackBudget {
    total: u64,
    workers: u64,
    regions: u64,
}

impl StackBudget {
    fn new(gpu: &AmdGpu, image: &Image) -> Result<Self> {
        let total = (gpu.info::<u64>(HSA_AMD_AGENT_INFO_MEMORY_AVAIL)? / 4)
            .min(STACK_SPACE_PER_DIE * gpu.count(HSA_AMD_AGENT_INFO_NUM_XCC)?.max(1));
        // In sixteenths. The rest is for the program's own kernel, and for the runtime's rounding.
        let [workers, regions] = match (image.has_workers, image.region_kernels().len()) {
            // The bulk kernel counts as a region.
            (true, 0) => [11, 1],
            (true, _) => [3, 10],
            (false, _) => [0, 14],
        };
        Ok(Self { total, workers: total / 16 * workers, regions: total / 16 * regions })
    }
}

impl Hsa {
    pub fn load(image: &Image, index: u32) -> Result<Self> {
        let gpu = amd_gpu(index)?;
        let unavailable = |reason: &str| DeviceId::Amd(index).unavailable(reason);
        if let Some(reason) = fault::reason() {
            return Err(unavailable(&format!("it has faulted in this process: {reason}")));
        }
        let stacks = StackBudget::new(&gpu, image)?;
        let context = Context::new(gpu)
            .ok_or_else(|| unavailable("the HSA runtime offers no memory for it"))?;
        let names = &Kernel::NAMES[..KERNELS.len() + usize::from(image.has_workers)];
        let executable = Executable::load(&context, image)?;
        let kernels = names.iter().map(|name| executable.function(name)).collect::<Result<_>>()?;
        let queue = Queue::new(&context, executable.kernarg_size())?;
        Ok(Self { context: Arc::new(context), executable, kernels, queue, stacks })
    }

    fn units(&self) -> Result<u64> {
        self.context.gpu.count(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT)
    }

    /// The most waves that the GPU can hold. Registers may allow fewer.
    fn wave_slots(&self) -> Result<u64> {
        Ok(self.units()? * self.context.gpu.count(HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU)?)
    }

    fn most_workers(&self) -> Result<Option<u64>> {
        // A quarter of the device stays free for the program's own kernels.
        let resident = self.units()? * WAVES_PER_UNIT / 4 * 3;
        let function = self.kernels.get(Kernel::Workers as usize);
        Ok(function
            .map(|function| resident.min(self.stacks.workers / function.wave_stack().max(1))))
    }
}

impl Device for Hsa {
    fn symbol(&mut self, name: &str) -> Result<u64> {
        self.executable.address(name, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS)
    }

    fn capacity(&mut self, grid: Grid, _: u32) -> Result<Capacity> {
        let (gpu, start) = (&self.context.gpu, &self.kernels[Kernel::Start as usize]);
        queue::sizes(start, grid)?;
        let (processors, threads) = (self.units()?, grid.threads_per_block());
        let blocks = self.wave_slots()?.div_ceil(threads.div_ceil(start.info.lanes).into());
        let frequency: u64 = gpu.info(HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY)?;
        Ok(Capacity {
            processors,
            resident_threads: blocks * u64::from(threads),
            // A compute unit has up to four SIMDs, each of which runs a wave at a time.
            parallelism: (4 * processors).min(self.most_workers()?.unwrap_or(u64::MAX)).max(1),
            tick_nanoseconds: (1_000_000_000 / frequency.max(1)).max(1),
        })
    }

    fn prepare_workers(&mut self) -> Result<WorkerRoom> {
        let function = &self.kernels[Kernel::Workers as usize];
        self.context.workers.get_or_init(|| function.clone());
        Ok(WorkerRoom { workers: self.most_workers()?.unwrap_or(0), kernels: WORKER_KERNELS })
    }

    fn prepare_regions(&mut self, regions: &[Region], kernels: &[&str]) -> Result<RegionRoom> {
        regions::prepare(self, regions, kernels)
    }

    fn fault(&mut self) -> Option<End> {
        fault::reason().map(|reason| End::Fault(reason.into()))
    }

    fn free_memory(&mut self) -> Result<u64> {
        let free: u64 = self.context.gpu.info(HSA_AMD_AGENT_INFO_MEMORY_AVAIL)?;
        Ok(free.saturating_sub(self.stacks.total))
    }

    fn set_call_stack(&mut self, size: u64) -> Result<u64> {
        let fixed = self.kernels.iter().map(|kernel| kernel.info.fixed_stack).max().unwrap_or(0);
        let size = size.min(LARGEST_STACK.saturating_sub(fixed).into()) as u32 / 16 * 16;
        self.kernels.iter_mut().for_each(|kernel| kernel.call_stack = size);
        Ok(size.into())
    }

    fn allocate(&mut self, size: u64) -> Result<Option<u64>> {
        let address = self.context.allocate(self.context.device_pool, size as usize)?;
        Ok(address.map(|address| address as u64))
    }

    fn allocate_pinned(&mut self, size: usize) -> Result<Pinned> {
        let host = self.context.allocate_host(size)?;
        // SAFETY: the runtime has just allocated these bytes, aligned to a page, and the context
        // frees them only when it is dropped.
        unsafe {
            host.write_bytes(0, size);
            Ok(Pinned::new(host, host as u64, size, self.engine()))
        }
    }

    fn reserve(&mut self, size: u64) -> Result<Option<u64>> {
        let granule: u64 =
            self.context.device_pool.info(HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE)?;
        let can_map =
            info!(hsa_system_get_info(HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED) as bool)?;
        let (mut address, size) = (ptr::null_mut(), size as usize);
        // The range counts against the process's own address space, which may be limited.
        if !can_map
            || !GRANULE.is_multiple_of(granule)
            || call!(hsa_amd_vmem_address_reserve_align(&raw mut address, size, 0, GRANULE, 0))
                .is_err()
        {
            return Ok(None);
        }
        self.context.own(Resource::Range(address, size));
        Ok(Some(address as u64))
    }

    fn engine(&self) -> Arc<dyn Engine> {
        self.context.clone()
    }

    fn launch(&mut self, launch: Launch) -> Result<Box<dyn Running + '_>> {
        let function = &self.kernels[launch.kernel as usize];
        let arguments = launch.arguments.each_ref().map(bytemuck::bytes_of);
        self.queue.launch(function, launch.grid, launch.shared_bytes, &arguments)?;
        Ok(Box::new(&self.queue))
    }
}

impl Running for &Queue {
    fn progress(&mut self) -> Progress {
        Queue::progress(self)
    }
}
