//! Sorts integers by their bytes, from the lowest.
//!
//! In each pass, every block counts the digits of its stretch, a scan turns the counts into places,
//! and every block moves its keys there. It sorts each tile in shared memory first, so that
//! neighbouring threads write to neighbouring places.

use alloc::vec::Vec;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{MOST_ROWS, gather::running_totals, merge_sort, split::Split, warp};
use crate::{
    arch,
    par::{self, Raw},
    region::{self, BLOCK, Kernel},
};

/// Each thread of a block also stands for one digit.
const DIGITS: usize = 256;
const _: () = assert!(DIGITS == BLOCK);

const MOST_WARPS: usize = BLOCK / 32;
const TILE_BYTES: usize = 16 << 10;

trait Key: Copy + Send + Sync {
    const LAST: Self;
    /// The keys of each thread in a tile.
    const ROWS: usize = if size_of::<Self>() == 8 { 8 } else { 16 };

    fn digit(self, byte: u32) -> usize;
}

pub trait Sort: Sized {
    fn sort(items: &mut [Self]);
}

impl<T: Ord + Send + Sync> Sort for T {
    #[inline(always)]
    default fn sort(items: &mut [T]) {
        merge_sort::sort_by(items, |left, right| left.cmp(right));
    }
}

macro_rules! keys {
    ($($type:ty)*) => {$(
        impl Key for $type {
            const LAST: Self = Self::MAX;

            #[inline(always)]
            fn digit(self, byte: u32) -> usize {
                (self ^ Self::MIN).wrapping_shr(8 * byte) as u8 as usize
            }
        }

        impl Sort for $type {
            #[inline(always)]
            fn sort(keys: &mut [Self]) {
                if region::is_parallel() || keys.len() <= 1 { keys.sort_unstable() } else { sort_keys(keys) }
            }
        }
    )*};
}
keys!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

#[inline(always)]
pub fn sort<T: Ord + Send + Sync>(items: &mut [T]) {
    Sort::sort(items);
}

fn sort_keys<K: Key>(keys: &mut [K]) {
    let split = Split::new(keys.len(), K::ROWS * BLOCK);
    let (mut spare, mut counts) =
        (Vec::with_capacity(keys.len()), Vec::with_capacity(DIGITS * split.blocks()));
    let (mut from, mut to) = (Raw(keys.as_mut_ptr()), Raw(spare.as_mut_ptr()));
    for byte in 0..size_of::<K>() as u32 {
        let count_of = Raw(counts.as_mut_ptr());
        // SAFETY: both arrays have the split's length, and there is room for each block's counts.
        // The first kernel writes all of those, and the second gets their running totals.
        unsafe {
            Kernel::new(&(), move |()| count(from, split, byte, count_of))
                .run_blocks(split.blocks());
            counts.set_len(DIGITS * split.blocks());
            let ends = running_totals(&counts);
            Kernel::new(&(&counts[..], &ends[..]), move |(counts, ends)| {
                let first = ends
                    .get_unchecked(own_count())
                    .wrapping_sub(*counts.get_unchecked(own_count()));
                scatter(from, to, split, byte, first);
            })
            .run_blocks(split.blocks());
        }
        (from, to) = (to, from);
    }
    if size_of::<K>() == 1 {
        // SAFETY: the only pass has filled the spare array.
        par::iter(keys).enumerate().for_each(move |(index, key)| *key = unsafe { *from.at(index) });
    }
}

/// The index of the count for the caller's digit and block, in the order of the sorted keys.
#[inline(always)]
fn own_count() -> usize {
    arch::thread_id(0) as usize * arch::grid_size(0) as usize + arch::block_id(0) as usize
}

#[inline(always)]
fn sync_block() {
    // SAFETY: all threads of a block go the same way through these kernels.
    unsafe { arch::sync_block() }
}

/// For each warp, a counter of each digit.
#[inline(always)]
fn counters(warp: usize) -> Raw<u32> {
    Raw(crate::__shared_variable!([[u32; DIGITS]; MOST_WARPS])
        .cast::<u32>()
        .wrapping_add(warp * DIGITS))
}

/// # Safety
///
/// `keys` must have the split's length, and `counts` room for those of each block.
#[inline(always)]
unsafe fn count<K: Key>(keys: Raw<K>, split: Split, byte: u32, counts: Raw<usize>) {
    let digit = arch::thread_id(0) as usize;
    // SAFETY: the caller vouches for the arrays. Barriers part the atomic accesses from the others.
    unsafe {
        (0..warp::per_block()).for_each(|warp| counters(warp).at(digit).write(0));
        sync_block();
        for position in split.of_thread() {
            AtomicU32::from_ptr(counters(warp::in_block()).at((*keys.at(position)).digit(byte)))
                .fetch_add(1, Relaxed);
        }
        sync_block();
        counts
            .at(own_count())
            .write((0..warp::per_block()).map(|warp| *counters(warp).at(digit) as usize).sum());
    }
}

