//! Where the commands link and load: with the cache of compiled parts, and with progress shown.

use std::{
    io::{self, IsTerminal},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use gpu_rt_host::Workshop;
use indicatif::{ProgressBar, ProgressStyle};

use crate::cache;

/// A shorter wait shows nothing.
const PATIENCE: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(100);

/// A workshop on the cache, or without one if that cannot be used. `compiler` describes what
/// the inputs do not.
pub fn open(compiler: &str) -> Workshop {
    let version = (gpu_rt_link::FINGERPRINT, env!("CARGO_PKG_VERSION"), compiler);
    cache::folder("parts").map(|folder| Workshop::caching_in(folder, version)).unwrap_or_default()
}

/// Does `work`. If that takes long and stderr is a terminal, a line there has `verb`, `subject` and
/// the progress of `workshop` until it ends.
pub fn watch<T>(workshop: &Workshop, verb: &str, subject: &str, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let (is_working, end) = mpsc::channel::<()>();
    let show = move || {
        let goes_on = |time| end.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        if !goes_on(PATIENCE) {
            return;
        }
        let style = ProgressStyle::with_template("{prefix:>12.cyan.bold} {spinner} {wide_msg}");
        let line = ProgressBar::new_spinner()
            .with_style(style.expect("the template is valid"))
            .with_prefix(verb.to_owned());
        loop {
            let share = workshop.progress().map(|share| format!(": {:.0}%", 100.0 * share));
            line.set_message(format!("{subject}{}", share.unwrap_or_default()));
            line.tick();
            if !goes_on(REDRAW) {
                break line.finish_and_clear();
            }
        }
    };
    thread::scope(|scope| {
        let _is_working = is_working;
        // With no thread to spare, the work goes on unseen.
        let _ = thread::Builder::new().spawn_scoped(scope, show);
        work()
    })
}
