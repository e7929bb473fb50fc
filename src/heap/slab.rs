//! Slabs: runs of pages that are cut into blocks of one class.
//!
//! A fresh slab hands out its blocks in order. A freed block sets its bit and then adds to the
//! slab's count. Once the count reaches an eighth of the slab, the slab goes on a [`List`]; whoever
//! takes it from there takes the count as credits, each of which is good for one set bit.

use core::sync::atomic::{
    AtomicI32, AtomicU32, AtomicU64,
    Ordering::{AcqRel, Acquire, Relaxed, Release},
};

use gpu_rt_abi::heap::{PAGE_RECORD_SIZE, PAGE_SIZE};

use super::{class::Class, config, pages};
use crate::handover;

/// The pages of listed slabs that have no block in use. It may lag, and so be negative.
pub static IDLE_PAGES: AtomicI32 = AtomicI32::new(0);

/// Kept apart from the blocks, so a thread that reads the record of a released slab does no harm.
#[repr(C, align(16))]
struct Record {
    /// The freed blocks for which no credit has been given.
    count: AtomicU32,
    /// The link to the next slab of its list.
    next: AtomicU32,
    /// The shard on whose list it goes.
    shard: AtomicU32,
    /// Not the slab's: see [`size_note`].
    size_note: AtomicU32,
    freed: [AtomicU64; 64],
}
const _: () = assert!(size_of::<Record>() == PAGE_RECORD_SIZE as usize);

impl Record {
    #[inline]
    fn bits(&self, word: u32) -> &AtomicU64 {
        &self.freed[word as usize % 64]
    }
}

/// Where [`malloc`](super::malloc) notes the size of the blocks that start in the page of `block`.
#[inline]
pub fn size_note(block: *mut u8) -> &'static AtomicU32 {
    &Slab(pages::containing(block)).record().size_note
}

/// A slab, by its first page.
#[derive(Clone, Copy)]
pub struct Slab(pub u32);

impl Slab {
    /// The slab of `block`, and the block's number in it.
    #[inline]
    pub fn locate(block: *mut u8, class: Class) -> (Self, u32) {
        let offset = block as u32 & (class.slab_pages() * PAGE_SIZE as u32 - 1);
        (Self(pages::containing(block.wrapping_sub(offset as usize))), class.block_at(offset))
    }

    #[inline]
    pub fn block(self, class: Class, number: u32) -> *mut u8 {
        pages::address(self.0).wrapping_add((number * class.size()) as usize)
    }

    #[inline]
    fn record(self) -> &'static Record {
        // SAFETY: the page is backed, and the host backs each page's record along with it.
        unsafe { handover::element(config().records, self.0 as usize) }
    }

    /// Makes a slab fresh. The caller must hold all of it.
    pub fn reset(self, class: Class, shard: u32) {
        let record = self.record();
        record.count.store(0, Relaxed);
        record.shard.store(shard, Relaxed);
        (0..class.capacity().div_ceil(64)).for_each(|word| record.bits(word).store(0, Relaxed));
    }

    /// Takes the count of a slab that the caller has just taken off a list.
    pub fn take_credits(self, class: Class, shard: u32) -> u32 {
        self.record().shard.store(shard, Relaxed);
        let credits = self.record().count.swap(0, AcqRel);
        if credits == class.capacity() {
            IDLE_PAGES.fetch_sub(class.slab_pages() as i32, Relaxed);
        }
        credits
    }

    /// Whether no block is in use or promised.
    pub fn is_idle(self, class: Class) -> bool {
        self.record().count.load(Acquire) == class.capacity()
    }

    /// Trades credit number `ticket` of `credits` for the number of a freed block.
    #[inline(never)]
    pub fn redeem(self, class: Class, ticket: u32, credits: u32) -> u32 {
        // Each ticket starts where its share of the bits would be if they were spread evenly.
        let (record, words) = (self.record(), class.capacity().div_ceil(64));
        let mut word = ticket * words / credits.max(1);
        let mut seen = record.bits(word).load(Relaxed);
        loop {
            if seen == 0 {
                word = if word + 1 == words { 0 } else { word + 1 };
                seen = record.bits(word).load(Relaxed);
                continue;
            }
            let bit = nth_set_bit(seen, ticket % seen.count_ones());
            seen = record.bits(word).fetch_and(!(1 << bit), Acquire);
            if seen & 1 << bit != 0 {
                return word * 64 + bit;
            }
        }
    }

    /// Gets ready to free blocks of the slab.
    #[inline]
    pub fn tally(self, class: Class) -> Tally {
        Tally { record: self.record(), capacity: class.capacity(), pages: class.slab_pages() }
    }
}