/// Counts `digit` for the caller's warp, and returns how many of its keys had it before this one.
/// `all` is the mask of the warp's lanes.
///
/// # Safety
///
/// The warp's counters must be initialized, and its own until the next barrier.
#[inline(always)]
unsafe fn rank_in_warp(digit: usize, all: u64) -> u32 {
    // The low half of the mask is −1.
    let one = (all as u32).wrapping_neg();
    // A vote for each bit is faster than the hardware's match of many different values.
    let others = (0..8).fold(0, |others, bit| {
        let is_set = digit as u32 & one << bit != 0;
        others | warp::ballot(is_set) ^ if is_set { all } else { 0 }
    });
    let peers = !others & all;
    let (counter, rank) = (counters(warp::in_block()).at(digit), warp::rank(peers) as u32);
    // SAFETY: all peers read the counter before the first of them writes it.
    unsafe {
        let before = *counter;
        warp::sync();
        if rank == 0 {
            *counter = before + peers.count_ones();
        }
        warp::sync();
        before + rank
    }
}

/// The sum of `value` over the threads of the block that come before the caller. It has a barrier.
#[inline(always)]
fn sum_before(value: u32) -> u32 {
    let sums = Raw(crate::__shared_variable!([u32; MOST_WARPS]).cast::<u32>());
    let sum = crate::grid::warp::scan(value, |left, right| left + right);
    // SAFETY: each warp's last lane writes its sum, and the others read it after the barrier.
    unsafe {
        if warp::lane() == warp::lanes() - 1 {
            sums.at(warp::in_block()).write(sum);
        }
        sync_block();
        let earlier = |warp| if warp < warp::in_block() { *sums.at(warp) } else { 0 };
        (0..warp::per_block()).map(earlier).sum::<u32>() + sum - value
    }
}

/// Moves the keys of the block's stretch. The first that has the caller's digit goes to `next`.
///
/// # Safety
///
/// Both arrays must have the split's length, and `next` must come from the counts of these keys.
#[inline(always)]
unsafe fn scatter<K: Key>(from: Raw<K>, to: Raw<K>, split: Split, byte: u32, mut next: usize) {
    let sorted = Raw(crate::__shared_variable!([u64; TILE_BYTES / 8]).cast::<K>());
    // For each digit, how far its keys' places lie behind their positions in the sorted tile.
    let shifts = Raw(crate::__shared_variable!([usize; DIGITS]).cast::<usize>());
    let (thread, mut rest) = (arch::thread_id(0) as usize, split.of_block());
    // With constant masks, LLVM would test a digit's bits by shifts, in a quarter more instructions.
    let all = warp::ballot(true);
    while !rest.is_empty() {
        let len = rest.len().min(K::ROWS * BLOCK) as u32;
        // Each key's digit lies above its rank, which saves a register.
        let (mut keys, mut ranks) = ([K::LAST; MOST_ROWS], [0; MOST_ROWS]);
        // SAFETY: only positions within the stretch are read, and a short tile is filled up with
        // keys that sort last and are not written. The ranks are those of a permutation of the tile.
        // A barrier lies between any write to shared memory and another warp's access to it.
        unsafe {
            let first = warp::in_block() * K::ROWS * warp::lanes() + warp::lane();
            let (own, left) = (from.at(rest.start + first), len as i32 - first as i32);
            unrolled!(row in K::ROWS, {
                if left > (row * warp::lanes()) as i32 {
                    keys[row] = *own.add(row * warp::lanes());
                }
            });
            (0..warp::per_block()).for_each(|warp| counters(warp).at(thread).write(0));
            sync_block();
            unrolled!(row in K::ROWS, {
                let digit = keys[row].digit(byte);
                ranks[row] = ((digit as u32) << 16) + rank_in_warp(digit, all);
            });
            sync_block();

            let total = (0..warp::per_block()).map(|warp| *counters(warp).at(thread)).sum();
            let first = sum_before(total);
            (0..warp::per_block())
                .fold(first, |start, warp| start + counters(warp).at(thread).replace(start));
            shifts.at(thread).write(next.wrapping_sub(first as usize));
            next += total as usize;
            sync_block();

            unrolled!(row in K::ROWS, {
                let start = *counters(warp::in_block()).at((ranks[row] >> 16) as usize);
                sorted.at((start + (ranks[row] & 0xffff)) as usize).write(keys[row]);
            });
            sync_block();
            let (own, left) = (to.at(thread), len as i32 - thread as i32);
            unrolled!(row in K::ROWS, {
                if left > (row * BLOCK) as i32 {
                    let key = *sorted.at(thread + row * BLOCK);
                    own.wrapping_add(*shifts.at(key.digit(byte))).wrapping_add(row * BLOCK).write(key);
                }
            });
        }
        rest.start += len as usize;
    }
}
