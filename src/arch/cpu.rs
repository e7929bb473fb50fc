//! The primitives on the CPU device, and the hooks that the link step inserts for it.
//!
//! They are part of every nvptx64 build. The link step drops them for a real GPU.

use core::ptr;

use gpu_rt_abi::{
    cpu::{Lane, PRIVATE_BASE, PRIVATE_SIZE, Processor, Service},
    grid::MAX_SHARED_BYTES,
};

/// The link step makes this thread-local on the host, and the simulator keeps it filled in.
#[unsafe(export_name = "__gpu_rt_cpu_processor")]
static mut PROCESSOR: Processor =
    Processor { fuel: 0, meeting_cost: 0, path: ptr::null_mut(), lane: ptr::null(), service: None };

#[inline(always)]
fn lane() -> &'static Lane {
    // SAFETY: the simulator points this at the lane's registers before it resumes the lane.
    unsafe { &*PROCESSOR.lane }
}

#[inline(always)]
fn service(service: Service, mask: u64, first: u64, second: u64) -> u64 {
    // SAFETY: the simulator sets this before it runs any lane.
    unsafe { PROCESSOR.service.unwrap_unchecked()(service, mask, first, second) }
}

/// Exports each function as `__gpu_rt_cpu_NAME`.
macro_rules! exports {
    ($($(#[$doc:meta])* fn $name:ident($($arg:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$doc])*
        #[unsafe(export_name = concat!("__gpu_rt_cpu_", stringify!($name)))]
        extern "C" fn $name($($arg: $type),*) $(-> $result)? $body
    )*};
}

exports! {
    fn thread_id(axis: u32) -> u32 { lane().thread_id[axis.min(2) as usize] }
    fn block_id(axis: u32) -> u32 { lane().block_id[axis.min(2) as usize] }
    fn block_size(axis: u32) -> u32 { lane().block_size[axis.min(2) as usize] }
    fn grid_size(axis: u32) -> u32 { lane().grid_size[axis.min(2) as usize] }
    fn lane_id() -> u32 { lane().lane_id }
    fn lane_count() -> u32 { lane().lane_count }
    fn processor_id() -> u32 { lane().processor_id }
    fn block_memory() -> *mut u8 { lane().block_memory as *mut u8 }
    fn is_global(address: *const u8) -> bool {
        // Shared variables lie below the block's dynamically sized memory.
        (address as u64).wrapping_sub(PRIVATE_BASE) >= PRIVATE_SIZE
            && (address as u64).abs_diff(lane().block_memory) > MAX_SHARED_BYTES.into()
    }
    fn active_mask() -> u64 { service(Service::ActiveMask, 0, 0, 0) }
    fn ballot(mask: u64, vote: bool) -> u64 { service(Service::Ballot, mask, vote.into(), 0) }
    fn shuffle(mask: u64, value: u32, lane: u32) -> u32 {
        service(Service::Shuffle, mask, value.into(), lane.into()) as u32
    }
    fn match_any(mask: u64, value: u32) -> u64 { service(Service::Match, mask, value.into(), 0) }
    fn sync_warp(mask: u64) { service(Service::SyncWarp, mask, 0, 0); }
    fn sync_block() { service(Service::SyncBlock, 0, 0, 0); }
    fn pause(nanoseconds: u32) { service(Service::Pause, 0, nanoseconds.into(), 0); }
    fn clock() -> u64 { service(Service::Clock, 0, 0, 0) }
    fn exit_thread() -> ! {
        service(Service::Exit, 0, 0, 0);
        // SAFETY: the simulator never resumes a lane that has exited.
        unsafe { core::hint::unreachable_unchecked() }
    }

    /// Opens a call: returns the place on the lane's path where it notes its progress.
    fn enter() -> *mut u32 {
        // SAFETY: only this lane uses the field, and the path has room for as many calls as the
        // stack does.
        unsafe {
            let place = PROCESSOR.path;
            PROCESSOR.path = place.add(1);
            place
        }
    }

    /// Closes the call that `enter` opened.
    fn leave(place: *mut u32) {
        // SAFETY: only this lane uses the field while it runs.
        unsafe { PROCESSOR.path = place }
    }

    /// Lets other lanes run if this one has had its turn.
    fn spend(meeting: bool) {
        // SAFETY: only this lane uses these fields while it runs.
        let fuel = unsafe {
            PROCESSOR.fuel -= if meeting { PROCESSOR.meeting_cost } else { 1 };
            PROCESSOR.fuel
        };
        if fuel < 0 {
            core::hint::cold_path();
            service(Service::Yield, 0, meeting.into(), 0);
        }
    }

    /// Faults on an access that a GPU would fault on or get wrong.
    fn check(address: u64, align: u64, atomic: bool) {
        if address & (align - 1) != 0 {
            service(Service::Misaligned, 0, address, align);
        } else if address.wrapping_sub(PRIVATE_BASE) < PRIVATE_SIZE {
            if address.wrapping_sub(lane().stack_start) >= lane().stack_size {
                service(Service::ForeignStack, 0, address, 0);
            } else if atomic {
                service(Service::PrivateAtomic, 0, address, 0);
            }
        }
    }
}
