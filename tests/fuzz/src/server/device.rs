//! A device on which `_start` is a closure that plays the runtime's part of the channel.

use std::{
    io,
    mem::offset_of,
    slice,
    sync::{
        Arc, Mutex,
        atomic::{
            AtomicBool, AtomicU64,
            Ordering::{Acquire, Relaxed},
        },
    },
};

use gpu_rt_abi::{
    HANDOVER, TLS_LAYOUT,
    bulk::Job,
    handover::{Config, Signals, TlsLayout},
    region::Region,
    ring,
};
use gpu_rt_host::{End, Grid, Result, device::*};

/// The first addresses have memory behind them. Half is for buffers, and the rest for symbols.
pub const BUFFERS: u64 = 32 << 10;
const HANDOVER_AT: u64 = BUFFERS;
const TLS_LAYOUT_AT: u64 = BUFFERS + (8 << 10);
const ZEROS_AT: u64 = BUFFERS + (16 << 10);

/// All allocations lie here. They read as zeros and forget what is written.
const VOID: std::ops::Range<u64> = 1 << 40..(1 << 40) + (2 << 20);

/// The pinned memory that the runtime has been told of.
pub struct Channel<'a> {
    ring: &'a [AtomicU64],
    signals: &'a [AtomicU64],
    mailboxes: &'a [AtomicU64],
    mailbox_words: usize,
}

impl Channel<'_> {
    /// Writes a word of the ring.
    pub fn put(&self, position: u64, word: u64) {
        let word = word & !ring::lap(0) | ring::lap(position);
        self.ring[(position % ring::WORDS) as usize].store(word, Relaxed);
    }

    /// The position up to which the ring may be used again.
    pub fn consumed(&self) -> u64 {
        self.signals[offset_of!(Signals, consumed) / 8].load(Acquire)
    }

    /// Writes the word that ends the program.
    pub fn announce(&self, ending: u64) {
        self.signals[offset_of!(Signals, ending) / 8].store(ending, Relaxed);
    }

    /// The two words of a slot's answer.
    pub fn answer(&self, slot: u32) -> &[AtomicU64] {
        &self.mailboxes[slot as usize * self.mailbox_words..][..2]
    }
}

