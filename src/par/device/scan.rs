//! Running totals, in one pass over the items.
//!
//! A warp takes a tile, keeps it in registers, and posts its total. The tiles form a tree with as
//! many branches as a warp has lanes, and the last tile under a node also posts that node's total.
//! So a tile learns what comes before it from one round of loads for each level, and the totals are
//! always grouped in the same way. A warp waits only for tiles that were taken before its own, which
//! are resident.

use alloc::vec::Vec;
use core::{
    marker::PhantomData,
    mem::MaybeUninit,
    sync::atomic::{
        AtomicU64,
        Ordering::{Acquire, Relaxed, Release},
        fence,
    },
};

use super::{MOST_ROWS, warp};
use crate::{
    arch, bits, ending, handover,
    par::{self, Indexed, Raw, consume::Committed},
    region::{self, Kernel, in_turn},
};

/// The items of each lane in a tile, which take 32 registers if they can.
const fn rows<T>() -> usize {
    match bits::words::<T>() {
        0 | 1 => MOST_ROWS,
        words @ ..MOST_ROWS => MOST_ROWS / words,
        _ => 1,
    }
}

/// The posted totals. Each word of one has a flag beside it, so small totals need no fence.
struct Board<T>(Raw<AtomicU64>, PhantomData<T>);

impl<T: Copy> Board<T> {
    const POSTED: u64 = 1 << 32;
    const MAY_POINT: bool = size_of::<T>() >= size_of::<usize>();

    /// # Safety
    ///
    /// The board must have the node.
    #[inline(always)]
    unsafe fn word(&self, node: usize, index: usize) -> &AtomicU64 {
        // SAFETY: the caller vouches for the node, and the words start behind the ticket counter.
        unsafe { &*self.0.at(1 + node * bits::words::<T>() + index) }
    }

    /// # Safety
    ///
    /// The board must have the node.
    #[inline(always)]
    unsafe fn post(&self, node: usize, total: T) {
        if Self::MAY_POINT {
            fence(Release);
        }
        bits::map(&MaybeUninit::new(total), |index, word| {
            // SAFETY: the caller vouches for the node.
            unsafe { self.word(node, index) }.store(Self::POSTED | u64::from(word), Relaxed);
            word
        });
    }

    /// # Safety
    ///
    /// The board must have the node.
    #[inline(always)]
    unsafe fn wait_for(&self, node: usize) -> MaybeUninit<T> {
        let total = bits::map(&MaybeUninit::uninit(), |index, _| {
            loop {
                // SAFETY: the caller vouches for the node.
                let word = unsafe { self.word(node, index) }.load(Relaxed);
                if word & Self::POSTED != 0 {
                    break word as u32;
                }
                // The tile's warp may have panicked.
                if ending::has_ended() {
                    arch::exit_thread();
                }
                arch::pause(0);
            }
        });
        if Self::MAY_POINT {
            fence(Acquire);
        }
        total
    }
}

/// The running total of the values of the first `count` lanes.
///
/// # Safety
///
/// Those lanes must have values.
#[inline(always)]
unsafe fn scan_lanes<T: Copy>(
    mut value: MaybeUninit<T>,
    count: usize,
    combine: &impl Fn(T, T) -> T,
) -> MaybeUninit<T> {
    for step in 0..warp::lanes().ilog2() {
        let before = warp::read(&value, warp::lane().wrapping_sub(1 << step) % warp::lanes());
        if (1 << step..count).contains(&warp::lane()) {
            // SAFETY: both lanes are among the first `count`.
            value.write(combine(unsafe { before.assume_init() }, unsafe { value.assume_init() }));
        }
    }
    value
}

/// Posts the total of a tile, which the last one need not have, and returns that of all before it.
///
/// # Safety
///
/// The board must have the nodes of a tree over `tiles` tiles.
#[inline(always)]
unsafe fn look_back<T: Copy>(
    board: &Board<T>,
    tile: usize,
    tiles: usize,
    mut own: Option<T>,
    combine: &impl Fn(T, T) -> T,
) -> Option<T> {
    let (mut level, mut index, mut before) = (0..tiles, tile, None);
    while index != 0 || own.is_some() {
        let (node, siblings) = (level.start + index, index % warp::lanes());
        if let Some(total) = own.filter(|_| warp::lane() == 0) {
            // SAFETY: the node is one of the tree's.
            unsafe { board.post(node, total) };
        }
        own = own.filter(|_| siblings == warp::lanes() - 1);
        if siblings != 0 {
            // SAFETY: so are its earlier siblings, and each of the first lanes gets one's total.
            let earlier = unsafe {
                let total = match warp::lane() < siblings {
                    true => board.wait_for(node - siblings + warp::lane()),
                    false => MaybeUninit::uninit(),
                };
                warp::read(&scan_lanes(total, siblings, combine), siblings - 1).assume_init()
            };
            before = Some(before.map_or(earlier, |nearer| combine(earlier, nearer)));
            own = own.map(|own| combine(earlier, own));
        }
        level = level.end..level.end + level.len().div_ceil(warp::lanes());
        index /= warp::lanes();
    }
    before
}

