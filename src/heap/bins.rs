//! Bins: for each shard and class, the slab that blocks come from, and the slabs that have room.
//!
//! A warp draws tickets from its bin with one atomic addition, which also tells it the slab. The
//! one lane whose ticket is the first past the slab's end finds the next slab, and the others try
//! again.

use core::{
    ptr,
    sync::atomic::{
        AtomicU64,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use gpu_rt_abi::heap::SHARD_SIZE;

use super::{
    class::Class,
    config,
    pages::{self, Run},
    slab::{IDLE_PAGES, List, Slab},
    supply,
};
use crate::{arch, ending::Backoff, handover, warp::Lanes};

#[repr(C)]
struct Bin {
    offer: AtomicU64,
    with_room: List,
}
const _: () = assert!(size_of::<Bin>() * Class::COUNT == SHARD_SIZE as usize);

/// From the top: 24 bits of slab, whether it is fresh, 15 bits of blocks, 24 bits of tickets.
#[derive(Clone, Copy)]
struct Offer(u64);

impl Offer {
    const NOTHING: Self = Self(0);

    fn new(slab: Slab, fresh: bool, blocks: u32) -> Self {
        Self(u64::from(slab.0) << 40 | u64::from(fresh) << 39 | u64::from(blocks) << 24)
    }

    fn blocks(self) -> u32 {
        (self.0 >> 24) as u32 & 0x7fff
    }

    fn tickets(self) -> u32 {
        self.0 as u32 & 0xff_ffff
    }

    /// Whether some lane is looking for the next slab.
    fn is_overdrawn(self) -> bool {
        self.tickets() > self.blocks()
    }

    fn slab(self) -> Slab {
        Slab((self.0 >> 40) as u32)
    }

    fn is_fresh(self) -> bool {
        self.0 >> 39 & 1 != 0
    }

    #[inline]
    fn block(self, class: Class, ticket: u32) -> *mut u8 {
        let (slab, fresh) = (self.slab(), self.is_fresh());
        slab.block(class, if fresh { ticket } else { slab.redeem(class, ticket, self.blocks()) })
    }
}

/// The [`shard_bit`] of each shard that has ever had an offer, and [`SINCE_SWEEP`].
static OFFERED: AtomicU64 = AtomicU64::new(0);

/// A bin has got an offer that the last sweep may not have seen.
const SINCE_SWEEP: u64 = 1;

fn shard_bit(shard: u32) -> u64 {
    2 << (shard % 63)
}

pub fn have_offers() -> bool {
    OFFERED.load(Relaxed) & SINCE_SWEEP != 0
}

#[inline]
fn bin(shard: u32, class: Class) -> &'static Bin {
    // SAFETY: shards are below `shard_count`, and the loader has zeroed the bins of that many.
    unsafe { handover::element(config().shards, shard as usize * Class::COUNT + class.index()) }
}

/// The shards that may have slabs, by a value of [`OFFERED`]. Looking at a bin takes a trip to the
/// shared cache, and a program that has a shard for each processor may allocate on only one.
fn shards(offered: u64) -> impl Iterator<Item = u32> {
    (0..config().shard_count as u32).filter(move |&shard| offered & shard_bit(shard) != 0)
}

/// A block of `class`, or null if the heap is full.
#[inline(never)]
pub fn allocate(class: Class) -> *mut u8 {
    let shard = arch::processor_id() % (config().shard_count as u32).max(1);
    let word = &bin(shard, class).offer;
    let lanes = Lanes::active();
    let mut backoff = Backoff::new();
    let mut outcome = None;
    let mut waiting = false;
    loop {
        let key = if outcome.is_none() { shard << 8 | class.index() as u32 } else { u32::MAX };
        let group = lanes.matching(key);
        let mut offer = Offer::NOTHING;
        if outcome.is_none() && group.is_leader() {
            // Lanes that wait only look, so the tickets of one offer cannot overflow.
            if waiting {
                offer = Offer(word.load(Relaxed));
            }
            if !offer.is_overdrawn() {
                offer = Offer(word.fetch_add(group.count().into(), Acquire));
            }
        }
        let offer = Offer(lanes.read(offer.0, group.leader()));
        lanes.sync();

        let ticket = offer.tickets() + group.rank();
        if outcome.is_none() && ticket <= offer.blocks() {
            outcome = Some(if ticket < offer.blocks() {
                (offer, ticket)
            } else {
                (refill(shard, class), 0)
            });
        }
        if !lanes.any(outcome.is_none()) {
            break;
        }
        waiting = true;
        backoff.wait();
    }
    match outcome {
        Some((offer, ticket)) if offer.blocks() != 0 => offer.block(class, ticket),
        _ => ptr::null_mut(),
    }
}

/// Gives the bin its next offer, whose first ticket is the caller's, or nothing.
#[cold]
#[inline(never)]
fn refill(shard: u32, class: Class) -> Offer {
    let fresh = |slab: Slab| {
        slab.reset(class, shard);
        Offer::new(slab, true, class.capacity())
    };
    let listed = |from| {
        let slab = bin(from, class).with_room.pop()?;
        let credits = slab.take_credits(class, shard);
        Some(if credits == class.capacity() {
            fresh(slab)
        } else {
            Offer::new(slab, false, credits)
        })
    };
    let len = class.slab_pages();
    let offer = listed(shard)
        .or_else(|| supply::obtain_free(len, len).map(|run| fresh(Slab(run.first))))
        .or_else(|| shards(OFFERED.load(Relaxed)).find_map(listed))
        .or_else(|| supply::obtain(len, len, None).map(|run| fresh(Slab(run.first))));
    bin(shard, class).offer.store(offer.map_or(0, |offer| offer.0 + 1), Release);
    if offer.is_some() {
        OFFERED.fetch_or(shard_bit(shard) | SINCE_SWEEP, Release);
    }
    offer.unwrap_or(Offer::NOTHING)
}

#[inline(never)]
pub fn free(block: *mut u8, class: Class) {
    let (slab, number) = Slab::locate(block, class);
    let tally = slab.tally(class);
    tally.mark_freed(number);
    let lanes = Lanes::active();
    let group = lanes.matching(slab.0);
    lanes.sync();
    if group.is_leader()
        && let Some(shard) = tally.count_freed(group.count())
    {
        list(slab, shard, class);
    }
}

#[cold]
#[inline(never)]
fn list(slab: Slab, shard: u32, class: Class) {
    bin(shard, class).with_room.push(slab);
}

/// Gives a bin's unused tickets back to their slab, which they would keep from ever being idle.
fn withdraw_offer(shard: u32, class: Class) {
    let withdraw =
        |word| (Offer(word).tickets() < Offer(word).blocks()).then_some(Offer::NOTHING.0);
    let Ok(offer) = bin(shard, class).offer.try_update(Acquire, Relaxed, withdraw).map(Offer)
    else {
        return;
    };
    let tally = offer.slab().tally(class);
    if offer.is_fresh() {
        tally.mark_unused(offer.tickets(), offer.blocks());
    }
    if let Some(shard) = tally.count_freed(offer.blocks() - offer.tickets()) {
        list(offer.slab(), shard, class);
    }
}

/// Returns the pages of every idle slab to the page map.
#[cold]
#[inline(never)]
pub fn release_idle_slabs() {
    let offered = OFFERED.fetch_and(!SINCE_SWEEP, Acquire);
    for class in Class::all() {
        // A slab may go on the list of another shard than the one that offered it.
        shards(offered).for_each(|shard| withdraw_offer(shard, class));
        for shard in shards(offered) {
            for slab in bin(shard, class).with_room.drain() {
                if slab.is_idle(class) {
                    IDLE_PAGES.fetch_sub(class.slab_pages() as i32, Relaxed);
                    pages::release(Run { first: slab.0, len: class.slab_pages() });
                } else {
                    list(slab, shard, class);
                }
            }
        }
    }
}
