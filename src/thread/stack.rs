//! The second stack and thread-local storage, and the checks for overflow on both stacks.
//!
//! The hardware stack is private: an address in it means something else to another thread, to the
//! copy engine and to an atomic instruction. So the link step moves each variable whose address
//! escapes to a second stack in global memory.

use core::{
    alloc::Layout,
    hint::black_box,
    mem::{MaybeUninit, replace},
    ptr,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use gpu_rt_abi::handover::{Ending, TlsLayout};

use super::{first_region_slot, settle, with_context};
use crate::{ending, handover};

unsafe extern "C" {
    safe static __gpu_rt_tls_layout: TlsLayout;
    static __gpu_rt_tls_image: [u8; 0];
}

/// The start and the length of the slot's thread-local storage and second stack.
#[inline(always)]
fn memory_of(slot: u32) -> (u64, u64) {
    let (config, slot) = (handover::config(), u64::from(slot));
    let of_grid =
        |slot: u64| config.stacks + config.main_stack_size + (slot - 1) * config.stack_size;
    if slot == 0 {
        (config.stacks, config.main_stack_size)
    } else if slot < config.slot_count {
        (of_grid(slot), config.stack_size)
    } else if let Some(index) = slot.checked_sub(first_region_slot().into()) {
        (handover::regions().stacks + index * config.stack_size, config.stack_size)
    } else {
        let size = config.worker_stack_size;
        (of_grid(config.slot_count) + (slot - config.slot_count) * size, size)
    }
}

/// Initializes the slot's thread-local storage, and returns the floor and top of its stack.
pub fn prepare(slot: u32) -> (usize, usize) {
    static MAIN_IS_READY: AtomicBool = AtomicBool::new(false);

    let (start, len) = memory_of(slot);
    let size = __gpu_rt_tls_layout.size as usize;
    // The main thread keeps its storage from one kernel to the next.
    if size != 0 && (slot != 0 || !MAIN_IS_READY.swap(true, Relaxed)) {
        // SAFETY: the loader left room at the start of the slot's memory, which the caller holds.
        unsafe { initialize_tls(start as *mut u8) };
    }
    (start as usize + size, (start + len) as usize)
}

/// # Safety
///
/// The caller must own enough memory at `start`.
#[inline(always)]
unsafe fn initialize_tls(start: *mut u8) {
    let size = __gpu_rt_tls_layout.size as usize;
    // SAFETY: the link step made an image of this size.
    unsafe { ptr::copy_nonoverlapping((&raw const __gpu_rt_tls_image).cast(), start, size) };
}

/// The memory for a spawned thread that asks for a stack of `size` bytes.
pub fn layout(size: usize) -> Option<Layout> {
    let size = size
        .checked_add(__gpu_rt_tls_layout.size as usize)?
        .max(handover::config().stack_size as usize);
    Some(Layout::from_size_align(size, __gpu_rt_tls_layout.align as usize).ok()?.pad_to_align())
}

/// Calls `entry` with fresh thread-local storage and a second stack, both in `memory`.
///
/// # Safety
///
/// The caller must own the memory, which must have a [`layout`].
pub unsafe fn run_on(memory: *mut u8, size: usize, entry: extern "C" fn(usize), argument: usize) {
    // SAFETY: the layout has room for the storage.
    unsafe { initialize_tls(memory) };
    let switch = |(floor, top)| {
        with_context(|context| (replace(&mut context.floor, floor), replace(&mut context.top, top)))
    };
    let own = switch((memory as usize + __gpu_rt_tls_layout.size as usize, memory as usize + size));
    // If it were inlined, its locals would be in this function's frame, on the other stack.
    black_box(entry)(argument);
    switch(own);
}

/// The address of the calling thread's thread-local storage.
#[unsafe(export_name = "__gpu_rt_tls_base")]
extern "C" fn tls_base() -> *mut u8 {
    settle();
    (with_context(|context| context.floor) - __gpu_rt_tls_layout.size as usize) as *mut u8
}

/// The low bits of an address in the caller's hardware frame.
#[inline(always)]
pub fn call_stack_pointer() -> u32 {
    let marker = MaybeUninit::<u8>::uninit();
    marker.as_ptr() as usize as u32
}

/// Called on entry to each function that may recurse or is large.
#[unsafe(export_name = "__gpu_rt_check_call_stack")]
extern "C" fn check_call_stack() {
    // The stack grows down on NVIDIA and up on AMD.
    let depth = with_context(|context| context.call_stack_base).wrapping_sub(call_stack_pointer());
    if (depth as i32).unsigned_abs() > handover::config().call_stack_size as u32 {
        ending::fail(Ending::CallStackOverflow);
    }
}

/// The second stack's pointer, for [`pop_frame`].
#[unsafe(export_name = "__gpu_rt_stack_top")]
extern "C" fn top() -> usize {
    settle();
    with_context(|context| context.top)
}

/// Takes `size` bytes below `top`, aligned to `align`, which is a power of two.
#[unsafe(export_name = "__gpu_rt_push_frame")]
extern "C" fn push_frame(top: usize, size: usize, align: usize) -> *mut u8 {
    let frame = top.wrapping_sub(size) & !(align - 1);
    // A signed comparison also catches a frame that is larger than its address.
    if (frame as isize) < with_context(|context| context.floor) as isize {
        ending::fail(Ending::StackOverflow);
    }
    with_context(|context| context.top = frame);
    frame as *mut u8
}

/// Takes a frame for code that never returns. That is cold, so this one hook is not inlined.
#[cold]
#[inline(never)]
#[unsafe(export_name = "__gpu_rt_last_frame")]
extern "C" fn last_frame(size: usize, align: usize) -> *mut u8 {
    push_frame(top(), size, align)
}

#[unsafe(export_name = "__gpu_rt_pop_frame")]
extern "C" fn pop_frame(top: usize) {
    with_context(|context| context.top = top);
}
