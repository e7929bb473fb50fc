//! The GPU, and the objects that the loader has made on it.

use std::{
    collections::BTreeMap,
    fs,
    path::PathBuf,
    sync::{Arc, LazyLock, Mutex, MutexGuard},
};

use gpu_rt_host::{
    CpuModel, Image,
    device::{Device, Engine, Pinned, cpu::Cpu},
};

use crate::setting;

#[derive(Debug, PartialEq)]
pub enum Object {
    /// With its value.
    Signal(i64),
    /// With the queue that it belongs to.
    Doorbell(u64),
    /// With the address of its error callback, and the packets that were claimed and started.
    Queue {
        on_error: usize,
        written: u64,
        read: u64,
    },
    Reader(Vec<u8>),
    Executable {
        code: Vec<u8>,
        is_frozen: bool,
    },
    Device {
        size: usize,
    },
    /// The CPU device has an address of its own for host memory.
    Host {
        size: usize,
        device_address: u64,
        is_shared: bool,
    },
    Range {
        size: usize,
        mappings: BTreeMap<u64, (usize, bool)>,
    },
    Backing {
        size: usize,
    },
}

pub struct State {
    /// A running kernel has taken it, and one that faults keeps it.
    pub cpu: Option<Cpu>,
    pub engine: Arc<dyn Engine>,
    /// What the copy engine's bytes pass through.
    pub staging: Pinned,
    /// By their handle or address.
    pub objects: BTreeMap<u64, Object>,
    /// The address of the image's handover, once it has been asked for.
    pub handover: u64,
    /// The names of the regions' kernels, in the order of the CPU device's numbers for them.
    pub regions: Vec<String>,
    /// The CPU device's queue for each signal that a region has had.
    pub region_queues: BTreeMap<u64, usize>,
    handles: u64,
}

pub fn state() -> MutexGuard<'static, State> {
    static STATE: LazyLock<Mutex<State>> = LazyLock::new(|| {
        let path: PathBuf = setting("IMAGE").expect("MOCK_HSA_IMAGE is not set");
        let model = CpuModel { wide_warps: true, ..CpuModel::default() };
        let image = Image::read(&path).unwrap();
        let mut cpu = Cpu::load(&image, model).unwrap();
        cpu.prepare_regions(&[], &image.queued_kernels()).unwrap();
        cpu.set_call_stack(128 << 10).unwrap();
        let (engine, staging) = (cpu.engine(), cpu.allocate_pinned(1 << 20).unwrap());
        let (objects, region_queues) = Default::default();
        Mutex::new(State {
            cpu: Some(cpu),
            engine,
            staging,
            objects,
            handover: 0,
            regions: image.queued_kernels().into_iter().map(String::from).collect(),
            region_queues,
            handles: 0,
        })
    });
    STATE.lock().unwrap()
}

impl State {
    /// The device, for a call that would harm a running kernel or that the mock cannot make then.
    #[track_caller]
    pub fn idle(&mut self) -> &mut Cpu {
        let has_workers = self.engine.has_running_workers();
        self.cpu.as_mut().filter(|_| !has_workers).expect("a kernel is running")
    }

    pub fn add(&mut self, object: Object) -> u64 {
        self.handles += 1;
        self.objects.insert(self.handles, object);
        self.handles
    }

    #[track_caller]
    pub fn get(&mut self, handle: u64) -> &mut Object {
        self.objects.get_mut(&handle).expect("there is no such object")
    }

    #[track_caller]
    pub fn remove(&mut self, handle: u64) -> Object {
        self.idle();
        let object = self.objects.remove(&handle).expect("there is no such object");
        if let Some(path) = setting::<PathBuf>("REPORT") {
            fs::write(path, self.objects.len().to_string()).unwrap();
        }
        object
    }

    /// The memory that has all `len` bytes at `address`, and its start.
    pub fn find(&mut self, address: u64, len: usize) -> Option<(u64, &mut Object)> {
        use Object::*;
        self.objects.range_mut(..=address).rev().find_map(|(&start, object)| match *object {
            Device { size } | Host { size, .. } | Range { size, .. }
                if address < start + size as u64 =>
            {
                assert!(address + len as u64 <= start + size as u64, "an access overruns");
                Some((start, object))
            }
            _ => None,
        })
    }

    /// The CPU device's address for host memory, which the GPU must have been given.
    pub fn translate(&mut self, address: u64, len: usize) -> Option<u64> {
        let (start, &mut Object::Host { device_address, is_shared, .. }) =
            self.find(address, len)?
        else {
            return None;
        };
        assert!(is_shared, "hsa_amd_agents_allow_access is missing");
        Some(device_address + (address - start))
    }
}

/// Takes apart an object, which must be of this kind.
macro_rules! unpack {
    ($kind:pat = $object:expr) => {
        let $kind = $object else { panic!("this is not a {}", stringify!($kind)) };
    };
}
pub(crate) use unpack;
