//! What a program owns on a GPU, and the calls that work while a kernel runs.

use std::{
    ffi::c_void,
    io, ptr,
    sync::OnceLock,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{
    AmdGpu, agent::Pool, api::*, executable::Function, fault, queue::Queue, regions::Regions,
};
use crate::{
    Error, Result,
    device::{Direction, Engine, Launch, Pinned, Progress, RegionLaunch},
};

/// No copy of one buffer takes this long unless the GPU has stopped.
const LONGEST_COPY: Duration = Duration::from_secs(60);

/// How long a copy is waited for between looks for a fault: 10 ms at the runtime's usual 1 GHz.
const WAIT_TICKS: u64 = 10_000_000;

/// Something to give back when the context is dropped.
pub enum Resource {
    /// With the signal that says whether it has a kernel.
    Queue(*mut hsa_queue_t, hsa_signal_t),
    Signal(hsa_signal_t),
    /// With the bytes that it reads.
    Reader(hsa_code_object_reader_t, Vec<u8>),
    Executable(hsa_executable_t),
    Memory(*mut c_void),
    Range(*mut c_void, usize),
    Backing(hsa_amd_vmem_alloc_handle_t),
    Mapping(*mut c_void, usize),
}

pub struct Context {
    pub gpu: AmdGpu,
    host_pool: Pool,
    pub device_pool: Pool,
    /// The signals that no copy is using.
    copy_signals: Mutex<Vec<hsa_signal_t>>,
    pub workers: OnceLock<Function>,
    /// One for each launch, with its number of workers.
    worker_queues: Mutex<Vec<(Queue, u64)>>,
    pub regions: OnceLock<Regions>,
    resources: Mutex<Vec<Resource>>,
}

// SAFETY: the runtime's handles and memory may be used from any thread.
unsafe impl Send for Context {}
// SAFETY: as above; the runtime does its own locking, and each queue is behind a lock.
unsafe impl Sync for Context {}

impl Context {
    pub fn new(gpu: AmdGpu) -> Option<Self> {
        Some(Self {
            host_pool: gpu.host_pool()?,
            device_pool: gpu.device_pool()?,
            gpu,
            copy_signals: Mutex::default(),
            workers: OnceLock::new(),
            worker_queues: Mutex::default(),
            regions: OnceLock::new(),
            resources: Mutex::default(),
        })
    }

    pub fn own(&self, resource: Resource) {
        self.resources.lock().push(resource);
    }

    pub fn new_signal(&self) -> Result<hsa_signal_t> {
        let signal = get!(hsa_signal_create(0, 0, ptr::null()))?;
        self.own(Resource::Signal(signal));
        Ok(signal)
    }

    /// Uninitialized memory, aligned to a page, if the pool has room.
    pub fn allocate(&self, pool: Pool, size: usize) -> Result<Option<*mut c_void>> {
        let mut address = ptr::null_mut();
        match hsa!(hsa_amd_memory_pool_allocate(pool.handle, size, 0, &raw mut address)) {
            // The second is for a size above that of the whole pool.
            HSA_STATUS_ERROR_OUT_OF_RESOURCES | HSA_STATUS_ERROR_INVALID_ALLOCATION => {
                return Ok(None);
            }
            status => check(status, "hsa_amd_memory_pool_allocate")?,
        }
        self.own(Resource::Memory(address));
        Ok(Some(address))
    }

    /// Host memory that the GPU can reach, at the same address.
    pub fn allocate_host(&self, size: usize) -> Result<*mut u8> {
        let no_room = Error::NoMemory { what: "pinned memory", size: size as u64, help: "" };
        let address = self.allocate(self.host_pool, size)?.ok_or(no_room)?;
        call!(hsa_amd_agents_allow_access(1, &raw const self.gpu.agent, ptr::null(), address))?;
        Ok(address.cast())
    }

    fn transfer(&self, direction: Direction, host: &mut [u8], device: u64) -> Result<()> {
        let health = || match fault::reason() {
            Some(reason) => Err(Error::Driver { call: "a copy", reason: reason.into() }),
            None => Ok(()),
        };
        health()?;
        let ends = [
            (host.as_mut_ptr().cast(), self.host_pool.owner),
            (device as *mut c_void, self.gpu.agent),
        ];
        let [(from, sender), (to, receiver)] = match direction {
            Direction::ToDevice => ends,
            Direction::ToHost => [ends[1], ends[0]],
        };
        let free = self.copy_signals.lock().pop();
        let signal = free.map_or_else(|| self.new_signal(), Ok)?;
        hsa!(hsa_signal_store_screlease(signal, 1));
        call!(hsa_amd_memory_async_copy(
            to,
            receiver,
            from,
            sender,
            host.len(),
            0,
            ptr::null(),
            signal
        ))?;
        let (began, below, state) =
            (Instant::now(), HSA_SIGNAL_CONDITION_LT, HSA_WAIT_STATE_BLOCKED);
        loop {
            match hsa!(hsa_signal_wait_scacquire(signal, below, 1, WAIT_TICKS, state)) {
                0 => break,
                ..0 => fault::report("the copy engine reported an error".into()),
                _ if began.elapsed() > LONGEST_COPY => fault::report("a copy never ended".into()),
                _ => {}
            }
            health()?;
        }
        self.copy_signals.lock().push(signal);
        Ok(())
    }

    fn map(&self, address: *mut c_void, size: usize) -> Result<()> {
        let memory =
            get!(hsa_amd_vmem_handle_create(self.device_pool.handle, size, MEMORY_TYPE_PINNED, 0))?;
        self.own(Resource::Backing(memory));
        call!(hsa_amd_vmem_map(address, size, 0, memory, 0))?;
        self.own(Resource::Mapping(address, size));
        let access = hsa_amd_memory_access_desc_t {
            permissions: HSA_ACCESS_PERMISSION_RW,
            agent_handle: self.gpu.agent,
        };
        call!(hsa_amd_vmem_set_access(address, size, &raw const access, 1))
    }

    /// A queue takes milliseconds to make and a GPU has few, so each is made only when it is needed.
    fn start_workers(&self, launch: Launch) -> Result<()> {
        let function = self.workers.get().expect("the workers are prepared");
        let mut queue = Queue::new(self, function.info.kernarg_size)?;
        let arguments = launch.arguments.each_ref().map(bytemuck::bytes_of);
        queue.launch(function, launch.grid, launch.shared_bytes, &arguments)?;
        self.worker_queues.lock().push((queue, launch.grid.block_count()));
        Ok(())
    }
}

impl Engine for Context {
    fn launch_workers(&self, _: usize, launch: Launch) -> io::Result<()> {
        self.start_workers(launch).map_err(io::Error::other)
    }

    fn has_running_workers(&self) -> bool {
        self.worker_queues
            .lock()
            .iter()
            .any(|(queue, _)| matches!(queue.progress(), Progress::Running))
    }

    fn launch_region(&self, queue: usize, launch: &RegionLaunch) -> io::Result<()> {
        let workers = self.worker_queues.lock().iter().map(|(_, workers)| workers).sum();
        self.regions.get().ok_or(io::ErrorKind::InvalidInput)?.launch(self, queue, launch, workers)
    }

    fn has_finished_region(&self, queue: usize) -> bool {
        self.regions.get().is_some_and(|regions| regions.has_finished(queue))
    }

    fn copy(
        &self,
        _: usize,
        direction: Direction,
        host: &mut Pinned,
        device: u64,
        len: usize,
    ) -> io::Result<()> {
        self.transfer(direction, &mut host.bytes()[..len], device).map_err(io::Error::other)
    }

    fn back(&self, address: u64, size: u64) -> bool {
        self.map(address as *mut c_void, size as usize).is_ok()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let resources = std::mem::take(self.resources.get_mut());
        let is_busy = |resource: &Resource| match *resource {
            Resource::Queue(_, running) => hsa!(hsa_signal_load_scacquire(running)) > 0,
            _ => false,
        };
        // Taking memory from a running kernel would make it fault. The process's exit stops it.
        if fault::reason().is_some() || resources.iter().any(is_busy) {
            return std::mem::forget(resources);
        }
        for resource in resources.into_iter().rev() {
            let _ = match resource {
                Resource::Queue(queue, _) => call!(hsa_queue_destroy(queue)),
                Resource::Signal(signal) => call!(hsa_signal_destroy(signal)),
                Resource::Reader(reader, _bytes) => call!(hsa_code_object_reader_destroy(reader)),
                Resource::Executable(executable) => call!(hsa_executable_destroy(executable)),
                Resource::Memory(address) => call!(hsa_amd_memory_pool_free(address)),
                Resource::Range(address, size) => call!(hsa_amd_vmem_address_free(address, size)),
                Resource::Backing(memory) => call!(hsa_amd_vmem_handle_release(memory)),
                Resource::Mapping(address, size) => call!(hsa_amd_vmem_unmap(address, size)),
            };
        }
    }
}
