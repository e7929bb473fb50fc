//! A GPU: launches kernels on the CPU device's scheduler, and keeps the first fault.

use std::sync::{
    Arc, OnceLock,
    atomic::{
        AtomicBool, AtomicU64,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use anyhow::{Result, ensure};
use gpu_rt_abi::grid::MAX_SHARED_BYTES;
use gpu_rt_host::{
    Grid, Schedule,
    device::cpu::scheduler::{Backend, Launch, Machine, Settings, ThreadPosition},
};

use super::{
    address::{Segment, get_window},
    fault::Fault,
    global_memory::GlobalMemory,
    image::{Image, ImageTable},
    thread::Thread,
};
use crate::{Kernel, syntax::declaration::Prototype};

pub const WARP_SIZE: u32 = 32;

/// The limit on a thread's local memory.
const MAX_STACK_BYTES: u64 = 512 << 10;

/// The properties of a GPU.
#[derive(Clone, Copy)]
pub struct GpuConfig {
    /// The number of SMs, which bounds `%smid`.
    pub multiprocessor_count: u32,
    /// The number of blocks that can be resident on each SM.
    pub blocks_per_multiprocessor: u32,
    /// With a seed, lanes split and overtake each other at random, and blocks start out of order.
    pub random_seed: Option<u64>,
}

/// The parameters of a launch, as in `cuLaunchKernel`.
#[derive(Clone, Copy)]
pub struct LaunchConfig {
    /// The numbers of blocks and of threads.
    pub grid: Grid,
    /// The bytes of dynamic shared memory of each block.
    pub dynamic_shared_bytes: u32,
    /// The bytes of stack of each thread.
    pub stack_limit: u64,
    /// Whether the blocks count against the limit on resident blocks.
    pub occupies_slots: bool,
}

/// Tells whether a launch has finished. One that has faulted never does.
#[derive(Clone, Default)]
pub struct Completion(Arc<AtomicBool>);

impl Completion {
    /// If it returns true, the caller sees all that the kernel has written.
    pub fn is_finished(&self) -> bool {
        self.0.load(Acquire)
    }
}

/// What all threads of a launch share.
pub struct KernelLaunch {
    pub kernel: Kernel,
    /// The `.param` state space. Each parameter starts at its [offset](get_parameter_offsets).
    parameters: Vec<u64>,
    pub constants: Segment,
    pub images: Arc<ImageTable>,
    pub dynamic_shared_bytes: u32,
    pub stack_limit: u64,
    pub multiprocessor_count: u32,
    completion: Completion,
}

impl KernelLaunch {
    pub fn parameter_segment(&self) -> Segment {
        Segment {
            host_address: self.parameters.as_ptr() as u64,
            size: 8 * self.parameters.len() as u64,
        }
    }
}

/// Returns the offset of each parameter of a kernel in the `.param` state space.
pub fn get_parameter_offsets(prototype: &Prototype) -> impl Iterator<Item = u64> {
    prototype.parameters.iter().scan(0, |end: &mut u64, layout| {
        let offset = end.next_multiple_of(layout.alignment);
        *end = offset + layout.size;
        Some(offset)
    })
}

/// The state of one host thread. It reuses the storage of finished blocks.
#[derive(Default)]
pub struct Processor {
    // A thread moves between this pool and its warp, and is large.
    #[expect(clippy::vec_box)]
    free_threads: Vec<Box<Thread>>,
    free_shared_memory: Vec<Vec<u64>>,
    pub instruction_count: u64,
}

struct BlockMemory {
    storage: Vec<u64>,
    shared: Segment,
    window: u64,
}

struct Interpreter {
    memory: Arc<GlobalMemory>,
    fault: OnceLock<Fault>,
    block_count: AtomicU64,
    thread_count: AtomicU64,
    instruction_count: AtomicU64,
}

impl Backend for Interpreter {
    type Kernel = KernelLaunch;
    type Processor = Processor;
    type BlockMemory = BlockMemory;
    type Lane = Box<Thread>;

    fn create_processor(&self) -> Processor {
        Processor::default()
    }

    fn create_block(&self, processor: &mut Processor, launch: &KernelLaunch) -> BlockMemory {
        let size =
            launch.kernel.module.dynamic_shared_offset + u64::from(launch.dynamic_shared_bytes);
        // Shared memory starts with a pattern or with an earlier block's data, as on a GPU.
        let mut storage = processor.free_shared_memory.pop().unwrap_or_default();
        storage.resize(storage.len().max(size.div_ceil(8) as usize), u64::MAX / 3);
        let shared = Segment { host_address: storage.as_mut_ptr() as u64, size };
        BlockMemory { storage, shared, window: get_window(self.block_count.fetch_add(1, Relaxed)) }
    }

    fn create_lane(
        &self,
        processor: &mut Processor,
        launch: &KernelLaunch,
        memory: &BlockMemory,
        position: ThreadPosition,
    ) -> Box<Thread> {
        let mut thread = processor.free_threads.pop().unwrap_or_else(|| {
            let window = get_window(self.thread_count.fetch_add(1, Relaxed));
            Box::new(Thread::new(self.memory.page_table(), window))
        });
        thread.reset(launch, position);
        (thread.shared, thread.block_window) = (memory.shared, memory.window);
        thread
    }

    fn release_block(
        &self,
        processor: &mut Processor,
        memory: BlockMemory,
        lanes: impl Iterator<Item = Box<Thread>>,
    ) {
        processor.free_threads.extend(lanes);
        processor.free_shared_memory.push(memory.storage);
        self.instruction_count.fetch_add(std::mem::take(&mut processor.instruction_count), Relaxed);
    }

    fn finish_kernel(&self, launch: &KernelLaunch) {
        launch.completion.0.store(true, Release);
    }

    fn report_fault(&self, fault: Fault) {
        self.fault.get_or_init(|| fault);
    }
}

/// A simulated GPU. Dropping it abandons the kernels that are still running.
pub struct Gpu {
    machine: Arc<Machine<Interpreter>>,
    images: Arc<ImageTable>,
    multiprocessor_count: u32,
}

impl Gpu {
    /// Starts a host thread for each core.
    pub fn start(config: GpuConfig) -> Result<Self> {
        let interpreter = Interpreter {
            memory: GlobalMemory::new()?,
            fault: OnceLock::new(),
            block_count: AtomicU64::new(0),
            thread_count: AtomicU64::new(0),
            instruction_count: AtomicU64::new(0),
        };
        let settings = Settings {
            schedule: config.random_seed.map_or(Schedule::Converged, |_| Schedule::Random),
            seed: config.random_seed.unwrap_or(0),
            lane_count: WARP_SIZE,
            resident_blocks: config.multiprocessor_count * config.blocks_per_multiprocessor,
        };
        Ok(Self {
            machine: Machine::start(interpreter, settings)?,
            images: Arc::default(),
            multiprocessor_count: config.multiprocessor_count,
        })
    }

    /// The global state space.
    pub fn memory(&self) -> &Arc<GlobalMemory> {
        &self.machine.backend.memory
    }

    /// The fault that has stopped the GPU, if there is one.
    pub fn fault(&self) -> Option<&Fault> {
        self.machine.backend.fault.get()
    }

    /// Stops the GPU with a fault that does not come from a kernel, such as that of a copy.
    pub fn raise_fault(&self, fault: Fault) {
        self.machine.stop();
        self.machine.backend.report_fault(fault);
    }

    /// The number of decoded instructions executed until a block last finished. A few PTX
    /// instructions, such as guarded ones and warp operations, decode to two.
    pub fn instruction_count(&self) -> u64 {
        self.machine.backend.instruction_count.load(Relaxed)
    }

    /// Creates a texture or surface object, and returns its handle.
    pub fn create_image(&self, image: Image) -> u64 {
        self.images.insert(image)
    }

    /// Destroys the object with `handle`, and returns it if there was one.
    pub fn destroy_image(&self, handle: u64) -> Option<Image> {
        self.images.remove(handle)
    }

    /// Starts `kernel` beside those that are running. `arguments` has the bytes of each parameter.
    pub fn launch(
        &self,
        kernel: &Kernel,
        config: LaunchConfig,
        arguments: &[&[u8]],
    ) -> Result<Completion> {
        let LaunchConfig { grid, dynamic_shared_bytes, stack_limit, occupies_slots } = config;
        let (name, threads) = (kernel.name(), grid.threads_per_block());
        let max_threads = kernel.max_threads().unwrap_or(u32::MAX);
        ensure!(
            threads <= max_threads,
            "a block of `{name}` has {threads} threads, and its launch bound is {max_threads}"
        );
        let static_bytes = kernel.static_shared_bytes();
        ensure!(
            static_bytes + u64::from(dynamic_shared_bytes) <= MAX_SHARED_BYTES.into(),
            "a block of `{name}` has {static_bytes} bytes of static and {dynamic_shared_bytes} of \
             dynamic shared memory, and the limit is {MAX_SHARED_BYTES}"
        );
        ensure!(stack_limit <= MAX_STACK_BYTES, "a stack of {stack_limit} bytes is too large");
        ensure!(
            kernel.parameter_sizes().eq(arguments.iter().map(|argument| argument.len())),
            "the arguments do not match the parameters of `{name}`, {}",
            kernel.function().prototype
        );

        let mut bytes = Vec::new();
        for (offset, argument) in get_parameter_offsets(&kernel.function().prototype).zip(arguments)
        {
            bytes.resize(offset as usize, 0);
            bytes.extend_from_slice(argument);
        }
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        let (constants, completion) = (&kernel.module.constants, Completion::default());
        let kernel = KernelLaunch {
            kernel: kernel.clone(),
            parameters: bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect(),
            constants: Segment { host_address: constants.address(), size: constants.size() },
            images: self.images.clone(),
            dynamic_shared_bytes,
            stack_limit,
            multiprocessor_count: self.multiprocessor_count,
            completion: completion.clone(),
        };
        self.machine.launch(Launch { kernel, grid, occupies_slots });
        Ok(completion)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.machine.stop();
    }
}
