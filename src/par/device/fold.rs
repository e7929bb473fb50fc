//! Reductions, in one kernel. Each warp leaves its total, and the last of a group to do so combines
//! the group's, and so on up. The shape of that tree does not depend on who comes last.

use alloc::vec::Vec;
use core::{
    iter,
    mem::MaybeUninit,
    ops::Range,
    sync::atomic::{
        AtomicU32,
        Ordering::{Acquire, Release},
        fence,
    },
};

use super::{split::Split, warp};
use crate::{
    par::{Raw, Source, consume::Committed},
    region::{self, BLOCK, Kernel, in_turn},
};

/// The totals that one warp combines.
const GROUP: usize = 256;

/// The most neighbouring items that a lane combines at a time, where their order matters.
const RUN: usize = 16;

struct Monoid<I, C> {
    identity: I,
    combine: C,
}

impl<T, I: Fn() -> T, C: Fn(T, T) -> T> Monoid<I, C> {
    #[inline(always)]
    fn fold(&self, items: impl Iterator<Item = T>) -> T {
        in_turn(|| {
            let mut total = (self.identity)();
            for item in items {
                total = (self.combine)(total, item);
            }
            total
        })
    }

    /// Combines the values of all lanes in their order. Lane 0 gets the result.
    #[inline(always)]
    fn fold_lanes(&self, value: T) -> Option<T> {
        let mut value = MaybeUninit::new(value);
        for step in 0..warp::lanes().ilog2() {
            let other = warp::read(&value, warp::lane() ^ 1 << step);
            if warp::lane().is_multiple_of(2 << step) {
                // SAFETY: both lanes still had their values, and the other now forgets its own.
                let (left, right) = unsafe { (value.assume_init_read(), other.assume_init()) };
                value.write(in_turn(|| (self.combine)(left, right)));
            }
        }
        // SAFETY: lane 0 has had a value after each step.
        (warp::lane() == 0).then(|| unsafe { value.assume_init() })
    }
}

/// The caller's run of `size` positions, if the lanes take such runs from the start of `range`.
#[inline(always)]
fn run_of(range: Range<usize>, size: usize) -> Range<usize> {
    let at = |lane: usize| range.start + (lane * size).min(range.end - range.start);
    at(warp::lane())..at(warp::lane() + 1)
}

#[inline(always)]
pub fn fold<const IN_ORDER: bool, S: Source>(
    source: Committed<S>,
    identity: impl Fn() -> S::Item + Sync,
    combine: impl Fn(S::Item, S::Item) -> S::Item + Sync,
) -> S::Item {
    if region::is_parallel() || source.len() == 0 {
        // SAFETY: each position comes once.
        return unsafe { source.items(0..source.len()) }.fold(identity(), combine);
    }
    let split = Split::new(source.len(), BLOCK);
    let warps = split.warps();
    // The levels of the tree lie one behind the other, and each above the first has counters.
    let levels = iter::successors(Some(warps), |&count| (count > 1).then(|| count.div_ceil(GROUP)));
    let nodes: usize = levels.sum();
    let mut memory = (Vec::with_capacity(nodes), alloc::vec![0_u32; nodes - warps]);
    let (totals, arrivals) = (Raw::<S::Item>(memory.0.as_mut_ptr()), Raw(memory.1.as_mut_ptr()));

    let state = (source, Monoid { identity, combine });
    Kernel::roomy(&state, move |(source, monoid)| {
        // SAFETY: the split gives each position to one thread.
        let mut value = unsafe {
            if IN_ORDER {
                fold_stretch(source, monoid, split)
            } else {
                monoid.fold(source.items(split.of_thread()))
            }
        };
        let (mut level, mut index) = (0..warps, warp::in_grid());
        loop {
            if let Some(total) = monoid.fold_lanes(value) {
                // SAFETY: this warp alone comes to this node.
                unsafe { totals.at(level.start + index).write(total) };
            }
            if level.len() == 1 {
                return;
            }
            index /= GROUP;
            let first = level.start + index * GROUP;
            let group = first..level.end.min(first + GROUP);
            level = level.end..level.end + level.len().div_ceil(GROUP);
            // SAFETY: the node above the group has a counter, which is only used atomically.
            let arrived = unsafe { AtomicU32::from_ptr(arrivals.at(level.start - warps + index)) };
            if warp::once(|| arrived.fetch_add(1, Release)) as usize + 1 != group.len() {
                return;
            }
            fence(Acquire);
            warp::sync();
            // With a known bound, the loop is not unrolled at the cost of the main one's registers.
            let nodes = run_of(group, GROUP / warp::lanes());
            let nodes = (0..GROUP / warp::lanes())
                .map(|step| nodes.start + step)
                .filter(|node| nodes.contains(node));
            // SAFETY: all totals of the group are written, and each is read by one lane.
            value = monoid.fold(nodes.map(|node| unsafe { totals.at(node).read() }));
        }
    })
    .run_blocks(split.blocks());
    // SAFETY: the last warp has written the root, and all other nodes have been moved into it.
    unsafe { totals.at(nodes - 1).read() }
}

/// The total of the warp's stretch on lane 0, and the identity on the others.
///
/// # Safety
///
/// The stretch must be the warp's to take.
#[inline(always)]
unsafe fn fold_stretch<S: Source>(
    source: &Committed<S>,
    monoid: &Monoid<impl Fn() -> S::Item, impl Fn(S::Item, S::Item) -> S::Item>,
    split: Split,
) -> S::Item {
    let (mut rest, mut total) = (split.of_warp(), in_turn(&monoid.identity));
    let size = rest.len().div_ceil(warp::lanes()).min(RUN);
    while !rest.is_empty() {
        // SAFETY: the runs of the lanes do not overlap.
        let own = monoid.fold(unsafe { source.items(run_of(rest.clone(), size)) });
        if let Some(round) = monoid.fold_lanes(own) {
            total = (monoid.combine)(total, round);
        }
        rest.start += rest.len().min(size * warp::lanes());
    }
    total
}
