//! Streams, and the copies and kernels that go into them.

use std::{ffi::c_void, mem, ptr, slice};

use cudarc::driver::sys::{CUfunction, CUresult, CUstream, CUstream_flags};
use gpu_rt_abi::{KERNELS, WORKERS};
use gpu_rt_host::{Grid, device::Direction};
use gpu_rt_ptx_executor::{Completion, Fault, FaultKind, LaunchConfig};

use crate::{
    Status,
    context::{Context, current},
    device, put, take,
};

pub struct Transfer {
    pub direction: Direction,
    pub host: u64,
    pub device: u64,
    pub len: usize,
}

#[derive(Default)]
pub struct Stream {
    /// The copies, which are made only once the stream is waited for.
    transfers: Vec<Transfer>,
    /// The last kernel, until a query has seen its end.
    kernel: Option<Completion>,
    /// Whether that is `_begin`, `_start` or `_end`.
    has_program_kernel: bool,
}

impl Stream {
    pub fn is_running(&self) -> bool {
        self.kernel.as_ref().is_some_and(|kernel| !kernel.is_finished())
    }

    /// A program's kernel counts as running until a query has seen its end, whatever its speed.
    pub fn is_busy(&self) -> bool {
        self.has_program_kernel || self.is_running()
    }
}

impl Context {
    fn get_stream(&mut self, stream: CUstream) -> &mut Stream {
        self.streams.get_mut(&stream.addr()).expect("this is the null stream, or none at all")
    }

    #[track_caller]
    pub fn queue(&mut self, stream: CUstream) -> &mut Vec<Transfer> {
        let stream = self.get_stream(stream);
        assert!(!stream.is_busy(), "this would wait behind the running kernel");
        &mut stream.transfers
    }

    fn enqueue(&mut self, stream: CUstream, transfer: Transfer) {
        let Transfer { host, device, len, .. } = transfer;
        assert_eq!(self.memory.pinned.overlap(host, len), len, "a copy has pageable memory");
        self.memory.check_access(device, len);
        self.queue(stream).push(transfer);
    }

    fn drain(&mut self, stream: CUstream) -> Result<(), Status> {
        for Transfer { direction, host, device, len } in mem::take(self.queue(stream)) {
            // SAFETY: this is the caller's memory, which it leaves alone until the copy is done.
            let host = unsafe { slice::from_raw_parts_mut(host as *mut u8, len) };
            let result = match direction {
                Direction::ToDevice => self.gpu.memory().write(device, host),
                Direction::ToHost => self.gpu.memory().read(device, host),
            };
            if let Err(error) = result {
                let message = error.to_string();
                self.gpu.raise_fault(Fault { kind: FaultKind::IllegalAddress, message });
                return self.health();
            }
        }
        Ok(())
    }
}

driver! {
    fn cuStreamCreate(result: *mut CUstream, flags: u32) {
        assert_eq!(flags, CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
        current(|context| {
            context.assert_idle();
            let handle = context.streams.keys().last().map_or(0x100, |last| last + 1);
            context.streams.insert(handle, Stream::default());
            put(result, ptr::without_provenance_mut(handle));
        })?;
    }

    fn cuStreamDestroy_v2(stream: CUstream) {
        current(|context| {
            assert!(context.queue(stream).is_empty(), "a copy was never waited for");
            context.streams.remove(&stream.addr());
        })?;
    }

    fn cuStreamQuery(stream: CUstream) {
        current(|context| {
            let state = context.get_stream(stream);
            if state.is_running() {
                return Err(CUresult::CUDA_ERROR_NOT_READY as Status);
            }
            (state.kernel, state.has_program_kernel) = (None, false);
            context.drain(stream)
        })??;
    }

    fn cuStreamSynchronize(stream: CUstream) {
        current(|context| context.drain(stream))??;
    }

    fn cuMemcpyHtoDAsync_v2(device: u64, host: *const c_void, len: usize, stream: CUstream) {
        let transfer = Transfer { direction: Direction::ToDevice, host: host as u64, device, len };
        current(|context| context.enqueue(stream, transfer))?;
    }

    fn cuMemcpyDtoHAsync_v2(host: *mut c_void, device: u64, len: usize, stream: CUstream) {
        let transfer = Transfer { direction: Direction::ToHost, host: host as u64, device, len };
        current(|context| context.enqueue(stream, transfer))?;
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut i32,
        kernel: CUfunction,
        threads: i32,
        _: usize,
    ) {
        assert!((1..=1024).contains(&threads));
        put(blocks, current(|context| match context.module().get_kernel(kernel).name() {
            WORKERS => device::get_workers_per_processor(),
            _ => device::get_blocks_per_processor(),
        })? as i32);
    }

    fn cuLaunchKernel(
        kernel: CUfunction,
        gx: u32,
        gy: u32,
        gz: u32,
        bx: u32,
        by: u32,
        bz: u32,
        dynamic_shared_bytes: u32,
        stream: CUstream,
        parameters: *mut *mut c_void,
        extra: *mut *mut c_void,
    ) {
        assert!(extra.is_null());
        let grid = Grid::new([gx, gy, gz], [bx, by, bz]).unwrap();
        current(|context| {
            assert!(context.queue(stream).is_empty(), "a copy was never waited for");
            let (module, stack_limit) = (context.module(), context.stack_limit as u64);
            let kernel = module.get_kernel(kernel);
            let (name, is_single) = (kernel.name(), grid == Grid::SINGLE);
            assert!(grid.threads_per_block() <= module.get_max_threads(kernel), "the block is too large");
            assert!(is_single || !matches!(name, "_begin" | "_end"), "{name} is for one thread");
            let is_program_kernel = KERNELS.contains(&name);
            if is_program_kernel {
                let is_first = context.streams.values().all(|stream| !stream.has_program_kernel);
                assert!(is_first, "the loader runs one of a program's kernels at a time");
            } else if name != WORKERS {
                crate::note("LAUNCHES", name);
            }
            let get_argument = |(index, size)| {
                let start = take(parameters.wrapping_add(index));
                // SAFETY: the driver's contract has the caller pass the address of each argument.
                unsafe { slice::from_raw_parts(start.cast::<u8>(), size) }
            };
            let arguments: Vec<_> = kernel.parameter_sizes().enumerate().map(get_argument).collect();
            // The loader ensures that a lone `main` and the workers leave capacity for the others.
            let occupies_slots = name != WORKERS && !(is_program_kernel && is_single);
            let config = LaunchConfig { grid, dynamic_shared_bytes, stack_limit, occupies_slots };
            let completion = context.gpu.launch(kernel, config, &arguments).unwrap();
            let stream = context.get_stream(stream);
            (stream.kernel, stream.has_program_kernel) = (Some(completion), is_program_kernel);
        })?;
    }
}
