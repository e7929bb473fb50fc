//! The page map: one bit for each page, set while the page is in use.
//!
//! A search takes the lowest run that fits, which keeps the top of the heap free for large blocks.
//! So that it takes no longer in a larger heap, it skips what earlier searches have been through.

use core::sync::atomic::{
    AtomicU32, AtomicU64,
    Ordering::{Acquire, Relaxed, Release},
};

use gpu_rt_abi::heap::PAGE_SIZE;

use super::config;
use crate::{arch, handover};

/// Consecutive pages.
#[derive(Clone, Copy)]
pub struct Run {
    pub first: u32,
    pub len: u32,
}

impl Run {
    /// The pages from `first` to before `end`, if there are any.
    pub fn between(first: u32, end: u32) -> Self {
        Self { first, len: end.saturating_sub(first) }
    }

    pub fn end(self) -> u32 {
        self.first + self.len
    }

    /// The run's bits in the word of the map that holds `page`, from that page on.
    fn bits_from(self, page: u32) -> u64 {
        let count = (self.end() - page).min(64 - page % 64);
        u64::MAX >> (64 - count) << (page % 64)
    }

    /// The run's first page in each word of the map.
    fn words(self) -> impl Iterator<Item = u32> {
        core::iter::successors(Some(self.first), |page| Some((page | 63) + 1))
            .take_while(move |&page| page < self.end())
    }
}

/// Where to look for runs of some length. They are only hints.
struct Hints {
    /// Where a search last ended, or a lower page that has been released since.
    first: AtomicU32,
    /// Where the last search ended that found nothing within [`NEAR`] pages of that.
    next: AtomicU32,
}

/// For runs of 1, 2, 4, … pages.
static HINTS: [Hints; 8] =
    [const { Hints { first: AtomicU32::new(0), next: AtomicU32::new(0) } }; 8];

const NEAR: u32 = 4096;

#[inline]
pub fn address(page: u32) -> *mut u8 {
    (config().base + u64::from(page) * PAGE_SIZE) as *mut u8
}

#[inline]
pub fn containing(block: *mut u8) -> u32 {
    ((block as u64 - config().base) / PAGE_SIZE) as u32
}

fn word(page: u32) -> &'static AtomicU64 {
    // SAFETY: callers pass pages of the heap, and the loader has a bit for each.
    unsafe { handover::element(config().page_map, page as usize / 64) }
}

/// Takes `len` free pages below `limit` whose address is a multiple of `align` pages.
///
/// If it finds none, the error is the limit under which it would. Unless the search `is_thorough`,
/// there may be some all the same.
#[inline(never)]
pub fn claim_any(len: u32, align: u32, limit: u32, is_thorough: bool) -> Result<Run, u32> {
    // A way to a panic would make the heap recursive, and each of its functions check the stack.
    let hints = &HINTS[((len | 1).ilog2() as usize).min(HINTS.len() - 1)];
    let hinted = hints.first.load(Relaxed);
    let (mut from, mut horizon) = (hinted, limit.min(hinted + len + NEAR));
    // Whether the search skips free runs, which might be the only ones.
    let mut partial = from != 0;
    let (mut is_far, mut collided) = (false, false);
    loop {
        let run = find(from, len, align, horizon);
        if run.end() > horizon && horizon < limit {
            (from, horizon) = (run.first.max(hints.next.load(Relaxed)), limit);
            (partial, is_far) = (true, true);
            continue;
        }
        if run.end() > limit && partial && is_thorough {
            (from, partial) = (0, false);
            continue;
        }
        if !collided && run.first != hinted {
            hints.first.store(run.first.min(limit), Relaxed);
            if is_far {
                hints.next.store(run.first.min(limit), Relaxed);
            }
        }
        if run.end() > limit {
            return Err(run.end());
        }
        if claim(run) {
            return Ok(run);
        }
        from = run.first;
        if !collided {
            // Every processor saw the same run. Each moves on to a word of its own.
            from += arch::processor_id() % (config().shard_count as u32).max(1) * 64;
            (collided, partial) = (true, true);
        }
    }
}

/// [`claim_any`] for a run that takes in the caller's `own`, which is shorter, and the free pages
/// next to it. It starts where `own` does if it can, and else as low as it can.
pub fn claim_around(own: Run, len: u32, align: u32, limit: u32) -> Result<Run, u32> {
    let mut needed = u32::MAX;
    let mut first = own.first;
    loop {
        let run = Run { first, len };
        let (below, above) = (Run::between(first, own.first), Run::between(own.end(), run.end()));
        if run.end() <= limit && claim(above) {
            if claim(below) {
                return Ok(run);
            }
            release(above);
        }
        // A move is not worth a few pages, unless the heap has no others.
        let is_better = below.len > len / 16 || u64::from(needed) > config().max_pages;
        if is_better && run.end() > limit && obstacle(Run::between(own.end(), limit)).is_none() {
            needed = run.end();
        }
        if first != own.first {
            return Err(needed);
        }
        first = aligned(start_of_gap(own.first, own.first.saturating_sub(len)), align);
        if first == own.first {
            return Err(needed);
        }
    }
}

/// The lowest page from `least` on from which all before `end` look free.
fn start_of_gap(mut end: u32, least: u32) -> u32 {
    while end > least {
        let (page, below) = (end - 1, (end - 1) % 64 + 1);
        let free = (word(page).load(Relaxed) << (64 - below)).leading_zeros().min(below);
        end -= free;
        if free < below {
            break;
        }
    }
    end.max(least)
}

/// The first page from `page` on whose address is a multiple of `align` pages.
fn aligned(page: u32, align: u32) -> u32 {
    page + (((config().base / PAGE_SIZE) as u32).wrapping_add(page).wrapping_neg() & (align - 1))
}

/// The first run from `from` on that looks free, counting all pages past `limit` as free.
fn find(mut from: u32, len: u32, align: u32, limit: u32) -> Run {
    loop {
        let first = aligned(from, align);
        match obstacle(Run::between(first, limit.min(first + len))) {
            Some(end) => from = end,
            None => return Run { first, len },
        }
    }
}

/// The page behind some that are in use, if `run` has any.
fn obstacle(run: Run) -> Option<u32> {
    run.words().find_map(|page| {
        let used = word(page).load(Relaxed);
        let last = (used & run.bits_from(page)).checked_ilog2()?;
        Some((page & !63) + last + (used >> last).trailing_ones())
    })
}

/// Takes all of `run`, which is backed, or none of it.
#[inline(never)]
fn claim(run: Run) -> bool {
    for page in run.words() {
        let bits = run.bits_from(page);
        let take = |used| (used & bits == 0).then_some(used | bits);
        if word(page).try_update(Acquire, Relaxed, take).is_err() {
            release(Run::between(run.first, page));
            return false;
        }
    }
    true
}

#[inline(never)]
pub fn release(run: Run) {
    for page in run.words() {
        word(page).fetch_and(!run.bits_from(page), Release);
    }
    if run.len != 0 {
        for hints in &HINTS {
            hints.first.fetch_min(run.first, Relaxed);
        }
    }
}
