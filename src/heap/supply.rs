//! Where pages come from: free ones first, then those of idle slabs, then more from the host.

use core::sync::atomic::{
    AtomicU32,
    Ordering::{AcqRel, Acquire, Relaxed, Release},
};

use gpu_rt_abi::call::Op;

use super::{
    bins, cache, config,
    pages::{self, Run},
    slab::IDLE_PAGES,
};
use crate::{arch, channel::Request, warp::Lanes};

/// The pages that the host has backed.
static BACKED: AtomicU32 = AtomicU32::new(0);

/// Counts the starts and ends of sweeps for idle slabs, so it is odd during one.
static SWEEPS: AtomicU32 = AtomicU32::new(0);

/// A run of `len` pages, aligned to `align` pages, if one is free and quickly found.
pub fn obtain_free(len: u32, align: u32) -> Option<Run> {
    pages::claim_any(len, align, BACKED.load(Acquire), false).ok()
}

/// A run of `len` pages, aligned to `align` pages, unless the heap is full. It may take in pages of
/// the caller's `own`, which is shorter.
#[inline(never)]
pub fn obtain(len: u32, align: u32, own: Option<Run>) -> Option<Run> {
    let mut has_swept = false;
    Lanes::active().retry(|| {
        let sweeps = SWEEPS.load(Acquire);
        let backed = BACKED.load(Acquire);
        let around = own.map_or(Err(u32::MAX), |own| pages::claim_around(own, len, align, backed));
        let anywhere =
            |least: u32| pages::claim_any(len, align, backed, true).map_err(|end| end.min(least));
        let needed = match around.or_else(anywhere) {
            Ok(run) => return Some(Some(run)),
            Err(needed) => needed,
        };
        // A kept block may be all that is left in its slab.
        let has_flushed = cache::flush();
        let idle = IDLE_PAGES.load(Relaxed);
        let could_fit = u64::from(len) <= config().max_pages;
        let may_be_idle = could_fit && !has_swept && bins::have_offers();
        // A sweep visits every bin, so a few pages are not worth one while the heap can grow. But one
        // empty slab that a bin still offers may be all that divides the room for a large run.
        let few = backed / 32 + 2 * config().shard_count as u32;
        let worth_sweeping = idle > few as i32 || (may_be_idle && len > few.max(256));
        if sweeps % 2 == 1 || (!worth_sweeping && grow(needed)) {
            return None;
        }
        if may_be_idle || (could_fit && (has_flushed || idle > 0)) {
            has_swept |= sweep(sweeps);
            return None;
        }
        // The heap is full, unless a sweep since the search has freed pages.
        (SWEEPS.load(Acquire) == sweeps).then_some(None)
    })
}

/// Sweeps, unless another thread has begun to, and says whether it did.
fn sweep(sweeps: u32) -> bool {
    let won = SWEEPS.compare_exchange(sweeps, sweeps.wrapping_add(1), AcqRel, Relaxed).is_ok();
    if won {
        bins::release_idle_slabs();
        SWEEPS.store(sweeps.wrapping_add(2), Release);
    }
    won
}

/// Has the host back at least `pages` pages, and says whether it could.
fn grow(pages: u32) -> bool {
    if pages <= BACKED.load(Acquire) {
        return true;
    }
    if u64::from(pages) > config().max_pages {
        return false;
    }
    let Ok(backed) = Request::new(Op::Grow).args(pages.into(), 0).send() else { return false };
    arch::system_fence();
    BACKED.fetch_max(backed as u32, Release);
    true
}
