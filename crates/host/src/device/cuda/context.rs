//! A CUDA context: what it owns, and the calls that work while a kernel runs.

use std::{
    ffi::c_void,
    io, ptr,
    sync::{
        OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use cudarc::driver::sys::{
    CUarray, CUcontext, CUdevice, CUfunction, CUmemAccess_flags, CUmemAccessDesc,
    CUmemAllocationProp, CUmemAllocationType, CUmemLocationType, CUmodule, CUstream,
    CUstream_flags,
};
use parking_lot::Mutex;

use super::{api::Status, regions::Regions};
use crate::{
    Grid, Result,
    device::{Direction, Engine, Launch, Pinned, RegionLaunch},
};

/// With the stream of the program's kernels, these stay within the eight hardware queues.
const COPY_STREAMS: usize = 6;

/// How many kernels of workers may run at once. Growing fourfold, they can fill any GPU.
pub const WORKER_KERNELS: usize = 6;

/// Something to give back when the context is dropped.
pub enum Resource {
    Stream(CUstream),
    Module(CUmodule),
    Memory(u64),
    Pinned(*mut c_void),
    Range(u64, usize),
    Backing(u64),
    Mapping(u64, usize),
    Array(CUarray),
    Texture(u64),
    Surface(u64),
}

pub struct Context {
    device: CUdevice,
    raw: CUcontext,
    copy_streams: Vec<CUstream>,
    /// The workers' kernel, and a stream for each launch of it.
    workers: OnceLock<(CUfunction, Vec<CUstream>)>,
    launched_workers: AtomicU64,
    pub regions: OnceLock<Regions>,
    resources: Mutex<Vec<Resource>>,
    /// Set from a launch until its kernel has finished.
    pub is_busy: AtomicBool,
}

// SAFETY: the driver's handles may be used from any thread that has made the context current.
unsafe impl Send for Context {}
// SAFETY: as above; the driver does its own locking.
unsafe impl Sync for Context {}

/// Restores the context that was current before, which an application may be using itself.
#[must_use]
pub struct ContextGuard(Option<CUcontext>);

impl Drop for ContextGuard {
    fn drop(&mut self) {
        if let Some(previous) = self.0 {
            let _ = call!(cuCtxSetCurrent(previous));
        }
    }
}

impl Context {
    pub fn new(device: CUdevice) -> Result<Self> {
        let raw = get!(cuDevicePrimaryCtxRetain(device))?;
        let mut context = Self {
            device,
            raw,
            copy_streams: Vec::new(),
            workers: OnceLock::new(),
            launched_workers: 0.into(),
            regions: OnceLock::new(),
            resources: Mutex::default(),
            is_busy: false.into(),
        };
        context.copy_streams =
            (0..COPY_STREAMS).map(|_| context.new_stream()).collect::<Result<_>>()?;
        Ok(context)
    }

    /// Makes the context current on the calling thread, until the guard is dropped.
    pub fn enter(&self) -> Result<ContextGuard> {
        let previous = get!(cuCtxGetCurrent())?;
        if previous == self.raw {
            return Ok(ContextGuard(None));
        }
        call!(cuCtxSetCurrent(self.raw)).map(|()| ContextGuard(Some(previous)))
    }

    pub fn own(&self, resource: Resource) {
        self.resources.lock().push(resource);
    }

    pub fn new_stream(&self) -> Result<CUstream> {
        let _guard = self.enter()?;
        let stream = get!(cuStreamCreate(CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
        self.own(Resource::Stream(stream));
        Ok(stream)
    }

    /// Creates the workers' streams ahead, since that may block once a kernel runs.
    pub fn prepare_workers(&self, kernel: CUfunction) -> Result<()> {
        let streams = (0..WORKER_KERNELS).map(|_| self.new_stream()).collect::<Result<_>>()?;
        self.workers.get_or_init(|| (kernel, streams));
        Ok(())
    }

    pub fn launch(&self, kernel: CUfunction, stream: CUstream, mut launch: Launch) -> Result<()> {
        // The driver reads as many bytes of each as the parameter has, which are the low ones.
        let mut parameters =
            launch.arguments.each_mut().map(|argument| ptr::from_mut(argument).cast::<c_void>());
        self.launch_with(kernel, stream, launch.grid, launch.shared_bytes, &mut parameters)
    }

    fn launch_with(
        &self,
        kernel: CUfunction,
        stream: CUstream,
        grid: Grid,
        shared: u32,
        parameters: &mut [*mut c_void],
    ) -> Result<()> {
        let ([gx, gy, gz], [bx, by, bz]) = (grid.blocks, grid.threads);
        let (parameters, extra) = (parameters.as_mut_ptr(), ptr::null_mut());
        let _guard = self.enter()?;
        call!(cuLaunchKernel(kernel, gx, gy, gz, bx, by, bz, shared, stream, parameters, extra))
    }

    fn any_is_busy<'a>(&self, streams: impl IntoIterator<Item = &'a CUstream>) -> bool {
        streams.into_iter().any(|&stream| self.query_stream(stream) == Status::NOT_READY)
    }

    /// `cuStreamQuery` in this context.
    pub fn query_stream(&self, stream: CUstream) -> Status {
        let Ok(_guard) = self.enter() else { return Status::INVALID_CONTEXT };
        status!(cuStreamQuery(stream))
    }

    /// Describes plain memory of this GPU to the virtual memory functions.
    pub fn memory_kind(&self) -> CUmemAllocationProp {
        // SAFETY: zero is valid for each field, and is the default that the driver documents.
        let mut kind: CUmemAllocationProp = unsafe { std::mem::zeroed() };
        kind.type_ = CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
        kind.location.type_ = CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
        kind.location.id = self.device;
        kind
    }

    fn transfer(
        &self,
        stream: CUstream,
        direction: Direction,
        host: &mut [u8],
        device: u64,
    ) -> Result<()> {
        let _guard = self.enter()?;
        match direction {
            Direction::ToDevice => {
                call!(cuMemcpyHtoDAsync_v2(device, host.as_ptr().cast(), host.len(), stream))?
            }
            Direction::ToHost => {
                call!(cuMemcpyDtoHAsync_v2(host.as_mut_ptr().cast(), device, host.len(), stream))?
            }
        }
        call!(cuStreamSynchronize(stream))
    }

    fn map(&self, address: u64, size: usize) -> Result<()> {
        let _guard = self.enter()?;
        let kind = self.memory_kind();
        let memory = get!(cuMemCreate(size, &raw const kind, 0))?;
        // Even if it cannot be mapped, freeing it now could wait for the kernel that asked for it.
        self.own(Resource::Backing(memory));
        call!(cuMemMap(address, size, 0, memory, 0))?;
        self.own(Resource::Mapping(address, size));
        let access = CUmemAccessDesc {
            location: kind.location,
            flags: CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
        };
        call!(cuMemSetAccess(address, size, &raw const access, 1))
    }
}

impl Engine for Context {
    fn launch_workers(&self, index: usize, launch: Launch) -> io::Result<()> {
        let (kernel, streams) = self.workers.get().ok_or(io::ErrorKind::InvalidInput)?;
        self.launched_workers.fetch_add(launch.grid.block_count(), Relaxed);
        self.launch(*kernel, streams[index], launch).map_err(io::Error::other)
    }

    fn has_running_workers(&self) -> bool {
        self.any_is_busy(self.workers.get().into_iter().flat_map(|(_, streams)| streams))
    }

    fn launch_region(&self, queue: usize, launch: &RegionLaunch) -> io::Result<()> {
        let regions = self.regions.get().ok_or(io::ErrorKind::InvalidInput)?;
        let kernel = regions.kernel_for(launch, self.launched_workers.load(Relaxed))?;
        // The driver only reads through the pointer.
        let parameter = (&raw const launch.parameter).cast_mut().cast();
        self.launch_with(
            kernel,
            regions.streams[queue],
            launch.grid,
            launch.shared_bytes,
            &mut [parameter],
        )
        .map_err(io::Error::other)
    }

    fn has_finished_region(&self, queue: usize) -> bool {
        let is_idle =
            |regions: &Regions| self.query_stream(regions.streams[queue]) == Status::SUCCESS;
        self.regions.get().is_some_and(is_idle)
    }

    fn copy(
        &self,
        queue: usize,
        direction: Direction,
        host: &mut Pinned,
        device: u64,
        len: usize,
    ) -> io::Result<()> {
        let stream = self.copy_streams[queue % COPY_STREAMS];
        self.transfer(stream, direction, &mut host.bytes()[..len], device).map_err(io::Error::other)
    }

    fn back(&self, address: u64, size: u64) -> bool {
        self.map(address, size as usize).is_ok()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let Ok(guard) = self.enter() else { return };
        // Freeing would wait for a kernel that may never end. The process's exit stops it.
        if self.is_busy.load(Relaxed)
            || self.has_running_workers()
            || self.any_is_busy(self.regions.get().into_iter().flat_map(|regions| &regions.streams))
        {
            return;
        }
        for resource in self.resources.get_mut().drain(..).rev() {
            let _ = match resource {
                Resource::Stream(stream) => call!(cuStreamDestroy_v2(stream)),
                Resource::Module(module) => call!(cuModuleUnload(module)),
                Resource::Memory(address) => call!(cuMemFree_v2(address)),
                Resource::Pinned(address) => call!(cuMemFreeHost(address)),
                Resource::Range(address, size) => call!(cuMemAddressFree(address, size)),
                Resource::Backing(memory) => call!(cuMemRelease(memory)),
                Resource::Mapping(address, size) => call!(cuMemUnmap(address, size)),
                Resource::Array(array) => call!(cuArrayDestroy(array)),
                Resource::Texture(object) => call!(cuTexObjectDestroy(object)),
                Resource::Surface(object) => call!(cuSurfObjectDestroy(object)),
            };
        }
        drop(guard);
        super::api::release_context(self.device);
    }
}
