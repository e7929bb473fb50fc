//! Long moves and fills, which the host has the whole device do while the caller waits.
//!
//! The link step sends calls of `memcpy`, `memmove` and `memset` here, but for those of regions and
//! those on the way to the host. One thread asks at a time, and none waits for its turn: it does a
//! part by itself, and tries again. So a grid in which every thread copies forms no queue.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use gpu_rt_abi::{
    bulk::{BLOCK, FILL_FACTOR, LEAST_MOVE},
    call::Op,
    region::Parameter,
};

use crate::{arch, channel::Request, ending, grid, handover, thread};

// crt1 has these.
unsafe extern "C" {
    fn __gpu_rt_memmove(to: *mut u8, from: *const u8, len: usize) -> *mut u8;
    fn __gpu_rt_memset(to: *mut u8, byte: i32, len: usize) -> *mut u8;
    fn __gpu_rt_bulk_share(
        to: *mut u8,
        from: *const u8,
        len: usize,
        is_fill: bool,
        index: usize,
        count: usize,
    );
}

/// Nonzero while some thread is asking the host. It guards no data.
static IS_ASKING: AtomicU32 = AtomicU32::new(0);

#[unsafe(export_name = "__gpu_rt_bulk_memmove")]
unsafe extern "C" fn memmove(to: *mut u8, from: *const u8, len: usize) -> *mut u8 {
    // SAFETY: the caller keeps the contract of `memmove`.
    unsafe {
        if (len as u64) < LEAST_MOVE {
            return __gpu_rt_memmove(to, from, len);
        }
        perform(to, from as u64, len as u64, false)
    }
}

#[unsafe(export_name = "__gpu_rt_bulk_memset")]
unsafe extern "C" fn memset(to: *mut u8, byte: i32, len: usize) -> *mut u8 {
    // SAFETY: the caller keeps the contract of `memset`.
    unsafe {
        if (len as u64) < LEAST_MOVE * FILL_FACTOR {
            return __gpu_rt_memset(to, byte, len);
        }
        perform(to, (byte as u8).into(), len as u64, true)
    }
}

/// Returns `start`, so that a caller has no register to save for it.
///
/// # Safety
///
/// The arguments must be those of `memmove`, or with `is_fill` of `memset`.
#[cold]
#[inline(never)]
unsafe fn perform(start: *mut u8, mut from: u64, mut len: u64, is_fill: bool) -> *mut u8 {
    let mut to = start as u64;
    let least = handover::bulk().least_move * if is_fill { FILL_FACTOR } else { 1 };
    let is_global = |address| arch::is_global(address as *const u8);
    let may_ask = least != 0 && is_global(to) && (is_fill || is_global(from)) && leaves_room();
    // The parts double, so that neither the tries nor the last part cost more than the wait did.
    let mut part = if may_ask { least } else { len };
    while len != 0 && !(may_ask && len >= least && ask(to, from, len, is_fill)) {
        part = part.min(len);
        len -= part;
        let (offset, step) = if is_fill || to > from { (len, 0) } else { (0, part) };
        // SAFETY: this is the start of what is left, or its end if a move might overwrite that.
        unsafe {
            match is_fill {
                true => __gpu_rt_memset((to + offset) as _, from as i32, part as usize),
                false => __gpu_rt_memmove((to + offset) as _, (from + offset) as _, part as usize),
            }
        };
        (to, from, part) = (to + step, from + step, 2 * part);
    }
    start
}

/// Whether the kernel could start while the caller and all threads that may wait for it are resident.
#[inline(always)]
fn leaves_room() -> bool {
    let fits = handover::bulk().fits_beside_grid != 0;
    // `_begin` and `_end` run alone, in the main thread's slot.
    (fits || grid::thread_count() == 1)
        && thread::lasting_slot().is_some_and(|slot| fits || slot == 0)
}

/// Has the host do it, and says whether it has. If not, nothing is written.
#[inline(always)]
fn ask(to: u64, from: u64, len: u64, is_fill: bool) -> bool {
    // The wait would end the thread, which may be on its way to print a panic.
    if ending::has_ended() || IS_ASKING.swap(1, Relaxed) != 0 {
        return false;
    }
    arch::system_fence();
    let answer = Request::new(Op::Bulk).args(from, is_fill.into()).exchange(to, len);
    arch::system_fence();
    IS_ASKING.store(0, Relaxed);
    answer >= 0
}

/// The link step makes a kernel of this. It must need no context, so it has no checks either.
#[unsafe(export_name = "__gpu_rt_bulk_body")]
unsafe extern "C" fn kernel(parameter: &Parameter) {
    let [to, from, len, is_fill, ..] = parameter.closure;
    let threads = |blocks: u32| blocks.wrapping_mul(BLOCK);
    let (index, count) =
        (threads(arch::block_id(0)) | arch::thread_id(0), threads(arch::grid_size(0)));
    // SAFETY: the host passes a part of a waiting thread's job, in which nothing overlaps.
    unsafe {
        __gpu_rt_bulk_share(to as _, from as _, len as _, is_fill != 0, index as _, count as _)
    }
}
