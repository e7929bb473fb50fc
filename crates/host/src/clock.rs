//! What stops a program from outside: its time limit, and an interruption.

use std::{
    num::NonZeroU8,
    ops::ControlFlow,
    sync::{
        Arc,
        atomic::{AtomicU8, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use crate::End;

/// Stops a [`Process`](crate::Process) from another thread, or from a signal handler. The library
/// installs none itself.
#[derive(Clone, Debug, Default)]
pub struct Interrupter(Arc<AtomicU8>);

impl Interrupter {
    /// Ends the program with [`End::Interrupted`], now or when it next runs. What it has written is
    /// delivered first. `signal` is the cause, such as 2 for `SIGINT`; only the first counts.
    ///
    /// This is one atomic operation, and does not wait.
    pub fn interrupt(&self, signal: NonZeroU8) {
        let _ = self.0.compare_exchange(0, signal.get(), Relaxed, Relaxed);
    }

    pub(crate) fn check(&self) -> ControlFlow<End> {
        match self.0.load(Relaxed) {
            0 => ControlFlow::Continue(()),
            signal => ControlFlow::Break(End::Interrupted(signal)),
        }
    }
}

pub struct Clock {
    limit: Option<Duration>,
    started: Instant,
    pub interrupter: Interrupter,
}

impl Clock {
    pub fn new(limit: Option<Duration>) -> Self {
        Self { limit, started: Instant::now(), interrupter: Interrupter::default() }
    }

    pub fn restart(&mut self) {
        self.started = Instant::now();
    }

    /// Breaks if the program is to be stopped.
    pub fn check(&self, now: Instant) -> ControlFlow<End> {
        self.interrupter.check()?;
        match self.limit {
            Some(limit) if now - self.started >= limit => ControlFlow::Break(End::Timeout(limit)),
            _ => ControlFlow::Continue(()),
        }
    }
}
