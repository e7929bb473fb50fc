//! The CPU device: the loader's side of the simulator, which runs in a child process.
//!
//! As with a GPU, the loader reaches the program's memory only by copies, and a fault ends the
//! program while its committed output stays readable.

mod model;
mod protocol;
pub mod scheduler;
mod simulator;

use std::{
    fs::File,
    io,
    os::{fd::OwnedFd, unix::net::UnixStream},
    process::{self, Child},
    sync::{
        Arc, OnceLock,
        atomic::Ordering::{Acquire, Release},
    },
    thread,
};

use gpu_rt_abi::{MAX_BLOCK_THREADS, region::Region};
use memmap2::MmapRaw;
use parking_lot::Mutex;

pub use self::model::{CpuModel, Schedule};
use self::protocol::{Command, FAILED, SHARED_SIZE, Status, op};
use super::{
    Capacity, Device, Direction, Engine, Launch, Pinned, Progress, REGION_QUEUES, RegionLaunch,
    RegionRoom, Running, WorkerRoom,
};
use crate::{End, Error, Grid, Image, Result};

/// Each resident thread takes two of the 65,530 mappings that Linux allows a process.
const MOST_RESIDENT_THREADS: u64 = 30_000;

fn resident_threads(resident_blocks: u64, grid: Grid) -> Result<u64> {
    let threads = resident_blocks.min(grid.block_count()) * u64::from(grid.threads_per_block());
    if threads > MOST_RESIDENT_THREADS {
        return Err(Error::BadConfig(format!(
            "the CPU device holds at most {MOST_RESIDENT_THREADS} threads at once, and this would be \
             {threads}\nhelp: lower `--cpu-resident-blocks`"
        )));
    }
    Ok(threads)
}

struct Connection {
    socket: Mutex<UnixStream>,
    shared: MmapRaw,
    /// How many kernels can run at once.
    kernels: usize,
    resident_blocks: u64,
    /// The address of each region's kernel.
    regions: OnceLock<Vec<u64>>,
}

impl Connection {
    fn ask(&self, command: Command) -> io::Result<Option<u64>> {
        self.ask_with(command, ())
    }

    /// Launches a kernel. It may fault before the answer comes, and then never finishes.
    fn start(&self, command: Command, more: impl bytemuck::Pod) {
        let _ = self.ask_with(command, more);
    }

    fn ask_with(&self, command: Command, more: impl bytemuck::Pod) -> io::Result<Option<u64>> {
        let socket = self.socket.lock();
        protocol::send(&socket, command)?;
        protocol::send(&socket, more)?;
        protocol::receive(&socket).map(|answer| (answer != FAILED).then_some(answer))
    }
}

impl From<Launch> for Command {
    fn from(launch: Launch) -> Self {
        let head = [launch.kernel as u64, launch.shared_bytes.into()];
        Self {
            grid: launch.grid,
            ..Self::new(op::LAUNCH, &[&head[..], &launch.arguments].concat())
        }
    }
}

impl Engine for Connection {
    fn launch_workers(&self, index: usize, launch: Launch) -> io::Result<()> {
        // On a GPU, this one would wait for good behind those that are running.
        if index + 1 >= self.kernels {
            return Err(io::Error::other("more kernels than can run at once"));
        }
        self.start(launch.into(), ());
        Ok(())
    }

    fn has_running_workers(&self) -> bool {
        Status::of(&self.shared).worker_kernels.load(Acquire) != 0
    }

    fn launch_region(&self, queue: usize, launch: &RegionLaunch) -> io::Result<()> {
        resident_threads(self.resident_blocks, launch.grid).map_err(io::Error::other)?;
        let kernel = self.regions.get().ok_or(io::ErrorKind::InvalidInput)?[launch.number as usize];
        let operands = [kernel, launch.shared_bytes.into(), queue as u64];
        let command = Command { grid: launch.grid, ..Command::new(op::REGION, &operands) };
        Status::of(&self.shared).regions[queue].store(1, Release);
        self.start(command, launch.parameter);
        Ok(())
    }

    fn has_finished_region(&self, queue: usize) -> bool {
        Status::of(&self.shared).regions[queue].load(Acquire) == 0
    }

