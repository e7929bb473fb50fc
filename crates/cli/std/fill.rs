//! Fills a long slice by copies that double, which the whole device can do for one thread.
//!
//! This is a module of both `core` and `alloc`.

use core::{clone::TrivialClone, mem::needs_drop, ptr};

/// A lane stores fewer bytes in less time than the launches would take.
const LEAST_BYTES: usize = 256 << 10;

unsafe extern "C" {
    /// Whether the calling function's long copies may leave its lane. The link step answers.
    safe fn __gpu_rt_link_copies_in_bulk() -> bool;
}

pub(crate) trait Repeat: Sized {
    /// Writes `count` clones to `to` if this way suits them, and says whether it has.
    ///
    /// # Safety
    ///
    /// There must be room for them at `to`, apart from `self`.
    unsafe fn repeat_in_bulk(&self, to: *mut Self, count: usize) -> bool;
}

impl<T: Clone> Repeat for T {
    #[inline(always)]
    default unsafe fn repeat_in_bulk(&self, _: *mut T, _: usize) -> bool {
        false
    }
}

impl<T: TrivialClone> Repeat for T {
    #[inline(always)]
    unsafe fn repeat_in_bulk(&self, to: *mut T, count: usize) -> bool {
        let bytes = count.wrapping_mul(size_of::<T>());
        let suits = !needs_drop::<T>() && bytes >= LEAST_BYTES && __gpu_rt_link_copies_in_bulk();
        if suits {
            // SAFETY: the caller has room for `bytes`, and a clone of a `T` is a copy of its bytes.
            unsafe {
                ptr::copy_nonoverlapping(self, to, 1);
                double(to.cast(), size_of::<T>(), bytes);
            }
        }
        suits
    }
}

/// # Safety
///
/// There must be room for `total` bytes at `start`.
#[inline(never)]
unsafe fn double(start: *mut u8, mut done: usize, total: usize) {
    while done < total {
        let len = done.min(total - done);
        // SAFETY: both ranges are within the room, and the first ends before the second.
        unsafe { ptr::copy_nonoverlapping(start, start.add(done), len) };
        done += len;
    }
}
