//! Collects the items that a filter has left, in their order.
//!
//! Each warp packs those of its stretch at the stretch's start in a scratch area, and a second
//! kernel closes the gaps. A long source goes through in batches, so that the area stays small.

use alloc::vec::Vec;

use gpu_rt_abi::heap::PAGE_SIZE;

use super::{split::Split, warp};
use crate::{
    handover,
    par::{self, Raw, Source, consume::Committed},
    region::{self, BLOCK, Kernel, in_turn},
};

/// The size of the area, unless that is more than an eighth of the heap.
const SCRATCH_BYTES: usize = 256 << 20;

#[inline(always)]
pub fn gather<S: Source>(source: Committed<S>) -> Vec<S::Item> {
    let len = source.len();
    if region::is_parallel() || len == 0 {
        // SAFETY: each position comes once.
        return unsafe { source.items(0..len) }.collect();
    }
    let bytes = SCRATCH_BYTES.min((handover::config().heap.max_pages * PAGE_SIZE / 8) as usize);
    let mut batch = bytes.checked_div(size_of::<S::Item>()).unwrap_or(len).clamp(1, len);
    let mut scratch = Vec::new();
    // A full heap makes for more batches.
    while batch > BLOCK && scratch.try_reserve_exact(batch).is_err() {
        batch /= 4;
    }
    scratch.reserve_exact(batch);
    let packed = Raw::<S::Item>(scratch.as_mut_ptr());

    let mut batches = Vec::new();
    for first in (0..len).step_by(batch) {
        let split = Split::new(batch.min(len - first), BLOCK);
        let mut counts = Vec::with_capacity(split.warps());
        let count_of = Raw::<usize>(counts.as_mut_ptr());
        Kernel::roomy(&source, move |source| {
            let (stretch, mut count) = (split.of_warp(), 0);
            for row in 0..stretch.len().div_ceil(warp::lanes()) {
                let position = stretch.start + row * warp::lanes() + warp::lane();
                let item = in_turn(|| {
                    // SAFETY: the split gives each position to one lane.
                    (position < stretch.end).then(|| unsafe { source.take(first + position) })?
                });
                let kept = warp::ballot(item.is_some());
                if let Some(item) = item {
                    // SAFETY: the place is within the warp's stretch, and no other item gets it.
                    unsafe { packed.at(stretch.start + count + warp::rank(kept)).write(item) };
                }
                count += kept.count_ones() as usize;
            }
            // SAFETY: there is room for a count of each warp, which its lane 0 writes.
            (warp::lane() == 0).then(|| unsafe { count_of.at(warp::in_grid()).write(count) });
        })
        .run_blocks(split.blocks());
        // SAFETY: the kernel has written all counts, and has packed that many items for each warp.
        unsafe {
            counts.set_len(split.warps());
            batches.push(close_gaps(packed, split, &counts));
        }
    }
    drop(scratch);
    concatenate(batches)
}

/// Moves the items out of the scratch area.
///
/// # Safety
///
/// Each warp's stretch must start with as many items as its count says.
unsafe fn close_gaps<T: Send>(packed: Raw<T>, split: Split, counts: &[usize]) -> Vec<T> {
    let ends = running_totals(counts);
    let total = ends.last().copied().unwrap_or(0);
    let mut items = Vec::with_capacity(total);
    let room = Raw::<T>(items.as_mut_ptr());
    if total != 0 {
        Kernel::roomy(&(counts, &ends[..]), move |(counts, ends)| {
            let count = counts[warp::in_grid()];
            let (from, to) = (split.of_warp().start, ends[warp::in_grid()] - count);
            for index in (warp::lane()..count).step_by(warp::lanes()) {
                // SAFETY: each item moves once, to a place of its own below the total.
                unsafe { room.at(to + index).copy_from_nonoverlapping(packed.at(from + index), 1) };
            }
        })
        .run_blocks(split.blocks());
    }
    // SAFETY: all places are filled.
    unsafe { items.set_len(total) };
    items
}

/// This is not generic, so a program has its kernel once.
#[inline(never)]
pub fn running_totals(counts: &[usize]) -> Vec<usize> {
    par::iter(counts).copied().scan(usize::wrapping_add)
}

/// A growing vector would have one thread copy all that came before.
fn concatenate<T: Send>(mut batches: Vec<Vec<T>>) -> Vec<T> {
    batches.retain(|batch| !batch.is_empty());
    if batches.len() <= 1 {
        return batches.pop().unwrap_or_default();
    }
    let mut all = Vec::with_capacity(batches.iter().map(Vec::len).sum());
    for batch in batches {
        let len = all.len() + batch.len();
        par::iter(batch)
            .zip(all.spare_capacity_mut())
            .for_each(|(item, place)| _ = place.write(item));
        // SAFETY: the batch's items are now behind the others.
        unsafe { all.set_len(len) };
    }
    all
}
