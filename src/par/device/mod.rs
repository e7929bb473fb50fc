//! Regions on a device.
//!
//! All but the radix sort work warp by warp, with no barrier and no shared memory, so they take
//! items of any size. Each call of a user's code is [in turn](in_turn).

/// Repeats `$body` for each row as code of its own, since registers cannot be indexed.
macro_rules! unrolled {
    ($row:ident in $rows:expr, $body:block) => {
        unrolled!($row, $rows, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
    };
    ($row:ident, $rows:expr, $body:block, $($number:literal)*) => {{$(
        if const { $rows > $number } {
            let $row: usize = $number;
            $body
        }
    )*}};
}

mod fold;
mod gather;
mod merge_sort;
mod radix_sort;
mod scan;
mod search;
mod split;
mod warp;

pub use self::{
    fold::fold, gather::gather, merge_sort::sort_by, radix_sort::sort, scan::scan, search::any,
};
use super::{Source, consume::Committed};
use crate::{
    arch, handover,
    region::{self, BLOCK, Kernel, in_turn},
};

/// The rows that [`unrolled`] has code for.
const MOST_ROWS: usize = 32;

/// Takes each item, on a thread of its own if that costs nothing.
#[inline(always)]
pub fn drain<S: Source>(source: Committed<S>) {
    let len = source.len();
    if region::is_parallel() || len == 0 {
        // SAFETY: each position comes once.
        return unsafe { source.items(0..len) }.for_each(drop);
    }
    let kernel = Kernel::roomy(&source, move |source| {
        let mut position = arch::block_id(0) as usize * BLOCK + arch::thread_id(0) as usize;
        in_turn(|| {
            while position < len {
                // SAFETY: no other thread comes to this position.
                drop(unsafe { source.take(position) });
                position += arch::grid_size(0) as usize * BLOCK;
            }
        });
    });
    let config = handover::regions();
    let most = if kernel.needs_runtime() { config.ample_blocks } else { config.most_blocks };
    kernel.run_blocks(len.div_ceil(BLOCK).min(most as usize));
}
