//! What `std`'s locks wait on. A waiter polls its word, so there is nobody to wake.

use crate::{sync::atomic::Atomic, time::Duration};

unsafe extern "C" {
    fn __gpu_rt_futex_wait(word: *const u32, expected: u32, timeout_nanoseconds: u64) -> bool;
}

pub type Primitive = u32;
pub type Futex = Atomic<Primitive>;
pub use self::{Futex as SmallFutex, Primitive as SmallPrimitive};

/// Waits while `word` is `expected`, and returns false if `timeout` has passed first.
pub fn futex_wait(word: &Futex, expected: Primitive, timeout: Option<Duration>) -> bool {
    let nanoseconds = timeout.and_then(|timeout| timeout.as_nanos().try_into().ok());
    // SAFETY: the word is borrowed for the call, and the runtime reads it atomically.
    unsafe { __gpu_rt_futex_wait(word.as_ptr(), expected, nanoseconds.unwrap_or(u64::MAX)) }
}

/// Says that no thread is known to have woken, which callers must allow for.
#[inline]
pub fn futex_wake(_word: &Futex) -> bool {
    false
}

#[inline]
pub fn futex_wake_all(_word: &Futex) {}
