//! Taking turns, when no lane may wait for another lane of its wave.
//!
//! A lane only ever tries a lock. If it gets it, it does its work and releases it. Then the lanes
//! that came together vote, and all go round again if any has still to get its turn. The vote
//! keeps the work inside the loop, where a wave with one program counter gets to it.

use core::{
    cell::UnsafeCell,
    sync::atomic::{
        AtomicU32,
        Ordering::{Acquire, Relaxed, Release},
    },
};

unsafe extern "C" {
    safe fn __gpu_rt_arch_active_mask() -> u64;
    fn __gpu_rt_arch_ballot(mask: u64, vote: bool) -> u64;
    safe fn __gpu_rt_thread_sleep(nanoseconds: u64);
}

/// Whether any of `lanes` waits, in which case they all pause first.
///
/// # Safety
///
/// Each of `lanes` must make this call.
unsafe fn must_retry(lanes: u64, waits: bool, nanoseconds: u64) -> bool {
    // SAFETY: the caller upholds the same contract.
    let again = unsafe { __gpu_rt_arch_ballot(lanes, waits) } != 0;
    if again {
        __gpu_rt_thread_sleep(nanoseconds);
    }
    again
}

pub struct Lock<T> {
    taken: AtomicU32,
    value: UnsafeCell<T>,
}

// SAFETY: `try_with` touches the value only while it holds the lock.
unsafe impl<T: Send> Sync for Lock<T> {}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self { taken: AtomicU32::new(0), value: UnsafeCell::new(value) }
    }

    /// Runs `work` under the lock, unless another thread holds it.
    #[inline]
    pub fn try_with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        if self.taken.load(Relaxed) != 0 || self.taken.swap(1, Acquire) != 0 {
            return None;
        }
        // SAFETY: this thread holds the lock.
        let result = work(unsafe { &mut *self.value.get() });
        self.taken.store(0, Release);
        Some(result)
    }

    /// Runs `work` once, under the lock.
    #[inline]
    pub fn with<R>(&self, mut work: impl FnMut(&mut T) -> R) -> R {
        let lanes = __gpu_rt_arch_active_mask();
        let (mut result, mut round) = (None, 0);
        loop {
            if result.is_none() {
                result = self.try_with(&mut work);
                round = if result.is_some() { 0 } else { round };
            }
            // SAFETY: all of the lanes are in this loop until the vote ends it.
            if !unsafe { must_retry(lanes, result.is_none(), 32 << (round / 16)) }
                && let Some(result) = result
            {
                return result;
            }
            round = (round + 1).min(13 * 16);
        }
    }
}

/// The guard of a function-local static is 0, and then these. Compiled code reads the low byte.
const INITIALIZING: u32 = 1 << 8;
const INITIALIZED: u32 = 1;

/// Only tries. The link step puts each call in a loop with [`__gpu_rt_guard_retry`].
#[unsafe(no_mangle)]
extern "C" fn __cxa_guard_acquire(guard: &AtomicU32) -> i32 {
    let is_free = guard.load(Relaxed) == 0;
    (is_free && guard.compare_exchange(0, INITIALIZING, Relaxed, Relaxed).is_ok()).into()
}

#[unsafe(no_mangle)]
extern "C" fn __cxa_guard_release(guard: &AtomicU32) {
    guard.store(INITIALIZED, Release);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __gpu_rt_guard_retry(lanes: u64, guard: &AtomicU32) -> bool {
    // SAFETY: the link step keeps the lanes in its loop until this vote ends it.
    unsafe { must_retry(lanes, guard.load(Acquire) != INITIALIZED, 1024) }
}
