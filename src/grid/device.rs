//! What [`grid`](super) needs from a device beyond its primitives.

use core::{mem::MaybeUninit, ptr};

use bytemuck::Pod;

use super::LaunchError;
use crate::{
    arch, bits,
    region::{self, Kernel},
};

unsafe extern "C" {
    /// Tells the link step that the caller needs the other lanes, so it cannot take turns.
    safe fn __gpu_rt_link_collective();
    /// The block's copy of the shared variable that `key` stands for.
    #[link_name = "__gpu_rt_link_shared"]
    pub fn shared_variable(key: *mut u8) -> *mut u8;
    /// The start of the block's dynamically sized shared memory, which is the runtime's.
    safe fn __gpu_rt_link_dynamic_memory() -> *mut u8;
    /// The offset and, in the high half, the length of the program's part of that memory.
    safe fn __gpu_rt_link_dynamic_extent() -> u64;
}

/// The address of the block's copy of a new shared variable.
#[doc(hidden)]
#[macro_export]
macro_rules! __shared_variable {
    ($type:ty) => {{
        #[unsafe(link_section = ".gpu_rt.shared")]
        static mut KEY: ::core::mem::MaybeUninit<$type> = ::core::mem::MaybeUninit::uninit();
        // SAFETY: the key is a variable of that section.
        unsafe { $crate::__private::shared_variable((&raw mut KEY).cast()) }
    }};
}

/// Where a kernel leaves its extent for the functions that it calls.
#[inline(always)]
fn extent_variable() -> *mut u64 {
    __shared_variable!(u64).cast()
}

/// Each thread writes the same value, so none needs to wait for another.
#[unsafe(export_name = "__gpu_rt_set_dynamic_extent")]
extern "C" fn set_extent(extent: u64) {
    // SAFETY: the variable is an aligned word.
    unsafe { extent_variable().write_volatile(extent) }
}

#[unsafe(export_name = "__gpu_rt_dynamic_extent")]
extern "C" fn extent() -> u64 {
    // SAFETY: the link step has each kernel that can come here set the variable first.
    unsafe { extent_variable().read() }
}

#[inline(always)]
pub fn dynamic_shared() -> *mut [u8] {
    let extent = __gpu_rt_link_dynamic_extent();
    let start = __gpu_rt_link_dynamic_memory().wrapping_add(extent as u32 as usize);
    ptr::slice_from_raw_parts_mut(start, (extent >> 32) as usize)
}

/// Some value of `T`: the one in `bits`, as far as those are initialized.
#[inline(always)]
pub fn settle<T: Pod>(bits: MaybeUninit<T>) -> T {
    // SAFETY: all bits are frozen, and any bits are a `T`.
    unsafe { bits::map(&bits, |_, word| word).assume_init() }
}

#[inline(always)]
pub fn launch(
    shape: [[u32; 3]; 2],
    shared_bytes: usize,
    body: impl Fn() + Sync,
) -> Result<(), LaunchError> {
    if region::is_parallel() {
        return Err(LaunchError::nested());
    }
    Kernel::new(&body, |body| region::in_turn(body)).run(shape, shared_bytes as u64)
}

#[inline(always)]
pub fn sync_block() {
    __gpu_rt_link_collective();
    // SAFETY: threads that meet at different barriers hang or go on too early. Neither gives safe
    // code access to memory that another thread is using.
    unsafe { arch::sync_block() }
}

/// The mask of the first `lanes` lanes, which a device takes as long as it names the caller.
#[inline(always)]
fn collective(lanes: u32) -> u64 {
    __gpu_rt_link_collective();
    u64::MAX >> (64 - lanes)
}

#[inline(always)]
pub fn sync_warp(lanes: u32) {
    // SAFETY: as in `sync_block`.
    unsafe { arch::sync_warp(collective(lanes)) }
}

#[inline(always)]
pub fn ballot(lanes: u32, vote: bool) -> u64 {
    // SAFETY: if a lane is missing, this hangs or gives a meaningless number.
    unsafe { arch::ballot(collective(lanes), vote) }
}

#[inline(always)]
pub fn shuffle<T: Pod>(lanes: u32, value: T, lane: u32) -> T {
    let mask = collective(lanes);
    // SAFETY: as in `ballot`, and any bits are a `T`.
    unsafe {
        bits::map(&MaybeUninit::new(value), |_, word| arch::shuffle(mask, word, lane)).assume_init()
    }
}
