//! What the loader needs from a device.
//!
//! Many calls of a GPU's driver block until the running kernel ends, and a kernel that waits for
//! the host would then never end. Those calls are methods of [`Device`], which a [`Running`] kernel
//! borrows. The calls that are safe at any time are those of [`Engine`].

mod arrays;
pub mod cpu;
pub mod cuda;
pub mod hsa;
mod pinned;

use std::{fmt, io, sync::Arc};

use gpu_rt_abi::{
    KERNELS, WORKERS, bulk,
    region::{Parameter, Region},
};

pub use self::{
    arrays::{ArrayShape, TextureUnits},
    pinned::Pinned,
};
use crate::{CpuModel, End, Error, Grid, Image, ImageKind, Result};

/// The unit in which a reserved range is backed with memory, and the alignment of such a range.
pub const GRANULE: u64 = 2 << 20;

/// A device of this machine's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceId {
    /// The CPU device, which is always there.
    Cpu,
    /// An NVIDIA GPU, by its number among those that the driver shows.
    Nvidia(u32),
    /// An AMD GPU, by its number among those that the HSA runtime shows.
    Amd(u32),
}

impl DeviceId {
    /// The kind of image that the device runs.
    pub fn runs(self) -> ImageKind {
        match self {
            Self::Cpu => ImageKind::Cpu,
            Self::Nvidia(_) => ImageKind::Nvidia,
            Self::Amd(_) => ImageKind::Amd,
        }
    }

    /// Fails, with the reason, if the device cannot be used.
    pub fn check(self) -> Result<()> {
        match self {
            Self::Cpu => Ok(()),
            Self::Nvidia(index) => cuda::nvidia_gpu(index).map(drop),
            Self::Amd(index) => hsa::amd_gpu(index).map(drop),
        }
    }

    pub(crate) fn unavailable(self, reason: impl Into<String>) -> Error {
        Error::NoDevice { device: self.to_string(), reason: reason.into() }
    }

    pub(crate) fn load(self, image: &Image, model: CpuModel) -> Result<Box<dyn Device>> {
        self.check()?;
        match (self, image.kind()) {
            (Self::Cpu, ImageKind::Cpu) => Ok(Box::new(cpu::Cpu::load(image, model)?)),
            (Self::Nvidia(index), ImageKind::Nvidia) => {
                Ok(Box::new(cuda::Cuda::load(image, index)?))
            }
            (Self::Amd(index), ImageKind::Amd) => Ok(Box::new(hsa::Hsa::load(image, index)?)),
            (_, kind) => {
                let kind = match kind {
                    ImageKind::Cpu => "the CPU device",
                    ImageKind::Nvidia => "NVIDIA GPUs",
                    ImageKind::Amd => "AMD GPUs",
                };
                Err(image.problem(format!(
                    "is for {kind}, so it cannot run on `{self}`\nhelp: `cargo gpu-rt build --device {self}` makes one that can"
                )))
            }
        }
    }
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Nvidia(index) => write!(f, "nvidia:{index}"),
            Self::Amd(index) => write!(f, "amd:{index}"),
        }
    }
}

/// A kernel, by its index in [`Kernel::NAMES`].
#[derive(Clone, Copy)]
pub enum Kernel {
    Begin,
    Start,
    End,
    Workers,
}

impl Kernel {
    pub const NAMES: [&str; 4] = [KERNELS[0], KERNELS[1], KERNELS[2], WORKERS];
}

pub struct Launch {
    pub kernel: Kernel,
    pub grid: Grid,
    pub shared_bytes: u32,
    /// The kernel's parameters. It ignores those that it does not have.
    pub arguments: [u64; 4],
}

/// The most regions that run at once. Each takes the whole device, so more than one only keeps a
/// region that waits for the host from holding up other threads' regions.
pub const REGION_QUEUES: usize = 4;

pub struct RegionLaunch {
    /// Below the number of regions that were prepared.
    pub number: u32,
    pub grid: Grid,
    /// The dynamically sized shared memory.
    pub shared_bytes: u32,
    /// The kernel's one parameter, which it takes by value.
    pub parameter: Parameter,
}

/// What a device has for regions.
#[derive(Clone, Copy, Default)]
pub struct RegionRoom {
    /// How many can run at once: from 1 to [`REGION_QUEUES`].
    pub queues: usize,
    /// The most threads that can be resident at once, of those that need the runtime.
    pub resident_threads: u64,
    /// As in [`RegionConfig`](gpu_rt_abi::region::RegionConfig).
    pub ample_blocks: u64,
    pub most_blocks: u64,
    pub call_stack_cut: u64,
    /// Whether the lanes of a warp share one program counter.
    pub is_lockstep: bool,
    /// As in [`BulkConfig`](gpu_rt_abi::bulk::BulkConfig).
    pub least_move: u64,
}

