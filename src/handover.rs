//! The global that the loader fills in before `_begin`.

use core::{
    cell::UnsafeCell,
    mem::MaybeUninit,
    sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed},
};

use gpu_rt_abi::{
    bulk::BulkConfig,
    handover::{Config, Handover, POSTABLE_DESCRIPTORS, Signals},
    region::RegionConfig,
};

#[repr(transparent)]
struct Exported(UnsafeCell<MaybeUninit<Handover>>);

// SAFETY: the functions below read the fields that are constant, or use atomic accesses.
unsafe impl Sync for Exported {}

#[unsafe(export_name = gpu_rt_abi::handover_symbol!())]
static HANDOVER: Exported = Exported(UnsafeCell::new(MaybeUninit::zeroed()));

#[inline]
fn handover() -> *mut Handover {
    HANDOVER.0.get().cast()
}

#[inline]
pub fn config() -> &'static Config {
    // SAFETY: the loader writes the configuration before the first kernel, and never again.
    unsafe { &(*handover()).config }
}

#[inline]
pub fn regions() -> &'static RegionConfig {
    // SAFETY: as for the rest of the configuration.
    unsafe { &(*handover()).regions }
}

#[inline]
pub fn bulk() -> &'static BulkConfig {
    // SAFETY: as for the rest of the configuration.
    unsafe { &(*handover()).bulk }
}

#[inline]
pub fn signals() -> *mut Signals {
    config().signals as *mut Signals
}

/// Whether a write to `descriptor` may return before the host has done it.
#[inline]
pub fn is_postable(descriptor: u32) -> bool {
    let index = descriptor as usize;
    // SAFETY: the index is in bounds. The host changes the byte, hence the volatile read; either
    // value is right while it does.
    index < POSTABLE_DESCRIPTORS
        && unsafe { (&raw const (*handover()).postable[index]).read_volatile() != 0 }
}

/// 0, and then the first [`Ending`](gpu_rt_abi::handover::Ending).
#[inline]
pub fn ending() -> &'static AtomicU32 {
    // SAFETY: the field is aligned, and the device accesses it only through this reference. The
    // host only ever replaces the whole word by a valid nonzero value.
    unsafe { AtomicU32::from_ptr(&raw mut (*handover()).ending) }
}

/// Counts a panic, and returns how many came before it.
pub fn count_panic() -> u64 {
    // SAFETY: the field is aligned, and the device accesses it only here.
    unsafe { AtomicU64::from_ptr(&raw mut (*handover()).panics) }.fetch_add(1, Relaxed)
}

/// Element `index` of an array of atomics that the loader has allocated.
///
/// # Safety
///
/// `array` must be the address of more than `index` values of `T` that last for the run.
#[inline]
pub unsafe fn element<T: Sync>(array: u64, index: usize) -> &'static T {
    // SAFETY: the caller vouches for the array.
    unsafe { &*(array as *const T).add(index) }
}
