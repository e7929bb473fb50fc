//! What the lanes of a warp do together.
//!
//! A warp has 32 or 64 [lanes](super::lane_count) on a device, and 1 on the host; the last one of
//! a block may have fewer. Every lane of the warp must make the same call. If one does not, the
//! program hangs or gets meaningless values, and the CPU device faults.
//!
//! ```
//! use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
//! use gpu_rt::grid::{self, Launch, warp};
//!
//! let total = AtomicUsize::new(0);
//! Launch::new(3, 100).run(|| {
//!     let sum = warp::reduce(grid::thread_index(), |a, b| a + b);
//!     if grid::lane_index() == 0 {
//!         total.fetch_add(sum, Relaxed);
//!     }
//! })?;
//! assert_eq!(total.into_inner(), (0..300).sum());
//! # Ok::<(), grid::LaunchError>(())
//! ```

use bytemuck::Pod;

use super::{lane_count, lane_index, thread_index_in_block, threads_per_block};
use crate::sys;

/// The number of lanes that the caller's warp has.
#[inline(always)]
pub fn size() -> usize {
    let first = thread_index_in_block() - lane_index();
    (threads_per_block() as u32 - first as u32).min(lane_count() as u32) as usize
}

/// Waits for the other lanes, and shows each what the others have written.
#[inline(always)]
pub fn sync() {
    sys::sync_warp(size() as u32);
}

/// The votes of all lanes: bit `n` is that of lane `n`.
#[inline(always)]
pub fn ballot(vote: bool) -> u64 {
    sys::ballot(size() as u32, vote)
}

/// Whether any lane votes yes.
#[inline(always)]
pub fn any(vote: bool) -> bool {
    ballot(vote) != 0
}

/// Whether all lanes vote yes.
#[inline(always)]
pub fn all(vote: bool) -> bool {
    !any(!vote)
}

/// The `value` of `lane`, which each lane chooses for itself. If the warp has no such lane, the
/// caller gets its own.
#[inline(always)]
pub fn shuffle<T: Pod>(value: T, lane: usize) -> T {
    let lane = if lane < size() { lane } else { lane_index() };
    sys::shuffle(size() as u32, value, lane as u32)
}

/// Combines the values of all lanes in their order. Each lane gets the same result, bit for bit.
#[inline(always)]
pub fn reduce<T: Pod>(mut value: T, combine: impl Fn(T, T) -> T) -> T {
    for step in 0..lane_count().ilog2() {
        // All lanes of a group of this size have its total, and its first lane is there if any is.
        let other_group = (lane_index() >> step ^ 1) << step;
        let other = shuffle(value, other_group);
        if other_group < size() {
            let (left, right) =
                if other_group < lane_index() { (other, value) } else { (value, other) };
            value = combine(left, right);
        }
    }
    value
}

/// Combines the values of the lanes up to the caller's, and its own.
#[inline(always)]
pub fn scan<T: Pod>(mut value: T, combine: impl Fn(T, T) -> T) -> T {
    for step in 0..lane_count().ilog2() {
        let before = shuffle(value, lane_index().wrapping_sub(1 << step));
        if lane_index() >= 1 << step {
            value = combine(before, value);
        }
    }
    value
}