    fn copy(
        &self,
        _: usize,
        direction: Direction,
        host: &mut Pinned,
        device: u64,
        len: usize,
    ) -> io::Result<()> {
        let operands = match direction {
            Direction::ToDevice => [device, host.device_address(), len as u64],
            Direction::ToHost => [host.device_address(), device, len as u64],
        };
        self.ask(Command::new(op::COPY, &operands)).map(drop)
    }

    fn back(&self, address: u64, size: u64) -> bool {
        matches!(self.ask(Command::new(op::BACK, &[address, size])), Ok(Some(_)))
    }
}

pub struct Cpu {
    connection: Arc<Connection>,
    child: Child,
    model: CpuModel,
    /// The simulator's address of the shared file, and how much of the file is given out.
    shared_address: u64,
    shared_used: u64,
    launches: u64,
}

impl Cpu {
    pub fn load(image: &Image, model: CpuModel) -> Result<Self> {
        // A foreign image prints by itself. Any other writes through the loader, and a reader must see
        // the end of the file when it closes its stdout.
        let stdout =
            if image.has_runtime { process::Stdio::null() } else { process::Stdio::inherit() };
        let mut cpu =
            Self::spawn(model, stdout).map_err(Error::io("cannot start the CPU device"))?;
        let [offset, len] = cpu.share(&image.bytes)?;
        let lanes = if model.wide_warps { 64 } else { 32 };
        let operands = [
            offset,
            len,
            model.schedule as u64,
            model.seed,
            lanes,
            model.resident_blocks.get().into(),
        ];
        let loaded = cpu.connection.ask(Command::new(op::LOAD, &operands)).ok().flatten();
        cpu.shared_address =
            loaded.ok_or_else(|| image.problem(format!("cannot be loaded: {}", cpu.reason())))?;
        Ok(cpu)
    }

    fn spawn(model: CpuModel, stdout: process::Stdio) -> io::Result<Self> {
        let file =
            File::from(rustix::fs::memfd_create("gpu-rt-pinned", rustix::fs::MemfdFlags::CLOEXEC)?);
        file.set_len(SHARED_SIZE)?;
        let shared = MmapRaw::map_raw(&file)?;
        let (socket, other_end) = UnixStream::pair()?;
        // This same program, which `simulator` takes over before its `main`.
        let child = process::Command::new("/proc/self/exe")
            .env(protocol::ROLE, "1")
            .stdin(OwnedFd::from(other_end))
            .stdout(stdout)
            .spawn()?;
        protocol::send_file(&socket, &file)?;
        let connection = Arc::new(Connection {
            socket: Mutex::new(socket),
            shared,
            kernels: model.kernels.get().into(),
            resident_blocks: model.resident_blocks.get().into(),
            regions: OnceLock::new(),
        });
        let shared_used = size_of::<Status>() as u64;
        Ok(Self { connection, child, model, shared_address: 0, shared_used, launches: 0 })
    }

    /// Copies `bytes` into the shared file, and returns their offset and length.
    fn share(&mut self, bytes: &[u8]) -> Result<[u64; 2]> {
        let mut pinned = self.allocate_pinned(bytes.len())?;
        pinned.bytes().copy_from_slice(bytes);
        Ok([pinned.device_address() - self.shared_address, bytes.len() as u64])
    }

    fn ask(&self, command: Command) -> Result<Option<u64>> {
        self.connection.ask(command).map_err(|_| self.failure())
    }

    fn status(&self) -> &Status {
        Status::of(&self.connection.shared)
    }

    fn reason(&self) -> String {
        self.status().reason().unwrap_or_else(|| "its process was killed".into())
    }

    fn failure(&self) -> Error {
        Error::Driver { call: "the CPU device", reason: self.reason() }
    }
}

impl Device for Cpu {
    fn symbol(&mut self, name: &str) -> Result<u64> {
        let text = self.share(name.as_bytes())?;
        self.ask(Command::new(op::SYMBOL, &text))?.ok_or_else(|| self.failure())
    }

    fn capacity(&mut self, grid: Grid, _: u32) -> Result<Capacity> {
        let processors = self.connection.resident_blocks;
        let resident_threads = resident_threads(processors, grid)?;
        let parallelism = thread::available_parallelism().map_or(1, usize::from) as u64;
        Ok(Capacity { processors, resident_threads, parallelism, tick_nanoseconds: 1 })
    }

