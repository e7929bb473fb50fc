//! What the scheduler runs on the CPU device: the image's native code, a coroutine for each lane.

use std::{convert::Infallible, io, mem::MaybeUninit, sync::atomic::Ordering::Release};

use gpu_rt_abi::{
    cpu::{self, PROCESSOR},
    grid::MAX_SHARED_ALIGN as SHARED_ALIGN,
    region::Parameter,
};
use libloading::Library;

use super::{
    super::{
        protocol::Status,
        scheduler::{Backend, ThreadPosition},
    },
    describe, fault,
    lane::Lane,
    stack::Stack,
};

pub enum Role {
    Program,
    Workers,
    Region { queue: usize, _parameter: Box<Parameter> },
}

pub struct Kernel {
    pub entry: u64,
    pub role: Role,
    pub arguments: [u64; 4],
    pub static_shared: usize,
    pub shared_bytes: usize,
    pub stack_size: u64,
}

/// The state of one host thread. It is not `Send`.
pub struct Processor {
    state: *mut cpu::Processor,
    free_stacks: Vec<Stack>,
}

impl Processor {
    /// The owning thread's instance of the image's thread-local.
    pub fn state(&self) -> *mut cpu::Processor {
        self.state
    }
}

pub struct BlockMemory {
    /// The address of the dynamic shared memory. The shared variables lie below it.
    dynamic_start: u64,
    _storage: Vec<u128>,
}

pub struct NativeBackend {
    pub library: Library,
    pub status: &'static Status,
}

impl NativeBackend {
    /// The address of a symbol of the image's; for a thread-local, the calling thread's.
    pub fn symbol(&self, name: &[u8]) -> io::Result<u64> {
        // SAFETY: only the address is taken here.
        unsafe { self.library.get::<*const ()>(name) }
            .map(|address| *address as u64)
            .map_err(describe)
    }
}

impl Backend for NativeBackend {
    type Kernel = Kernel;
    type Processor = Processor;
    type BlockMemory = BlockMemory;
    type Lane = Lane;

    fn create_processor(&self) -> Processor {
        fault::prepare_thread();
        let state = match self.symbol(PROCESSOR.as_bytes()) {
            Ok(address) => address as *mut cpu::Processor,
            // A foreign image has no processor, and so never asks for anything.
            Err(_) => Box::leak(Box::new(MaybeUninit::uninit())).as_mut_ptr(),
        };
        Processor { state, free_stacks: Vec::new() }
    }

    fn create_block(&self, _: &mut Processor, kernel: &Kernel) -> BlockMemory {
        // Shared memory starts out as rubbish, as on a GPU.
        let size = kernel.static_shared + kernel.shared_bytes + SHARED_ALIGN;
        let mut storage = vec![u128::MAX / 3; size.div_ceil(16)];
        let start = (storage.as_mut_ptr() as usize).next_multiple_of(SHARED_ALIGN);
        BlockMemory { dynamic_start: (start + kernel.static_shared) as u64, _storage: storage }
    }

    fn create_lane(
        &self,
        processor: &mut Processor,
        kernel: &Kernel,
        memory: &BlockMemory,
        position: ThreadPosition,
    ) -> Lane {
        let registers = cpu::Lane {
            thread_id: position.thread_id,
            block_id: position.block_id,
            block_size: position.block_size,
            grid_size: position.grid_size,
            lane_id: position.lane_id,
            lane_count: position.lane_count,
            processor_id: position.processor_id,
            block_memory: memory.dynamic_start,
            ..cpu::Lane::default()
        };
        let stack = processor.free_stacks.pop().unwrap_or_else(|| Stack::new(kernel.stack_size));
        Lane::new(kernel, registers, stack)
    }

    fn release_block(
        &self,
        processor: &mut Processor,
        _: BlockMemory,
        lanes: impl Iterator<Item = Lane>,
    ) {
        processor.free_stacks.extend(lanes.map(|lane| lane.stack));
    }

    fn finish_kernel(&self, kernel: &Kernel) {
        match kernel.role {
            Role::Program => _ = self.status.finished.fetch_add(1, Release),
            Role::Workers => _ = self.status.worker_kernels.fetch_sub(1, Release),
            Role::Region { queue, .. } => self.status.regions[queue].store(0, Release),
        }
    }

    fn report_fault(&self, fault: Infallible) {
        match fault {}
    }
}
