//! A stable sort by comparing.
//!
//! Each thread sorts a short run, and each pass then merges neighbouring runs. For that, one region
//! finds where each piece of the output starts in the two runs, and another merges the pieces.
//!
//! A thread only compares, and notes where the items of its piece come from. Its warp then moves
//! them side by side, which takes far fewer writes to memory than a piece for each lane would.

use alloc::vec::Vec;
use core::{cmp::Ordering, mem::MaybeUninit, ops::Range};

use super::warp;
use crate::{
    arch, handover,
    par::{self, Raw},
    region::{self, BLOCK, Kernel, in_turn},
};

/// The items that a thread sorts, and those that it merges.
const PIECE: usize = 16;

/// Where the items of a piece come from.
trait Plan: Copy {
    /// The position in the input of the item that goes to `place` in the output.
    fn source(self, place: usize) -> usize;
}

/// An order of the piece's own items, with four bits for each place.
#[derive(Clone, Copy)]
struct Order(u64);

impl Plan for Order {
    #[inline(always)]
    fn source(self, place: usize) -> usize {
        place / PIECE * PIECE + (self.0 >> (place % PIECE * 4)) as usize % PIECE
    }
}

/// A stretch of each of two runs.
#[derive(Clone, Copy)]
struct Merge {
    first_one: usize,
    first_other: usize,
    /// A bit for each place that takes from the second.
    others: u32,
}

impl Plan for Merge {
    #[inline(always)]
    fn source(self, place: usize) -> usize {
        let (place, bit) = (place % PIECE, 1 << (place % PIECE));
        let others = (self.others & (bit - 1)).count_ones() as usize;
        if self.others & bit != 0 {
            self.first_other + others
        } else {
            self.first_one + place - others
        }
    }
}

/// A pass over runs of `width` items.
struct Pass<'a, T, C> {
    from: Raw<T>,
    len: usize,
    width: usize,
    compare: &'a C,
}

impl<T, C> Copy for Pass<'_, T, C> {}

impl<T, C> Clone for Pass<'_, T, C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, C: Fn(&T, &T) -> Ordering + Sync> Pass<'_, T, C> {
    /// The two runs that `piece` comes from, and its part of what they merge to.
    #[inline(always)]
    fn runs_of(self, piece: usize) -> [Range<usize>; 3] {
        let within = |position: usize| position.min(self.len);
        let (first, output) = ((piece * PIECE) & !(2 * self.width - 1), piece * PIECE);
        let middle = within(first + self.width);
        [first..middle, middle..within(middle + self.width), output..within(output + PIECE)]
    }

    /// # Safety
    ///
    /// Both positions must be below the length.
    #[inline(always)]
    unsafe fn is_before(self, one: usize, other: usize) -> bool {
        // SAFETY: the caller vouches for the positions, and a pass does not write to its input.
        unsafe { (self.compare)(&*self.from.at(one), &*self.from.at(other)) }.is_lt()
    }

    /// Sorts by inserting, which gives a permutation whatever the comparisons say.
    #[inline(always)]
    fn order(self, piece: usize) -> Order {
        let (first, mut order) = (piece * PIECE, Order(0));
        for index in 1..PIECE.min(self.len - first) {
            let (mut low, mut high) = (0, index);
            while low < high {
                let middle = (low + high) / 2;
                // SAFETY: the order so far has the piece's items before `index`.
                match unsafe { self.is_before(first + index, order.source(first + middle)) } {
                    true => high = middle,
                    false => low = middle + 1,
                }
            }
            let earlier = (1 << (4 * low)) - 1;
            order.0 = order.0 & earlier | (index as u64) << (4 * low) | (order.0 & !earlier) << 4;
        }
        order
    }

    /// The first item of the left run that does not come before `piece`.
    #[inline(always)]
    fn find_start(self, piece: usize) -> usize {
        let [left, right, output] = self.runs_of(piece);
        let before = output.start - left.start;
        let (mut low, mut high) = (before.saturating_sub(right.len()), before.min(left.len()));
        while low < high {
            let taken = low.midpoint(high);
            // SAFETY: the bounds of the search keep both positions within their runs.
            match unsafe { self.is_before(right.start + before - taken - 1, left.start + taken) } {
                true => high = taken,
                false => low = taken + 1,
            }
        }
        left.start + low
    }