/// All that a free needs to know of its slab. Each of its fences empties the processor's cache, so
/// this is read before the first.
pub struct Tally {
    record: &'static Record,
    capacity: u32,
    pages: u32,
}

impl Tally {
    /// The first half of a free.
    #[inline]
    pub fn mark_freed(&self, number: u32) {
        self.record.bits(number / 64).fetch_or(1 << (number % 64), Release);
    }

    /// [`Self::mark_freed`] for the blocks of a fresh slab from `first` to `end`.
    pub fn mark_unused(&self, mut first: u32, end: u32) {
        while first < end {
            let count = (end - first).min(64 - first % 64);
            self.record
                .bits(first / 64)
                .fetch_or(u64::MAX >> (64 - count) << (first % 64), Release);
            first += count;
        }
    }

    /// The second half of `blocks` frees. Returns a shard if the slab must now go on its list.
    #[inline]
    pub fn count_freed(&self, blocks: u32) -> Option<u32> {
        let before = self.record.count.fetch_add(blocks, Release);
        if before + blocks == self.capacity {
            IDLE_PAGES.fetch_add(self.pages as i32, Relaxed);
        }
        let threshold = (self.capacity / 8).max(1);
        (before < threshold && threshold <= before + blocks)
            .then(|| self.record.shard.load(Relaxed))
    }
}

/// The position of set bit number `n` of `bits`, counting from zero.
#[inline]
fn nth_set_bit(bits: u64, mut n: u32) -> u32 {
    let mut position = 0;
    for width in [32, 16, 8, 4, 2, 1] {
        let below = (bits >> position & ((1 << width) - 1)).count_ones();
        if n >= below {
            n -= below;
            position += width;
        }
    }
    position
}

/// A lock-free stack of slabs: a change count in the high half, and the top's link in the low.
///
/// A link is one more than a slab's page, or zero.
#[repr(transparent)]
pub struct List(AtomicU64);

impl List {
    fn with_top(before: u64, link: u32) -> u64 {
        (before >> 32).wrapping_add(1) << 32 | u64::from(link)
    }

    fn follow(link: u32) -> Option<Slab> {
        link.checked_sub(1).map(Slab)
    }

    pub fn push(&self, slab: Slab) {
        self.0.update(Release, Relaxed, |before| {
            slab.record().next.store(before as u32, Relaxed);
            Self::with_top(before, slab.0 + 1)
        });
    }

    pub fn pop(&self) -> Option<Slab> {
        self.take(|top| top.record().next.load(Relaxed))
    }

    /// Empties the list. The caller may push each slab anywhere as soon as it has it.
    pub fn drain(&self) -> impl Iterator<Item = Slab> {
        let mut next = self.take(|_| 0);
        core::iter::from_fn(move || {
            let slab = next?;
            next = Self::follow(slab.record().next.load(Relaxed));
            Some(slab)
        })
    }

    /// Takes the top, and leaves the link that `rest` finds.
    fn take(&self, rest: impl Fn(Slab) -> u32) -> Option<Slab> {
        let shorten = |before| Some(Self::with_top(before, rest(Self::follow(before as u32)?)));
        Self::follow(self.0.try_update(Acquire, Acquire, shorten).ok()? as u32)
    }
}
