//! Regions under a plain `cargo run`, on rayon's threads.

use alloc::vec::Vec;
use core::{cmp::Ordering, ops::Range};

use rayon::prelude::*;

use super::{Indexed, Raw, Source, consume::Committed};

/// Rayon splits work as it is stolen. These stretches depend on the length alone, so a reduction
/// over floats always gives the same bits.
fn stretches(len: usize) -> impl IndexedParallelIterator<Item = Range<usize>> {
    let size = len.div_ceil(1024).max(1);
    (0..len.div_ceil(size)).into_par_iter().map(move |index| {
        let start = index * size;
        start..start + size.min(len - start)
    })
}

fn items<S: Source>(source: &Committed<S>) -> impl ParallelIterator<Item = S::Item> {
    // SAFETY: each position comes once.
    (0..source.len()).into_par_iter().filter_map(|position| unsafe { source.take(position) })
}

pub fn drain<S: Source>(source: Committed<S>) {
    items(&source).for_each(drop);
}

pub fn gather<S: Source>(source: Committed<S>) -> Vec<S::Item> {
    items(&source).collect()
}

pub fn any<S: Source<Item = bool>>(source: Committed<S>) -> bool {
    items(&source).any(|item| item)
}

pub fn fold<const IN_ORDER: bool, S: Source>(
    source: Committed<S>,
    identity: impl Fn() -> S::Item + Sync,
    combine: impl Fn(S::Item, S::Item) -> S::Item + Sync,
) -> S::Item {
    // SAFETY: the stretches do not overlap.
    let total = |stretch| unsafe { source.items(stretch) }.fold(identity(), &combine);
    let totals: Vec<_> = stretches(source.len()).map(total).collect();
    totals.into_iter().fold(identity(), &combine)
}

/// # Safety
///
/// `totals` must have room for as many items as the source has.
pub unsafe fn scan<S: Indexed<Item: Copy>>(
    source: Committed<S>,
    combine: impl Fn(S::Item, S::Item) -> S::Item + Sync,
    totals: Raw<S::Item>,
) {
    // SAFETY: the stretches do not overlap.
    let scan = |stretch| unsafe { source.scan(stretch, &combine, totals) };
    let mut carries: Vec<_> = stretches(source.len()).filter_map(scan).collect();
    for index in 1..carries.len() {
        carries[index] = combine(carries[index - 1], carries[index]);
    }
    stretches(source.len()).skip(1).zip(carries).for_each(|(stretch, carry)| {
        for total in stretch.map(|position| totals.at(position)) {
            // SAFETY: the first pass has written it, and no other thread has this stretch.
            unsafe { *total = combine(carry, *total) };
        }
    });
}

pub fn sort<T: Ord + Send>(items: &mut [T]) {
    items.par_sort();
}

pub fn sort_by<T: Send>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering + Sync) {
    items.par_sort_by(compare);
}