    /// # Safety
    ///
    /// `starts` must be what `find_start` gave.
    #[inline(always)]
    unsafe fn merge(self, piece: usize, starts: &[usize]) -> Merge {
        let [left, right, output] = self.runs_of(piece);
        let mut ones =
            starts[piece]..if output.end == right.end { left.end } else { starts[piece + 1] };
        // If this holds for all pieces, each item moves exactly once, whatever `compare` says.
        assert!(
            ones.start <= ones.end && ones.len() <= output.len(),
            "the comparison does not implement a total order"
        );
        let first_other = right.start + (output.start - ones.start);
        let mut others = first_other..first_other + (output.len() - ones.len());
        let mut merge = Merge { first_one: ones.start, first_other, others: 0 };
        let mut bit = 1_u32;
        while !ones.is_empty() && !others.is_empty() {
            // SAFETY: the two ranges lie within their runs.
            let takes_other = unsafe { self.is_before(others.start, ones.start) };
            (ones.start, others.start) =
                (ones.start + usize::from(!takes_other), others.start + usize::from(takes_other));
            merge.others |= if takes_other { bit } else { 0 };
            bit <<= 1;
        }
        // The rest comes from the run that has some left.
        merge.others |= if ones.is_empty() { !(bit - 1) } else { 0 };
        merge
    }

    /// Moves the items to `to` by the plan for each piece.
    ///
    /// # Safety
    ///
    /// `to` must have room for the items, and the plans together must name each item once.
    #[inline(always)]
    unsafe fn run<P: Plan>(self, to: Raw<T>, plan: impl Fn(usize) -> P + Sync) {
        let (from, len, pieces) = (self.from, self.len, self.len.div_ceil(PIECE));
        let kernel = Kernel::roomy(&plan, move |plan| {
            let mut first = warp::in_grid() * warp::lanes();
            while first < pieces {
                let piece = first + warp::lane();
                let own = in_turn(|| match piece < pieces {
                    true => MaybeUninit::new(plan(piece)),
                    false => MaybeUninit::uninit(),
                });
                for row in 0..PIECE {
                    let offset = row * warp::lanes() + warp::lane();
                    let (plan, place) = (warp::read(&own, offset / PIECE), first * PIECE + offset);
                    if place < len {
                        // SAFETY: the place's piece has a plan, and no other thread has the place.
                        unsafe {
                            let source = from.at(plan.assume_init().source(place));
                            to.at(place).copy_from_nonoverlapping(source, 1);
                        }
                    }
                }
                first += arch::grid_size(0) as usize * BLOCK;
            }
        });
        kernel.run_blocks(pieces.div_ceil(BLOCK).min(handover::regions().ample_blocks as usize));
    }
}

#[inline(always)]
pub fn sort_by<T: Send + Sync>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering + Sync) {
    if region::is_parallel() || size_of::<T>() == 0 || items.len() <= 1 {
        return items.sort_by(compare);
    }
    // Nothing unwinds on a device, so no one sees the slice while its items are elsewhere.
    let (home, len) = (Raw(items.as_mut_ptr()), items.len());
    let mut spare = Vec::with_capacity(len);
    let first = Pass { from: home, len, width: PIECE, compare: &compare };
    let (mut pass, mut to) = (Pass { from: Raw(spare.as_mut_ptr()), ..first }, home);
    // SAFETY: each order is a permutation of its piece.
    unsafe { first.run(pass.from, move |piece| first.order(piece)) };
    while pass.width < len {
        let starts: Vec<_> =
            par::iter(0..len.div_ceil(PIECE)).map(move |piece| pass.find_start(piece)).collect();
        let starts = &starts[..];
        // SAFETY: these are the pass's starts, and `merge` checks that they fit together.
        unsafe { pass.run(to, move |piece| pass.merge(piece, starts)) };
        (pass.from, to, pass.width) = (to, pass.from, 2 * pass.width);
    }
    let from = pass.from;
    if from.0 != home.0 {
        // SAFETY: each item moves back to a place of its own.
        par::iter(0..len).for_each(move |index| unsafe {
            home.at(index).copy_from_nonoverlapping(from.at(index), 1)
        });
    }
}