/// Is called again and again until it says that the kernel has finished.
type Program = Box<dyn FnMut(&Channel<'_>) -> bool>;

struct Memory {
    device: Mutex<Vec<u8>>,
    pinned: Mutex<Vec<Vec<u64>>>,
    has_faulted: AtomicBool,
}

pub struct Scripted {
    memory: Arc<Memory>,
    program: Program,
}

impl Scripted {
    pub fn new(program: impl FnMut(&Channel<'_>) -> bool + 'static) -> Self {
        let mut device = vec![0; 2 * BUFFERS as usize];
        let tls = TlsLayout { size: 0, align: 16 };
        device[TLS_LAYOUT_AT as usize..][..size_of_val(&tls)]
            .copy_from_slice(bytemuck::bytes_of(&tls));
        let memory =
            Memory { device: device.into(), pinned: Mutex::default(), has_faulted: false.into() };
        Self { memory: Arc::new(memory), program: Box::new(program) }
    }
}

impl Engine for Memory {
    fn copy(
        &self,
        _: usize,
        direction: Direction,
        host: &mut Pinned,
        address: u64,
        len: usize,
    ) -> io::Result<()> {
        let (mut device, host) = (self.device.lock().unwrap(), &mut host.bytes()[..len]);
        match (device.get_mut(address as usize..).and_then(|rest| rest.get_mut(..len)), direction) {
            (Some(device), Direction::ToDevice) => device.copy_from_slice(host),
            (Some(device), Direction::ToHost) => host.copy_from_slice(device),
            (None, _) if VOID.contains(&address) => host.fill(0),
            (None, _) => return Err(io::Error::other("no such address")),
        }
        Ok(())
    }

    fn back(&self, _: u64, size: u64) -> bool {
        assert!(size <= FREE_MEMORY, "the heap has outgrown its range");
        true
    }

    fn launch_workers(&self, index: usize, launch: Launch) -> io::Result<()> {
        assert!(index < WORKERS.kernels && launch.grid.block_count() <= WORKERS.workers);
        Ok(())
    }

    fn has_running_workers(&self) -> bool {
        false
    }

    fn launch_region(&self, queue: usize, launch: &RegionLaunch) -> io::Result<()> {
        assert!(queue < REGION_QUEUES && launch.number <= BULK && launch.shared_bytes <= 48 << 10);
        assert!((1..=1024).contains(&launch.grid.threads_per_block()));
        if launch.number == BULK {
            let job: Job =
                bytemuck::pod_read_unaligned(bytemuck::cast_slice(&launch.parameter.closure[..4]));
            let is_there = |start: u64| start == VOID.start || start + job.len <= BUFFERS;
            let is_legal =
                job.len <= BUFFERS && is_there(job.to) && (job.is_fill != 0 || is_there(job.from));
            self.has_faulted.fetch_or(!is_legal, Relaxed);
        }
        Ok(())
    }

    fn has_finished_region(&self, _: usize) -> bool {
        !self.has_faulted.load(Relaxed)
    }
}

/// The number of the kernel for long moves, behind that of the one region.
const BULK: u32 = 1;

/// The device's fault when such a move is not within its memory.
pub const ILLEGAL_ADDRESS: &str = "an illegal address";

const FREE_MEMORY: u64 = 64 << 20;
const WORKERS: WorkerRoom = WorkerRoom { workers: 100, kernels: 3 };

impl Device for Scripted {
    fn symbol(&mut self, name: &str) -> Result<u64> {
        Ok(match name {
            HANDOVER => HANDOVER_AT,
            TLS_LAYOUT => TLS_LAYOUT_AT,
            _ => ZEROS_AT,
        })
    }

    fn capacity(&mut self, _: Grid, _: u32) -> Result<Capacity> {
        Ok(Capacity { processors: 1, resident_threads: 1024, parallelism: 1, tick_nanoseconds: 1 })
    }

    fn prepare_workers(&mut self) -> Result<WorkerRoom> {
        Ok(WORKERS)
    }

    fn prepare_regions(&mut self, _: &[Region], _: &[&str]) -> Result<RegionRoom> {
        Ok(RegionRoom::of_gpu(1, 1024, false))
    }

    fn free_memory(&mut self) -> Result<u64> {
        Ok(FREE_MEMORY)
    }

    fn set_call_stack(&mut self, size: u64) -> Result<u64> {
        Ok(size)
    }

    fn allocate(&mut self, _: u64) -> Result<Option<u64>> {
        Ok(Some(VOID.start))
    }

    fn allocate_pinned(&mut self, size: usize) -> Result<Pinned> {
        let mut words = vec![0_u64; size.div_ceil(8)];
        let host = words.as_mut_ptr().cast::<u8>();
        self.memory.pinned.lock().unwrap().push(words);
        // SAFETY: the words are zeroed and aligned, and the engine keeps them without using them.
        Ok(unsafe { Pinned::new(host, host as u64, size, self.engine()) })
    }

    fn fault(&mut self) -> Option<End> {
        None
    }

    fn reserve(&mut self, _: u64) -> Result<Option<u64>> {
        Ok(Some(VOID.start))
    }

    fn engine(&self) -> Arc<dyn Engine> {
        self.memory.clone()
    }

    fn launch(&mut self, launch: Launch) -> Result<Box<dyn Running + '_>> {
        let handover = &self.memory.device.lock().unwrap()[HANDOVER_AT as usize..];
        let config: Config = bytemuck::pod_read_unaligned(&handover[..size_of::<Config>()]);
        let program = matches!(launch.kernel, Kernel::Start).then_some(&mut self.program);
        Ok(Box::new(Playing { program, config, memory: &self.memory }))
    }
}

struct Playing<'a> {
    /// The other kernels do nothing.
    program: Option<&'a mut Program>,
    config: Config,
    memory: &'a Memory,
}

impl Running for Playing<'_> {
    fn progress(&mut self) -> Progress {
        if self.memory.has_faulted.load(Relaxed) {
            return Progress::Failed(End::Fault(ILLEGAL_ADDRESS.into()));
        }
        let Some(program) = &mut self.program else { return Progress::Finished };
        let Config { ring, signals, mailboxes, mailbox_size, slot_count, .. } = self.config;
        // SAFETY: this is the loader's own account of its pinned memory, read before any call could
        // overwrite it. The loader uses that memory only atomically.
        let words = |address: u64, size: u64| unsafe {
            slice::from_raw_parts(address as *const AtomicU64, size as usize / 8)
        };
        let channel = Channel {
            ring: words(ring, ring::WORDS * 8),
            signals: words(signals, size_of::<Signals>() as u64),
            mailboxes: words(mailboxes, slot_count * mailbox_size),
            mailbox_words: mailbox_size as usize / 8,
        };
        if program(&channel) { Progress::Finished } else { Progress::Running }
    }
}