impl RegionRoom {
    /// The room of a GPU with this many processors.
    pub fn of_gpu(processors: u64, resident_threads: u64, is_lockstep: bool) -> Self {
        Self {
            queues: REGION_QUEUES,
            resident_threads,
            // A processor holds up to 8 at once, and one fewer if it has the waiting caller.
            ample_blocks: 30 * processors,
            // An AMD grid has fewer than 2³² threads along an axis.
            most_blocks: 1 << 23,
            call_stack_cut: 0,
            is_lockstep,
            least_move: bulk::LEAST_MOVE,
        }
    }
}

/// What a device can hold of `_start` at once.
pub struct Capacity {
    pub processors: u64,
    pub resident_threads: u64,
    /// How many threads of `std` are worth running at once.
    pub parallelism: u64,
    pub tick_nanoseconds: u64,
}

/// What can run beside the program's own kernel.
#[derive(Clone, Copy, Default)]
pub struct WorkerRoom {
    pub workers: u64,
    pub kernels: usize,
}

/// A device with an image loaded, on which no kernel is running.
pub trait Device {
    /// The address of an exported variable.
    fn symbol(&mut self, name: &str) -> Result<u64>;

    fn capacity(&mut self, grid: Grid, shared_bytes: u32) -> Result<Capacity>;

    /// Gets ready for [`Engine::launch_workers`].
    fn prepare_workers(&mut self) -> Result<WorkerRoom>;

    /// Gets ready for [`Engine::launch_region`], and loads the kernel of each.
    fn prepare_regions(&mut self, regions: &[Region], kernels: &[&str]) -> Result<RegionRoom>;

    /// The bytes of device memory that are not in use.
    fn free_memory(&mut self) -> Result<u64>;

    /// Gives each thread a hardware stack of `size` bytes, or as near as possible; returns its size.
    fn set_call_stack(&mut self, size: u64) -> Result<u64>;

    /// Uninitialized device memory, aligned to 256 bytes, if there is room.
    fn allocate(&mut self, size: u64) -> Result<Option<u64>>;

    /// Zeroed host memory that the device can reach.
    fn allocate_pinned(&mut self, size: usize) -> Result<Pinned>;

    /// Memory that both sides use for long, and that lies wherever serves them best.
    fn allocate_managed(&mut self, size: usize) -> Result<Pinned> {
        self.allocate_pinned(size)
    }

    /// Without them, the program samples ordinary memory.
    fn texture_units(&mut self) -> Option<&mut dyn TextureUnits> {
        None
    }

    /// What has stopped the device, if anything has. It does not wait.
    fn fault(&mut self) -> Option<End>;

    /// How many times longer than a GPU the device may need to get around to a thread.
    fn slowness(&self) -> u32 {
        1
    }

    /// A range of addresses for [`Engine::back`], if the device can map memory during a kernel.
    fn reserve(&mut self, size: u64) -> Result<Option<u64>>;

    fn engine(&self) -> Arc<dyn Engine>;

    fn launch(&mut self, launch: Launch) -> Result<Box<dyn Running + '_>>;
}

pub enum Progress {
    Running,
    Finished,
    Failed(End),
}

/// A kernel that has been launched. If it is dropped unfinished, its device is of no further use.
pub trait Running {
    /// Does not wait.
    fn progress(&mut self) -> Progress;
}

#[derive(Clone, Copy)]
pub enum Direction {
    ToDevice,
    ToHost,
}

/// What any thread may ask of a device at any time. It owns the device's memory.
pub trait Engine: Send + Sync {
    /// Copies `len` bytes between the start of `host` and `device`, and waits until that is done.
    /// Copies with different `queue` numbers may overlap.
    fn copy(
        &self,
        queue: usize,
        direction: Direction,
        host: &mut Pinned,
        device: u64,
        len: usize,
    ) -> io::Result<()>;

    /// Puts memory behind whole [`GRANULE`]s of a reserved range, and says whether there was any.
    fn back(&self, address: u64, size: u64) -> bool;

    /// Launches kernel number `index` of workers beside what is running.
    fn launch_workers(&self, index: usize, launch: Launch) -> io::Result<()>;

    fn has_running_workers(&self) -> bool;

    /// Launches a region beside what is running, on a queue whose last one has finished. The
    /// program is told the error, so one for a grid that does not fit names the limit.
    fn launch_region(&self, queue: usize, launch: &RegionLaunch) -> io::Result<()>;

    /// Whether the queue's last region has finished, so that all threads see what it wrote. It does
    /// not wait. A region that faults never finishes, and the program's own kernel or
    /// [`Device::fault`] reports that.
    fn has_finished_region(&self, queue: usize) -> bool;
}
