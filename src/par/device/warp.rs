//! The full warps of a region's blocks, and what their lanes do with values of any type.
//!
//! Every lane must make the same calls.

use core::mem::MaybeUninit;

use crate::{
    arch, bits,
    region::{self, BLOCK},
    warp::Lanes,
};

#[inline(always)]
pub fn lanes() -> usize {
    arch::lane_count() as usize
}

#[inline(always)]
pub fn lane() -> usize {
    arch::thread_id(0) as usize % lanes()
}

#[inline(always)]
pub fn per_block() -> usize {
    BLOCK / lanes()
}

#[inline(always)]
pub fn in_block() -> usize {
    arch::thread_id(0) as usize / lanes()
}

#[inline(always)]
pub fn in_grid() -> usize {
    arch::block_id(0) as usize * per_block() + in_block()
}

/// The mask of all lanes.
#[inline(always)]
pub fn all() -> u64 {
    u64::MAX >> (64 - lanes())
}

/// How many lanes of `mask` come before the caller.
#[inline(always)]
pub fn rank(mask: u64) -> usize {
    (mask & ((1 << lane()) - 1) & all()).count_ones() as usize
}

#[inline(always)]
pub fn ballot(vote: bool) -> u64 {
    // SAFETY: every lane makes this call, by the rule of this module.
    unsafe { arch::ballot(all(), vote) }
}

/// Shows each lane what the others have written.
#[inline(always)]
pub fn sync() {
    // SAFETY: as in `ballot`.
    unsafe { arch::sync_warp(all()) }
}

/// The bits that `value` has on `lane`.
///
/// If a lane has panicked and left, its bits are lost, and the others leave too.
#[inline(always)]
pub fn read<T>(value: &MaybeUninit<T>, lane: usize) -> MaybeUninit<T> {
    region::leave_if_deserted(Lanes::all());
    // A value that is large enough for a pointer may lead to memory that its lane has written.
    if size_of::<T>() >= size_of::<usize>() {
        sync();
    }
    // SAFETY: as in `ballot`.
    bits::map(value, |_, word| unsafe { arch::shuffle(all(), word, lane as u32) })
}

/// What `make` gives on lane 0, which alone calls it.
#[inline(always)]
pub fn once<T: Copy>(make: impl FnOnce() -> T) -> T {
    let value = if lane() == 0 { MaybeUninit::new(make()) } else { MaybeUninit::uninit() };
    // SAFETY: lane 0 has a value.
    unsafe { read(&value, 0).assume_init() }
}
