//! The primary context: what it owns, which threads have it, and whether a kernel is running.

use std::{
    cell::Cell,
    collections::BTreeMap,
    ptr,
    sync::{Mutex, Once},
    thread,
    time::{Duration, Instant},
};

use cudarc::driver::sys::{CUcontext, CUdevice, CUlimit, CUresult};
use gpu_rt_ptx_executor::{Allocation, FaultKind, Gpu, GpuConfig};
use memmap2::MmapRaw;

use crate::{
    Status,
    arrays::Arrays,
    device,
    memory::Memory,
    module::{Link, LoadedModule},
    put, setting,
    stream::Stream,
};

/// The driver's default for `CU_LIMIT_STACK_SIZE`.
const DEFAULT_STACK_LIMIT: usize = 1024;

const HANDLE: CUcontext = ptr::dangling_mut();

static CONTEXT: Mutex<Option<Context>> = Mutex::new(None);

thread_local! {
    static IS_CURRENT: Cell<bool> = const { Cell::new(false) };
}

pub struct Context {
    pub device: CUdevice,
    pub gpu: Gpu,
    pub memory: Memory,
    /// The device memory, managed memory and reserved ranges, by their addresses.
    pub allocations: BTreeMap<u64, Allocation>,
    /// Pinned memory by its host address, which differs from its device address.
    pub pinned_allocations: BTreeMap<u64, (Allocation, MmapRaw)>,
    pub arrays: Arrays,
    pub links: BTreeMap<usize, Link>,
    pub module: Option<LoadedModule>,
    pub streams: BTreeMap<usize, Stream>,
    pub stack_limit: usize,
    fault_report: Once,
}

impl Context {
    fn new(device: CUdevice) -> Self {
        let config = GpuConfig {
            multiprocessor_count: device::processors(),
            blocks_per_multiprocessor: device::get_blocks_per_processor(),
            random_seed: setting("SEED"),
        };
        Self {
            device,
            gpu: Gpu::start(config).unwrap(),
            memory: Memory::default(),
            allocations: BTreeMap::new(),
            pinned_allocations: BTreeMap::new(),
            arrays: Arrays::new(),
            links: BTreeMap::new(),
            module: None,
            streams: BTreeMap::new(),
            stack_limit: DEFAULT_STACK_LIMIT,
            fault_report: Once::new(),
        }
    }

    #[track_caller]
    pub fn module(&self) -> &LoadedModule {
        self.module.as_ref().expect("there is no module")
    }

    /// For a call that may wait until no kernel is running.
    #[track_caller]
    pub fn assert_idle(&self) {
        let is_busy = self.streams.values().any(Stream::is_busy);
        assert!(!is_busy, "this call would wait for the running kernel");
    }

    /// Fails for good once a kernel has faulted. The first failure describes the fault on stderr.
    pub fn health(&self) -> Result<(), Status> {
        let Some(fault) = self.gpu.fault() else { return Ok(()) };
        self.fault_report.call_once(|| eprintln!("PTX executor: {fault}"));
        Err(match fault.kind {
            FaultKind::IllegalAddress => CUresult::CUDA_ERROR_ILLEGAL_ADDRESS,
            FaultKind::MisalignedAddress => CUresult::CUDA_ERROR_MISALIGNED_ADDRESS,
            FaultKind::WrongStateSpace => CUresult::CUDA_ERROR_INVALID_ADDRESS_SPACE,
            FaultKind::InvalidTarget | FaultKind::PrototypeMismatch => {
                CUresult::CUDA_ERROR_INVALID_PC
            }
            FaultKind::StackOverflow => CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR,
            FaultKind::Trap => CUresult::CUDA_ERROR_LAUNCH_FAILED,
            FaultKind::InvalidInstruction
            | FaultKind::WrongMemberMask
            | FaultKind::DivergentBarrier => CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION,
        } as Status)
    }
}

/// Does something in the calling thread's context.
#[track_caller]
pub fn current<T>(action: impl FnOnce(&mut Context) -> T) -> Result<T, Status> {
    assert!(IS_CURRENT.get(), "the calling thread has no current context");
    let mut context = CONTEXT.lock().unwrap();
    let context = context.as_mut().expect("the context has been released");
    context.health().map(|()| action(context))
}

