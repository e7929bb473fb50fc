//! Paces the loop that polls a running kernel: it spins while calls are frequent, and sleeps
//! while the program only computes.

use std::{
    hint, thread,
    time::{Duration, Instant},
};

/// Asking the driver about the kernel takes about as long as a whole host call, so a program that
/// is making calls is asked about less often.
const CHECK_WHEN_BUSY: Duration = Duration::from_micros(500);
const CHECK_WHEN_IDLE: Duration = Duration::from_micros(2);

/// A program that has made no call for this long is idle.
const QUIET: Duration = Duration::from_micros(10);

/// How long the loop keeps its core after the last call. Linux adds 50 µs to a sleep, which is a
/// sixtieth of this. And ten calls a second then leave nine tenths of the core free.
const SPIN: Duration = Duration::from_millis(3);

const LONGEST_SLEEP: Duration = Duration::from_millis(1);

pub struct Idle {
    last_call: Instant,
    last_check: Instant,
}

impl Idle {
    pub fn new() -> Self {
        let now = Instant::now();
        Self { last_call: now - QUIET, last_check: now }
    }

    /// Waits as long as suits, and gives the time if the caller should look at the kernel now.
    pub fn pace(&mut self, busy: bool) -> Option<Instant> {
        let now = Instant::now();
        if busy {
            self.last_call = now;
        }
        let quiet = now - self.last_call;
        if quiet < QUIET {
            hint::spin_loop();
        } else if quiet < SPIN {
            // The CPU device may need this core.
            thread::yield_now();
        } else {
            // An answer is then late by about a sixty-fourth of the time since the last one.
            thread::sleep((quiet / 64).min(LONGEST_SLEEP));
        }
        if now - self.last_check < if quiet < QUIET { CHECK_WHEN_BUSY } else { CHECK_WHEN_IDLE } {
            return None;
        }
        self.last_check = now;
        Some(now)
    }
}
