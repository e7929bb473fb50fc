//! Telling the host and the other threads that the program has ended.

use core::{ptr, sync::atomic::Ordering::Relaxed};

use gpu_rt_abi::handover::Ending;

use crate::{arch, handover, thread, warp::Lanes};

/// Ends the program, unless it has ended already. The caller then leaves by [`thread::exit`].
///
/// This uses no second stack, so it can report the overflow of one.
pub fn announce(ending: Ending, code: i32) {
    if handover::ending().compare_exchange(0, ending as u32, Relaxed, Relaxed).is_ok() {
        // The host takes what is in the ring once it sees the signal.
        arch::system_fence();
        // SAFETY: the word is in the loader's memory, and the exchange made this its one writer.
        unsafe { ptr::write_volatile(&raw mut (*handover::signals()).ending, ending.encode(code)) };
    }
}

/// Ends the program and the calling thread.
#[cold]
#[inline(never)]
pub fn fail(ending: Ending) -> ! {
    let lanes = Lanes::active();
    announce(ending, 0);
    lanes.sync();
    thread::exit()
}

#[inline]
pub fn has_ended() -> bool {
    handover::ending().load(Relaxed) != 0
}

/// Whether a thread that has not started yet should skip `main`.
///
/// After a panic it should not: the loader reports how many threads panic, and a thread that
/// does not is stopped when it first needs the host.
#[unsafe(export_name = "__gpu_rt_has_exited")]
extern "C" fn has_exited() -> bool {
    let ending = handover::ending().load(Relaxed);
    ending != 0 && ending != Ending::Panic as u32
}

/// Ends the calling thread if the program has ended.
#[inline]
pub fn poll() {
    if has_ended() {
        thread::exit();
    }
}

/// The pauses of one wait, which lengthen so that many waiters leave the memory system free.
pub struct Backoff(u32);

impl Backoff {
    /// An answer from the host takes a few polls, and a pause would only delay it.
    const EAGER_POLLS: u32 = 16;
    const LONGEST_SHIFT: u32 = 13;

    #[inline]
    pub fn new() -> Self {
        Self(0)
    }

    /// Pauses, and says whether the program is still running.
    #[inline]
    pub fn pause(&mut self) -> bool {
        self.0 = self.0.saturating_add(1);
        let Some(late) = self.0.checked_sub(Self::EAGER_POLLS) else {
            arch::pause(0);
            return true;
        };
        arch::pause(32 << (late / 4).min(Self::LONGEST_SHIFT));
        !has_ended()
    }

    /// Pauses, or ends the thread if the program has ended.
    #[inline]
    pub fn wait(&mut self) {
        if !self.pause() {
            thread::exit();
        }
    }
}