/// Returns whether the process leaves a kernel that does not end by itself within `timeout`, or one
/// that has trapped. Either costs a real driver a third of a second or more.
fn wait_for_kernels(context: &Context, timeout: Duration) -> &'static str {
    let started = Instant::now();
    loop {
        if context.health().is_err() {
            return "a kernel has trapped";
        } else if !context.streams.values().any(Stream::is_running) {
            return "all kernels have finished";
        } else if started.elapsed() > timeout {
            return "a kernel is left running";
        }
        thread::sleep(Duration::from_millis(1));
    }
}

/// Prints the reports that the settings ask for, and a fault that no call has returned.
extern "C" fn report_at_exit() {
    let Ok(context) = CONTEXT.lock() else { return };
    let Some(context) = context.as_ref() else { return };
    let _ = context.health();
    if let Some(seconds) = setting("EXIT_REPORT") {
        eprintln!("mock: {}", wait_for_kernels(context, Duration::from_secs(seconds)));
    }
    if setting("INSTRUCTION_COUNT").is_some_and(|is_enabled: u8| is_enabled != 0) {
        eprintln!("mock: {} instructions executed", context.gpu.instruction_count());
    }
}

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> i32;
}

driver! {
    fn cuDevicePrimaryCtxRetain(handle: *mut CUcontext, device: CUdevice) {
        device::check(device);
        device::log_use(device);
        let earlier = CONTEXT.lock().unwrap().replace(Context::new(device));
        assert!(earlier.is_none(), "the context of an earlier program has not been released");
        static EXIT_HANDLER: Once = Once::new();
        EXIT_HANDLER.call_once(|| assert_eq!(atexit(report_at_exit), 0));
        put(handle, HANDLE);
    }

    fn cuDevicePrimaryCtxRelease_v2(device: CUdevice) {
        // As the loader sees a function that the driver does not have.
        if device::version() < 11_000 {
            return Err(CUresult::CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER as Status);
        }
        cuDevicePrimaryCtxRelease(device);
    }

    fn cuCtxGetCurrent(handle: *mut CUcontext) {
        put(handle, if IS_CURRENT.get() { HANDLE } else { ptr::null_mut() });
    }

    fn cuCtxSetCurrent(handle: CUcontext) {
        assert!(handle.is_null() || handle == HANDLE, "this is not a context");
        IS_CURRENT.set(handle == HANDLE);
    }

    fn cuCtxSetLimit(limit: CUlimit, size: usize) {
        assert_eq!(limit, CUlimit::CU_LIMIT_STACK_SIZE);
        assert!(size < 512 << 10, "a thread has no more local memory than 512 KiB");
        if setting("MAX_STACK").is_some_and(|max_size| size > max_size) {
            return Err(CUresult::CUDA_ERROR_OUT_OF_MEMORY as Status);
        }
        current(|context| {
            assert!(size > context.stack_limit, "another program may need the larger stack");
            context.assert_idle();
            context.stack_limit = size;
        })?;
    }

    fn cuCtxGetLimit(size: *mut usize, limit: CUlimit) {
        assert_eq!(limit, CUlimit::CU_LIMIT_STACK_SIZE);
        put(size, current(|context| context.stack_limit)?);
    }
}

/// The version from before CUDA 11.0, which cudarc does not declare.
#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRelease(device: CUdevice) -> Status {
    let context = CONTEXT.lock().unwrap().take().expect("no context is retained");
    assert_eq!(device, context.device);
    // After a fault, nothing can be freed by itself.
    if context.health().is_ok() {
        context.assert_idle();
        assert!(context.arrays.is_empty(), "an array is left");
        assert!(context.links.is_empty(), "a link is left");
        assert!(context.module.is_none(), "a module is left");
        assert!(context.streams.is_empty(), "a stream is left");
        assert_eq!(context.memory, Memory::default(), "memory is left");
    }
    0
}
