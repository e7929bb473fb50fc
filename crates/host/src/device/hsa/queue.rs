//! A hardware queue that runs one kernel at a time.
//!
//! Kernels that run side by side need a queue each: the runtime gives a queue its stacks only while
//! it is empty, and nothing makes the GPU start a packet before the one ahead of it has ended.

use std::{
    ptr,
    sync::atomic::{AtomicU32, Ordering::Release},
};

use super::{
    api::*,
    context::{Context, Resource},
    executable::Function,
    fault, metadata,
};
use crate::{End, Error, Grid, Result, device::Progress};

/// The kernel sees all that was written before it, and the host all that it wrote.
const HEADER: u32 = HSA_PACKET_TYPE_KERNEL_DISPATCH
    | 1 << HSA_PACKET_HEADER_BARRIER
    | HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE
    | HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;

/// Its context owns the parts, and must outlive it.
pub struct Queue {
    raw: *mut hsa_queue_t,
    /// Is 1 while a kernel runs.
    running: hsa_signal_t,
    kernargs: *mut u8,
    kernarg_size: u32,
}

impl Queue {
    pub fn new(context: &Context, kernarg_size: u32) -> Result<Self> {
        let kernargs = context.allocate_host(kernarg_size.max(1) as usize)?;
        let running = context.new_signal()?;
        let (gpu, on_error) = (&context.gpu, fault::on_queue_error);
        let size = gpu.info(HSA_AGENT_INFO_QUEUE_MIN_SIZE)?;
        // With these sizes, the runtime allocates stacks when a launch needs them.
        let (data, unknown) = (ptr::null_mut(), u32::MAX);
        let raw = get!(hsa_queue_create(
            gpu.agent,
            size,
            HSA_QUEUE_TYPE_MULTI,
            on_error,
            data,
            unknown,
            unknown
        ))?;
        context.own(Resource::Queue(raw, running));
        Ok(Self { raw, running, kernargs, kernarg_size })
    }

    /// Starts a kernel. The one before it must have finished.
    pub fn launch(
        &mut self,
        function: &Function,
        grid: Grid,
        shared_bytes: u32,
        arguments: &[&[u8]],
    ) -> Result<()> {
        let info = &function.info;
        let [grid_size_x, grid_size_y, grid_size_z] = sizes(function, grid)?;
        let [workgroup_size_x, workgroup_size_y, workgroup_size_z] =
            grid.threads.map(|size| size as u16);
        let packet = hsa_kernel_dispatch_packet_t {
            workgroup_size_x,
            workgroup_size_y,
            workgroup_size_z,
            grid_size_x,
            grid_size_y,
            grid_size_z,
            private_segment_size: function.stack(),
            group_segment_size: info.fixed_shared_bytes.saturating_add(shared_bytes),
            kernel_object: function.descriptor,
            kernarg_address: self.kernargs.cast(),
            completion_signal: self.running,
            ..Default::default()
        };
        let kernargs = info.kernargs(arguments, grid, shared_bytes);
        assert!(kernargs.len() <= self.kernarg_size as usize, "the queue is for other kernels");
        hsa!(hsa_signal_store_screlease(self.running, 1));
        let index = hsa!(hsa_queue_add_write_index_relaxed(self.raw, 1));
        // SAFETY: with no kernel running, the GPU uses neither the arguments nor any packet. It
        // looks only at the first word of this one until that is stored, which happens last.
        let doorbell = unsafe {
            self.kernargs.copy_from(kernargs.as_ptr(), kernargs.len());
            let queue = *self.raw;
            let slot = queue.base_address.cast::<hsa_kernel_dispatch_packet_t>();
            let slot = slot.add((index % u64::from(queue.size)) as usize).cast::<u32>();
            slot.add(1)
                .copy_from((&raw const packet).cast::<u32>().add(1), size_of_val(&packet) / 4 - 1);
            let setup = u32::from(metadata::dimensions(grid));
            AtomicU32::from_ptr(slot).store(HEADER | setup << 16, Release);
            queue.doorbell_signal
        };
        hsa!(hsa_signal_store_screlease(doorbell, index as i64));
        Ok(())
    }

    pub fn progress(&self) -> Progress {
        let is_running = hsa!(hsa_signal_load_scacquire(self.running)) > 0;
        match fault::reason() {
            Some(reason) => Progress::Failed(End::Fault(reason.into())),
            None if is_running => Progress::Running,
            None => Progress::Finished,
        }
    }
}

/// The threads along each axis, which is how a packet states a grid, if the kernel can have them.
pub fn sizes(function: &Function, grid: Grid) -> Result<[u32; 3]> {
    let (info, threads) = (&function.info, grid.threads_per_block());
    if threads > info.most_threads {
        return Err(Error::BadGrid(format!(
            "a block has {threads} threads, and `{}` was compiled for at most {}",
            info.name, info.most_threads
        )));
    }
    let along = |axis: usize| {
        grid.blocks[axis].checked_mul(grid.threads[axis]).ok_or_else(|| {
            Error::BadGrid("an AMD GPU takes fewer than 2³² threads along an axis".into())
        })
    };
    Ok([along(0)?, along(1)?, along(2)?])
}
