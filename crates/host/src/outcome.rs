//! How a program ended, and what its user should be told.

use std::time::Duration;

use gpu_rt_abi::{handover::PANIC_MESSAGES, status};

/// What ended a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// `main` returned, or a thread called `exit`.
    Exit(i32),
    /// A thread panicked, and has printed why; or a print failed, and [`Outcome::lost_writes`] says why.
    Panic {
        /// How many threads panicked.
        threads: u64,
        /// Whether all threads have finished, so that no more could.
        complete: bool,
    },
    /// A thread aborted.
    Abort,
    /// A thread's variables outgrew its stack.
    StackOverflow,
    /// A thread's calls nested too deeply.
    CallStackOverflow,
    /// The device faulted, for this reason.
    Fault(String),
    /// This time limit passed.
    Timeout(Duration),
    /// An [`Interrupter`](crate::Interrupter) has stopped it, for the signal with this number.
    Interrupted(u8),
}

/// The result of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// What ended it.
    pub end: End,
    /// The messages for a `print!` that failed after it returned, and for undelivered output.
    pub lost_writes: Vec<String>,
}

impl Outcome {
    /// The exit status for the shell.
    pub fn status(&self) -> u8 {
        match self.end {
            End::Exit(code) if code as u8 == 0 && !self.lost_writes.is_empty() => status::FAILURE,
            End::Exit(code) => code as u8,
            End::Panic { .. } => status::PANIC,
            End::Abort | End::StackOverflow | End::CallStackOverflow => status::ABORT,
            End::Fault(_) => status::FAULT,
            End::Timeout(_) => status::TIMEOUT,
            End::Interrupted(signal) => signal | 128,
        }
    }

    /// What the loader has to add on stderr, one entry for each problem.
    pub fn messages(&self) -> Vec<String> {
        let overflow =
            |cause| format!("error: stack overflow: {cause}\nhelp: raise `--stack-size`");
        let end = match &self.end {
            End::Exit(_) => None,
            &End::Panic { threads, complete } => (threads > PANIC_MESSAGES.into()).then(|| {
                let about = if complete { "" } else { "at least " };
                format!("note: {about}{threads} threads panicked; only the first few are shown")
            }),
            End::Abort => Some("error: the program aborted".into()),
            End::StackOverflow => Some(overflow("a thread's variables do not fit its stack")),
            End::CallStackOverflow => Some(overflow("a thread's calls nest too deeply")),
            End::Fault(reason) => Some(format!("error: the device faulted: {reason}")),
            End::Timeout(limit) => Some(format!(
                "error: the program ran for longer than `--timeout` allows ({limit:?})"
            )),
            &End::Interrupted(signal) => Some(match signal.into() {
                libc::SIGHUP => "error: the program was stopped by SIGHUP".into(),
                libc::SIGINT => "error: the program was stopped by SIGINT".into(),
                libc::SIGTERM => "error: the program was stopped by SIGTERM".into(),
                _ => format!("error: the program was stopped by signal {signal}"),
            }),
        };
        end.into_iter()
            .chain(self.lost_writes.iter().map(|write| format!("error: {write}")))
            .collect()
    }
}
