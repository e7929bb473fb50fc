//! NVIDIA GPUs, through the CUDA driver, which is loaded at run time.

#[macro_use]
mod api;
mod arrays;
mod context;
mod driver;
mod module;
mod regions;

use std::{
    env,
    ffi::{CString, c_void},
    ptr,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use cudarc::driver::sys::{
    CU_MEMHOSTALLOC_DEVICEMAP, CUdevice_attribute::*, CUfunction, CUlimit,
    CUmemAllocationGranularity_flags, CUmemAttach_flags, CUmodule, CUstream,
};
use gpu_rt_abi::{KERNELS, handover::CONTEXT_SIZE, region::Region};

pub use self::driver::{CudaVersion, NvidiaGpu, nvidia_gpu, nvidia_gpu_count};
use self::{
    api::Status,
    context::{Context, Resource, WORKER_KERNELS},
};
use super::{
    Capacity, Device, Engine, GRANULE, Kernel, Launch, Pinned, Progress, RegionRoom, Running,
    TextureUnits, WorkerRoom,
};
use crate::{DeviceId, End, Grid, Image, Result};

/// A thread has at most 512 KiB of local memory, of which the driver keeps a little.
const LARGEST_CALL_STACK: u64 = 500 << 10;

pub struct Cuda {
    gpu: NvidiaGpu,
    context: Arc<Context>,
    module: CUmodule,
    kernels: Vec<CUfunction>,
    /// Holds one thing at a time: anything behind a kernel could block a shared queue.
    stream: CUstream,
    /// The texture and surface objects, and what each was made of.
    views: Vec<(arrays::View, u64)>,
}

impl Cuda {
    pub fn load(image: &Image, index: u32) -> Result<Self> {
        if image.has_runtime
            && env::var_os("CUDA_LAUNCH_BLOCKING")
                .is_some_and(|value| value != "0" && !value.is_empty())
        {
            let reason = "CUDA_LAUNCH_BLOCKING is set, so the loader could not answer a running kernel\nhelp: unset it";
            return Err(DeviceId::Nvidia(index).unavailable(reason));
        }
        let gpu = nvidia_gpu(index)?;
        gpu.check(image)?;
        let context = Arc::new(Context::new(gpu.handle)?);
        let _guard = context.enter()?;
        let module = module::load(&context, &gpu, image)?;
        context.own(Resource::Module(module));
        let names = &Kernel::NAMES[..KERNELS.len() + usize::from(image.has_workers)];
        let kernels = names.iter().map(|name| load_kernel(module, name)).collect::<Result<_>>()?;
        let stream = context.new_stream()?;
        Ok(Self { gpu, context, module, kernels, stream, views: Vec::new() })
    }

    fn resident_threads(&self, kernel: CUfunction, threads: u32, shared_bytes: u32) -> Result<u64> {
        let shared = shared_bytes as usize;
        let blocks: i32 =
            get!(cuOccupancyMaxActiveBlocksPerMultiprocessor(kernel, threads as i32, shared))?;
        Ok(self.processors()? * blocks as u64 * u64::from(threads))
    }

    fn most_workers(&self) -> Result<Option<u64>> {
        let Some(&kernel) = self.kernels.get(Kernel::Workers as usize) else { return Ok(None) };
        // A quarter of the device stays free for the program's own kernels and for copies.
        Ok(Some(self.resident_threads(kernel, 1, CONTEXT_SIZE)? / 4 * 3))
    }

    fn processors(&self) -> Result<u64> {
        self.gpu.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
    }
}

fn c_name(name: &str) -> CString {
    CString::new(name).expect("a symbol's name has no NUL")
}

/// Asking for a kernel loads it, which at its first launch would wait for those that are running.
fn load_kernel(module: CUmodule, name: &str) -> Result<CUfunction> {
    let name = c_name(name);
    get!(cuModuleGetFunction(module, name.as_ptr()))
}

impl Device for Cuda {
    fn symbol(&mut self, name: &str) -> Result<u64> {
        let _guard = self.context.enter()?;
        let name = c_name(name);
        get!(cuModuleGetGlobal_v2(ptr::null_mut(), self.module, name.as_ptr()))
    }

    fn capacity(&mut self, grid: Grid, shared_bytes: u32) -> Result<Capacity> {
        let _guard = self.context.enter()?;
        let resident_threads = self.resident_threads(
            self.kernels[Kernel::Start as usize],
            grid.threads_per_block(),
            shared_bytes,
        )?;
        let processors = self.processors()?;
        // A warp that has one lane mostly waits, so it takes all of them to keep the schedulers busy.
        // A pool of this many still leaves some workers for the program's other threads.
        let parallelism = self.most_workers()?.map_or(8 * processors, |most| most - most / 8);
        Ok(Capacity { processors, resident_threads, parallelism, tick_nanoseconds: 1 })
    }

    fn prepare_workers(&mut self) -> Result<WorkerRoom> {
        let _guard = self.context.enter()?;
        self.context.prepare_workers(self.kernels[Kernel::Workers as usize])?;
        Ok(WorkerRoom { workers: self.most_workers()?.unwrap_or(0), kernels: WORKER_KERNELS })
    }

    fn prepare_regions(&mut self, regions: &[Region], kernels: &[&str]) -> Result<RegionRoom> {
        let _guard = self.context.enter()?;
        regions::prepare(self, regions, kernels)
    }

    fn free_memory(&mut self) -> Result<u64> {
        let _guard = self.context.enter()?;
        let mut total = 0;
        get!(cuMemGetInfo_v2(&raw mut total)).map(|free: usize| free as u64)
    }

    fn set_call_stack(&mut self, size: u64) -> Result<u64> {
        let _guard = self.context.enter()?;
        // The driver allocates a stack for every thread that could be resident, whatever the grid.
        let threads = self.processors()?
            * self.gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
        let mut size =
            size.min(LARGEST_CALL_STACK).min(self.free_memory()? / 2 / threads) / 16 * 16;
        let limit =
            || get!(cuCtxGetLimit(CUlimit::CU_LIMIT_STACK_SIZE)).map(|now: usize| now as u64);
        // Another program in this process may be counting on a larger one.
        while limit()? < size {
            match status!(cuCtxSetLimit(CUlimit::CU_LIMIT_STACK_SIZE, size as usize)) {
                // Another process on this GPU has taken memory since it was counted.
                Status::OUT_OF_MEMORY => size = size / 32 * 16,
                status => {
                    status.check("cuCtxSetLimit")?;
                    break;
                }
            }
        }
        // The driver is free to round or clamp the request.
        Ok(limit()?.min(size))
    }

    fn allocate(&mut self, size: u64) -> Result<Option<u64>> {
        let mut address = 0;
        let _guard = self.context.enter()?;
        match status!(cuMemAlloc_v2(&raw mut address, size as usize)) {
            Status::OUT_OF_MEMORY => return Ok(None),
            status => status.check("cuMemAlloc")?,
        }
        self.context.own(Resource::Memory(address));
        Ok(Some(address))
    }

    fn allocate_pinned(&mut self, size: usize) -> Result<Pinned> {
        let _guard = self.context.enter()?;
        let host: *mut c_void = get!(cuMemHostAlloc(size, CU_MEMHOSTALLOC_DEVICEMAP))?;
        self.context.own(Resource::Pinned(host));
        let device = get!(cuMemHostGetDevicePointer_v2(host, 0))?;
        // SAFETY: the driver has just allocated these bytes, aligned to a page, and the context
        // frees them only when it is dropped.
        unsafe {
            host.cast::<u8>().write_bytes(0, size);
            Ok(Pinned::new(host.cast(), device, size, self.engine()))
        }
    }

    fn allocate_managed(&mut self, size: usize) -> Result<Pinned> {
        let _guard = self.context.enter()?;
        // Without this, the host may not touch managed memory while any kernel runs.
        if self.gpu.attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? == 0 {
            return self.allocate_pinned(size);
        }
        let address =
            get!(cuMemAllocManaged(size, CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32))?;
        self.context.own(Resource::Memory(address));
        // SAFETY: as in `allocate_pinned`. Managed memory has the same address on both sides.
        unsafe {
            (address as *mut u8).write_bytes(0, size);
            Ok(Pinned::new(address as *mut u8, address, size, self.engine()))
        }
    }

    fn texture_units(&mut self) -> Option<&mut dyn TextureUnits> {
        Some(self)
    }

    fn fault(&mut self) -> Option<End> {
        // After a fault, every call in the context fails with it.
        let status = self.context.query_stream(self.stream);
        (![Status::SUCCESS, Status::NOT_READY].contains(&status))
            .then(|| End::Fault(status.to_string()))
    }

    fn reserve(&mut self, size: u64) -> Result<Option<u64>> {
        let _guard = self.context.enter()?;
        if !self.gpu.has_virtual_memory()? {
            return Ok(None);
        }
        let (kind, least) = (
            self.context.memory_kind(),
            CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM,
        );
        let granule: usize = get!(cuMemGetAllocationGranularity(&raw const kind, least))?;
        if !GRANULE.is_multiple_of(granule as u64) {
            return Ok(None);
        }
        // The range counts against the process's own address space, which may be limited.
        let Ok(address) = get!(cuMemAddressReserve(size as usize, GRANULE as usize, 0, 0)) else {
            return Ok(None);
        };
        self.context.own(Resource::Range(address, size as usize));
        Ok(Some(address))
    }

    fn engine(&self) -> Arc<dyn Engine> {
        self.context.clone()
    }

    fn launch(&mut self, launch: Launch) -> Result<Box<dyn Running + '_>> {
        self.context.launch(self.kernels[launch.kernel as usize], self.stream, launch)?;
        self.context.is_busy.store(true, Relaxed);
        Ok(Box::new(RunningKernel(self)))
    }
}

struct RunningKernel<'a>(&'a mut Cuda);

impl Running for RunningKernel<'_> {
    fn progress(&mut self) -> Progress {
        let _guard = self.0.context.enter();
        let status = match self.0.context.query_stream(self.0.stream) {
            Status::NOT_READY => return Progress::Running,
            // This returns at once, and prints what a foreign image has given to CUDA's `printf`.
            Status::SUCCESS => status!(cuStreamSynchronize(self.0.stream)),
            failure => failure,
        };
        self.0.context.is_busy.store(false, Relaxed);
        match status {
            Status::SUCCESS => Progress::Finished,
            fault => Progress::Failed(End::Fault(fault.to_string())),
        }
    }
}
