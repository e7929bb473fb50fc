//! Ctrl-C, `SIGTERM` and `SIGHUP`: the program is stopped, its output is delivered, and only then
//! does this process die of the signal, so that a shell or a scheduler sees the cause.

use std::{
    env,
    ffi::c_int,
    io,
    mem::MaybeUninit,
    num::NonZeroU8,
    os::fd::AsFd,
    process::{self, Command},
    ptr,
    sync::OnceLock,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
    process::{Pid, Signal, getppid, set_parent_process_death_signal, test_kill_process},
};
use signal_hook::{iterator::Signals, low_level::emulate_default_handler};

/// The variable that has the number of a process which this one must not outlive.
pub const PARENT: &str = "GPU_RT_PARENT";

/// One signal often comes twice, to a process and to its group. Any later one means "at once".
const ECHO: Duration = Duration::from_millis(500);

/// How long a stream that takes nothing may hold up a process that is to stop.
const STUCK: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

static CAUGHT: OnceLock<NonZeroU8> = OnceLock::new();

/// From now on, the first signal calls `stop` instead of ending the process.
pub fn catch(stop: impl FnOnce(NonZeroU8) + Send + 'static) -> Result<()> {
    // `nohup` and a shell's `&` ask for that.
    let wanted = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM].into_iter();
    let mut signals = Signals::new(wanted.filter(|&signal| !is_ignored(signal)))
        .context("cannot handle signals")?;
    let watch = move || {
        let mut signals = signals.forever();
        let Some(first) = signals.next().and_then(|first| NonZeroU8::new(first as u8)) else {
            return;
        };
        let since = Instant::now();
        stop(*CAUGHT.get_or_init(|| first));
        if let Some(signal) = signals.find(|_| since.elapsed() > ECHO) {
            let _ = emulate_default_handler(signal);
        }
    };
    thread::Builder::new().spawn(watch).map(drop).context("cannot handle signals")
}

fn is_ignored(signal: c_int) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: the call only fills in `action`, for which zeros are valid too.
    unsafe {
        libc::sigaction(signal, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

/// The first signal, once one has come.
pub fn caught() -> Option<Signal> {
    Signal::from_named_raw(CAUGHT.get()?.get().into())
}

/// Ends the process as the signal would have, if one has come.
pub fn pass_on() {
    if let Some(signal) = caught() {
        let _ = emulate_default_handler(signal.as_raw());
    }
}

/// Has `command`, or a child of the program that it becomes by `exec`, [follow](follow_parent)
/// this process.
pub fn lead(command: &mut Command) -> &mut Command {
    command.env(PARENT, process::id().to_string())
}

/// Has this process get `SIGTERM` when its parent ends, if that has [asked](lead) for it.
pub fn follow_parent() {
    let leader = env::var(PARENT).ok().and_then(|number| number.parse().ok());
    let Some(leader) = leader.filter(|&number| number > 0).and_then(Pid::from_raw) else { return };
    if getppid() == Some(leader) {
        let _ = set_parent_process_death_signal(Some(Signal::TERM));
    }
    if test_kill_process(leader) == Err(Errno::SRCH) {
        let _ = signal_hook::low_level::raise(libc::SIGTERM);
    }
}

/// Writes `bytes`, but gives up on a reader that is stuck once a signal has come, or if it `is_late`.
pub fn write_all(stream: impl AsFd, mut bytes: &[u8], is_late: bool) -> io::Result<()> {
    while !bytes.is_empty() {
        // A pipe that has any room has this much.
        let piece = &bytes[..bytes.len().min(libc::PIPE_BUF)];
        let written = match poll(&mut [PollFd::new(&stream, PollFlags::OUT)], Some(&STUCK)) {
            Ok(0) if is_late || caught().is_some() => Err(Errno::TIMEDOUT),
            Ok(0) => Ok(0),
            ready => ready.and_then(|_| rustix::io::write(&stream, piece)),
        };
        match written {
            Ok(len) => bytes = &bytes[len..],
            Err(Errno::INTR | Errno::AGAIN) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
