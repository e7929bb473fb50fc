//! A search that stops early. Each block has a short tile, and blocks start roughly in order, so
//! those behind a find have little to do.

use core::{
    ops::Range,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use crate::{
    handover,
    par::{self, Source, consume::Committed},
    region::{self, BLOCK},
};

/// The most items that a thread tests for each look at what the others have found.
const MOST_ROWS: usize = 16;

/// The first window has this many times the blocks that keep the device busy.
const FIRST_WINDOW_WAVES: usize = 16;

/// Whether any item is true. It need not take them all.
#[inline(always)]
pub fn any<S: Source<Item = bool>>(source: Committed<S>) -> bool {
    let len = source.len();
    if region::is_parallel() {
        // SAFETY: each position comes once.
        return unsafe { source.items(0..len) }.any(|item| item);
    }
    // Even a block that skips its tile must be launched, so a huge source is searched in windows
    // whose lengths double.
    let mut window_len =
        handover::regions().ample_blocks as usize * BLOCK * MOST_ROWS * FIRST_WINDOW_WAVES;
    let mut remaining = 0..len;
    while !remaining.is_empty() {
        let window = remaining.start..remaining.start + window_len.min(remaining.len());
        (remaining.start, window_len) = (window.end, window_len.saturating_mul(2));
        // SAFETY: the windows divide the source's positions.
        if unsafe { search_window(&source, window) } {
            return true;
        }
    }
    false
}

/// # Safety
///
/// The positions in `window` must be the caller's to take.
#[inline(always)]
unsafe fn search_window<S: Source<Item = bool>>(
    source: &Committed<S>,
    window: Range<usize>,
) -> bool {
    let (start, len) = (window.start, window.len());
    let rows = (len / (handover::regions().ample_blocks as usize * BLOCK)).clamp(1, MOST_ROWS);
    let found = &AtomicBool::new(false);
    par::iter(0..len.div_ceil(rows * BLOCK) * BLOCK).for_each(move |thread| {
        let first = thread / BLOCK * rows * BLOCK + thread % BLOCK;
        let count = len.saturating_sub(first).div_ceil(BLOCK).min(rows) as u32;
        // With a known bound, the loop is unrolled, and has all its loads under way at once.
        let rows = (0..MOST_ROWS).filter(|&row| (row as u32) < count);
        // SAFETY: the threads of a tile take its positions side by side, up to the length.
        let items = unsafe { source.items(rows.map(|row| start + first + row * BLOCK)) };
        if !found.load(Relaxed) && items.fold(false, |any, item| any | item) {
            found.store(true, Relaxed);
        }
    });
    found.load(Relaxed)
}