    fn prepare_workers(&mut self) -> Result<WorkerRoom> {
        let kernels = usize::from(self.model.kernels.get()) - 1;
        let workers = if kernels == 0 { 0 } else { self.model.workers.into() };
        Ok(WorkerRoom { workers: workers.min(MOST_RESIDENT_THREADS / 2), kernels })
    }

    fn prepare_regions(&mut self, _: &[Region], kernels: &[&str]) -> Result<RegionRoom> {
        let kernels = kernels.iter().map(|name| self.symbol(name)).collect::<Result<_>>()?;
        self.connection.regions.get_or_init(|| kernels);
        let blocks = self.connection.resident_blocks;
        Ok(RegionRoom {
            queues: (self.connection.kernels - 1).clamp(1, REGION_QUEUES),
            resident_threads: (blocks * u64::from(MAX_BLOCK_THREADS)).min(MOST_RESIDENT_THREADS),
            // A thread is dear to start here, and some blocks should still have to wait for a place.
            ample_blocks: 2 * blocks,
            most_blocks: 2 * blocks,
            call_stack_cut: 0,
            is_lockstep: self.model.schedule == Schedule::Lockstep,
            // A lane is as fast as the kernel here, which is used only so that it is tested.
            least_move: 1 << 20,
        })
    }

    fn free_memory(&mut self) -> Result<u64> {
        let system = rustix::system::sysinfo();
        Ok(system.totalram * u64::from(system.mem_unit))
    }

    fn set_call_stack(&mut self, size: u64) -> Result<u64> {
        let size = size.min(simulator::LARGEST_CALL_STACK);
        self.ask(Command::new(op::SET_STACK, &[size])).map(|_| size)
    }

    fn allocate(&mut self, size: u64) -> Result<Option<u64>> {
        if size > self.free_memory()? {
            return Ok(None);
        }
        let range = self.ask(Command::new(op::RESERVE, &[size]))?;
        Ok(range.filter(|&address| self.connection.back(address, size)))
    }

    fn allocate_pinned(&mut self, size: usize) -> Result<Pinned> {
        let offset = self.shared_used.next_multiple_of(4096);
        if offset + size as u64 > SHARED_SIZE {
            return Err(Error::NoMemory { what: "pinned memory", size: size as u64, help: "" });
        }
        self.shared_used = offset + size as u64;
        let host = self.connection.shared.as_mut_ptr().wrapping_add(offset as usize);
        // SAFETY: this part of the mapping is zeroed, aligned and given out once, and the
        // connection owns the mapping.
        Ok(unsafe { Pinned::new(host, self.shared_address + offset, size, self.engine()) })
    }

    fn fault(&mut self) -> Option<End> {
        if matches!(self.child.try_wait(), Ok(None)) {
            None
        } else if self.status().overflowed.load(Acquire) != 0 {
            Some(End::CallStackOverflow)
        } else {
            Some(End::Fault(self.reason()))
        }
    }

    fn slowness(&self) -> u32 {
        // The operating system may leave the simulator waiting on a busy machine.
        25
    }

    fn reserve(&mut self, size: u64) -> Result<Option<u64>> {
        if self.model.fixed_heap { Ok(None) } else { self.ask(Command::new(op::RESERVE, &[size])) }
    }

    fn engine(&self) -> Arc<dyn Engine> {
        self.connection.clone()
    }

    fn launch(&mut self, launch: Launch) -> Result<Box<dyn Running + '_>> {
        self.connection.start(launch.into(), ());
        self.launches += 1;
        Ok(Box::new(RunningKernel(self)))
    }
}

struct RunningKernel<'a>(&'a mut Cpu);

impl Running for RunningKernel<'_> {
    fn progress(&mut self) -> Progress {
        let cpu = &mut *self.0;
        if cpu.status().finished.load(Acquire) == cpu.launches {
            Progress::Finished
        } else {
            cpu.fault().map_or(Progress::Running, Progress::Failed)
        }
    }
}

impl Drop for RunningKernel<'_> {
    fn drop(&mut self) {
        if matches!(self.progress(), Progress::Running) {
            let _ = self.0.child.kill();
        }
    }
}

impl Drop for Cpu {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
