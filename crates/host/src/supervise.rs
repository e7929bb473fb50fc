//! Serves a kernel until it finishes or the program ends.

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use gpu_rt_abi::handover::Ending;

use crate::{
    End,
    clock::Clock,
    device::Progress,
    server::{Idle, Server},
};

/// How long a program that has ended gets for its other threads to stop by themselves. Stopping
/// them by force costs a GPU's driver half a second.
const PATIENCE: Duration = Duration::from_millis(20);

/// After a panic, the wait is renewed while more threads panic, up to this long. With the driver's
/// half second, the process is then gone within one.
const PANIC_PATIENCE: Duration = Duration::from_millis(300);

const DAMAGED: &str = "the program has overwritten its channel to the host, as by a stray pointer";

/// `slowness` is the device's, and `progress` the kernel's.
pub fn supervise(
    mut server: Option<&mut Server>,
    clock: &Clock,
    slowness: u32,
    mut progress: impl FnMut(Option<&mut Server>) -> Progress,
) -> ControlFlow<End> {
    let mut idle = Idle::new();
    let mut winding_down: Option<WindDown> = None;
    loop {
        let busy = server.as_deref_mut().is_some_and(Server::serve);
        let Some(now) = idle.pace(busy) else { continue };

        let mut progress = progress(server.as_deref_mut());
        let finished = matches!(progress, Progress::Finished);
        if let Some(server) = &mut server {
            if finished {
                while server.serve() {}
            }
            // A fault after the end is not the cause of it, so the ending is read second.
            if let Some((ending, code)) = server.ending() {
                let wind_down = winding_down.get_or_insert_with(|| WindDown::new(now));
                let panics = if ending == Ending::Panic { server.panics() } else { 0 };
                let is_running = matches!(progress, Progress::Running)
                    || (finished && server.has_other_kernels());
                if is_running && wind_down.goes_on(now, panics, slowness) {
                    continue;
                }
                return ControlFlow::Break(match ending {
                    Ending::Exit => End::Exit(code),
                    Ending::Panic => {
                        End::Panic { threads: panics, complete: !is_running && finished }
                    }
                    Ending::Abort => End::Abort,
                    Ending::StackOverflow => End::StackOverflow,
                    Ending::CallStackOverflow => End::CallStackOverflow,
                });
            }
            match progress {
                Progress::Failed(_) => {}
                _ if server.is_damaged() => return ControlFlow::Break(End::Fault(DAMAGED.into())),
                // Some of the kernel's records may still be in the ring.
                _ if server.is_full() => progress = Progress::Running,
                _ => {}
            }
        }
        match progress {
            Progress::Finished => return ControlFlow::Continue(()),
            Progress::Failed(end) => return ControlFlow::Break(end),
            Progress::Running => clock.check(now)?,
        }
    }
}

/// The wait for a kernel's other threads, once one has ended the program.
struct WindDown {
    began: Instant,
    renewed: Instant,
    panics: u64,
}

impl WindDown {
    fn new(now: Instant) -> Self {
        Self { began: now, renewed: now, panics: 0 }
    }

    fn goes_on(&mut self, now: Instant, panics: u64, slowness: u32) -> bool {
        if panics > self.panics {
            (self.renewed, self.panics) = (now, panics);
        }
        // Only a count of many panics is worth waiting longer for.
        let patience = if panics > 1 { PATIENCE * slowness } else { PATIENCE };
        now < self.renewed + patience && now < self.began + PANIC_PATIENCE * slowness
    }
}