/// What the last lane has.
#[inline(always)]
fn last<T: Copy>(value: T) -> T {
    // SAFETY: all lanes have values.
    unsafe { warp::read(&MaybeUninit::new(value), warp::lanes() - 1).assume_init() }
}

/// `take` and `write` are for the caller's item in a row.
#[inline(always)]
fn scan_tile<T: Copy>(
    take: impl Fn(usize) -> T,
    write: impl Fn(usize, T),
    look_back: impl FnOnce(Option<T>) -> Option<T>,
    combine: &impl Fn(T, T) -> T,
) {
    let (mut values, mut total) = ([MaybeUninit::uninit(); MOST_ROWS], None);
    unrolled!(row in rows::<T>(), { values[row].write(take(row)); });
    // SAFETY: all lanes have a value in each of the rows.
    unsafe {
        unrolled!(row in rows::<T>(), {
            let in_row = scan_lanes(values[row], warp::lanes(), combine).assume_init();
            total = Some(last(*values[row].write(total.map_or(in_row, |total| combine(total, in_row)))));
        });
        match look_back(total) {
            Some(before) => {
                unrolled!(row in rows::<T>(), { write(row, combine(before, values[row].assume_init())) })
            }
            None => unrolled!(row in rows::<T>(), { write(row, values[row].assume_init()) }),
        }
    }
}

/// The same for a tile of `len` items that nothing waits for.
#[inline(always)]
fn scan_last_tile<T: Copy>(
    len: usize,
    take: impl Fn(usize) -> T,
    write: impl Fn(usize, T),
    mut before: Option<T>,
    combine: &impl Fn(T, T) -> T,
) {
    for row in 0..len.div_ceil(warp::lanes()) {
        let count = (len - row * warp::lanes()).min(warp::lanes());
        let has_item = warp::lane() < count;
        // SAFETY: the first `count` lanes have values.
        unsafe {
            let item = if has_item { MaybeUninit::new(take(row)) } else { MaybeUninit::uninit() };
            let mut value = scan_lanes(item, count, combine);
            if has_item {
                let in_row = value.assume_init();
                write(row, *value.write(before.map_or(in_row, |before| combine(before, in_row))));
            }
            before = Some(warp::read(&value, count - 1).assume_init());
        }
    }
}

/// # Safety
///
/// `totals` must have room for as many items as the source has.
#[inline(always)]
pub unsafe fn scan<T: Copy + Send, S: Indexed<Item = T>>(
    source: Committed<S>,
    combine: impl Fn(T, T) -> T + Sync,
    totals: Raw<T>,
) {
    let len = source.len();
    if region::is_parallel() || len == 0 {
        // SAFETY: each position comes once.
        unsafe { source.scan(0..len, &combine, totals) };
        return;
    }
    let tiles = len.div_ceil(rows::<T>() * warp::lanes());
    // Each level above the tiles has at most a 32nd of the nodes below it, rounded up.
    let mut words = zeros(1 + (tiles + tiles / 16 + 16) * bits::words::<T>());
    let words = Raw(words.as_mut_ptr());

    Kernel::new(&(source, combine), move |(source, combine)| {
        let (board, combine) =
            (Board(words, PhantomData), |left, right| in_turn(|| combine(left, right)));
        // SAFETY: the first word counts the tiles that have been taken.
        let tickets = unsafe { &*words.at(0) };
        while let tile = warp::once(|| tickets.fetch_add(1, Relaxed)) as usize
            && tile < tiles
        {
            let start = tile * rows::<T>() * warp::lanes();
            let position = |row: usize| start + warp::lane() + row * warp::lanes();
            // SAFETY: the ticket gave the tile to this warp, and each position to one lane. The
            // board has room for the tree.
            unsafe {
                let take = |row| in_turn(|| source.take(position(row)).unwrap_unchecked());
                let write = |row, total| totals.at(position(row)).write(total);
                let look_back = |own| look_back(&board, tile, tiles, own, &combine);
                if tile + 1 < tiles {
                    scan_tile(take, write, look_back, &combine);
                } else {
                    scan_last_tile(len - start, take, write, look_back(None), &combine);
                }
            }
        }
    })
    .run_blocks(tiles.div_ceil(warp::per_block()).min(handover::regions().ample_blocks as usize));
}

/// One thread would take longer to clear many words than a region takes.
#[inline(never)]
fn zeros(len: usize) -> Vec<AtomicU64> {
    let zero = |_| AtomicU64::new(0);
    if len <= 256 { (0..len).map(zero).collect() } else { par::iter(0..len).map(zero).collect() }
}
