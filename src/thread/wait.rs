//! Waiting. A GPU cannot put a thread to sleep until another wakes it, so each wait polls, with
//! pauses that grow with the time it has taken.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::{
    arch,
    ending::{self, Backoff},
    handover,
};

/// The longest pause of a sleep, and so the longest that a sleeper delays the program's end.
const LONGEST_PAUSE: u64 = 500_000;

fn now() -> u64 {
    arch::clock() * handover::config().tick_nanoseconds
}

/// Waits while `word` is `expected`, and returns false if that outlasts the timeout.
#[unsafe(export_name = "__gpu_rt_futex_wait")]
extern "C" fn futex_wait(word: &AtomicU32, expected: u32, timeout_nanoseconds: u64) -> bool {
    // Most waits have no timeout, and need not read the clock.
    let (start, mut backoff) = ((timeout_nanoseconds != u64::MAX).then(now), Backoff::new());
    while word.load(Relaxed) == expected {
        if start.is_some_and(|start| now().wrapping_sub(start) >= timeout_nanoseconds) {
            return false;
        }
        backoff.wait();
    }
    true
}

#[unsafe(export_name = "__gpu_rt_thread_sleep")]
extern "C" fn sleep(nanoseconds: u64) {
    let start = now();
    while let Some(left @ 1..) = nanoseconds.checked_sub(now().wrapping_sub(start)) {
        // NVIDIA's pause lasts up to twice as long as was asked.
        arch::pause(left.div_ceil(2).min(LONGEST_PAUSE) as u32);
        ending::poll();
    }
}

#[unsafe(export_name = "__gpu_rt_thread_yield")]
extern "C" fn yield_now() {
    arch::pause(0);
    ending::poll();
}
