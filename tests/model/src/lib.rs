//! A stand-in for `core` whose atomics are loom's, so that the runtime's source is checked as it is.
//!
//! A test says `extern crate gpu_rt_model as core;`, includes the files to check by `#[path]`, and
//! defines the modules around them, such as `arch`.
//!
//! An atomic keeps its size, so it can lie in a static or in raw memory. That memory only gives the
//! first value, and is never written: each execution has a loom atomic for each address.

mod atomic;
mod cells;
pub mod lone_lane;
mod orderings;

pub use core::*;

pub use loom;

pub use crate::orderings::needed_orderings;

/// `core::sync`.
pub mod sync {
    /// `core::sync::atomic`.
    pub mod atomic {
        pub use core::sync::atomic::Ordering;

        pub use crate::atomic::*;
    }
}

/// `core::ptr`, with volatile accesses as what they are on a GPU: relaxed atomic ones.
pub mod ptr {
    use core::mem::MaybeUninit;
    pub use core::ptr::*;

    use crate::sync::atomic::{AtomicU64, Ordering::Relaxed};

    /// # Safety
    ///
    /// As for `core`'s.
    pub unsafe fn read_volatile(word: *const u64) -> u64 {
        // SAFETY: the caller vouches for the word.
        unsafe { AtomicU64::from_ptr(word.cast_mut()) }.load(Relaxed)
    }

    /// # Safety
    ///
    /// As for `core`'s.
    pub unsafe fn write_volatile(word: *mut u64, value: u64) {
        // Loom leaves two threads' plain stores unordered even once a third has read the first.
        // SAFETY: the caller vouches for the word.
        unsafe { AtomicU64::from_ptr(word) }.swap(value, Relaxed);
    }

    /// Loads each word of the source that has been an `AtomicU64` in this execution.
    ///
    /// # Safety
    ///
    /// As for `core`'s.
    pub unsafe fn copy_nonoverlapping<T>(from: *const T, to: *mut T, count: usize) {
        // SAFETY: the caller vouches for both ranges.
        let bytes = unsafe {
            core::ptr::copy_nonoverlapping(from, to, count);
            core::slice::from_raw_parts_mut(to.cast::<MaybeUninit<u8>>(), count * size_of::<T>())
        };
        for (address, word) in (from.addr()..).step_by(8).zip(bytes.chunks_mut(8)) {
            if let Some(cell) = crate::cells::existing(address) {
                word.write_copy_of_slice(&cell.load(Relaxed).to_ne_bytes()[..word.len()]);
            }
        }
    }
}

thread_local! {
    static PAUSES: std::cell::Cell<u32> = const { std::cell::Cell::new(0) };
}

/// Lets other threads run, in a loop that waits for one. Loom would let two such loops take turns
/// for good, so after a few pauses the rest of the execution gets one fair order.
pub fn pause() {
    const EXPLORED: u32 = 6;
    if PAUSES.replace(PAUSES.get() + 1) == EXPLORED {
        loom::skip_branch();
    }
    loom::thread::yield_now();
}

/// How often an execution may switch from a thread that could go on. `LOOM_MAX_PREEMPTIONS` sets
/// another bound.
const PREEMPTIONS: usize = 2;

/// Runs `model` in every order of its threads and with every value that a load may see.
pub fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(PREEMPTIONS);
    builder.max_branches = builder.max_branches.max(10_000);
    builder.check(move || {
        cells::reset();
        PAUSES.set(0);
        model();
    });
}
