//! The host's half of `cargo gpu-rt test`; `std/libtest.rs` is the device's.
//!
//! The tests of one binary run in turn in one [session], and so in one GPU context. A test that
//! panics, faults or times out ends the session, and the next test gets a new one.

mod bench;
mod options;
mod report;
mod session;

use std::{ffi::OsString, process::Command, time::Duration};

use anyhow::Result;
use gpu_rt_abi::status;

pub use self::session::is_session;
use self::{
    options::Options,
    report::Report,
    session::{Ending, Session},
};
use crate::signals;

/// A `#[test]` or a `#[bench]`.
pub struct Test {
    /// Its place in the device's list.
    number: u32,
    /// `test` or `benchmark`.
    kind: String,
    name: String,
    /// The reason, which may be empty, if the test is ignored.
    ignore: Option<String>,
    /// What its message must contain, if it should panic.
    should_panic: Option<String>,
    /// Where it is in the source.
    place: String,
}

impl Test {
    /// Nothing if the test has passed, and else a note on why not, which may be empty.
    fn judge(&self, ending: Ending) -> Option<String> {
        match (ending, &self.should_panic) {
            (Ending::Returned { success: true }, None) => None,
            (Ending::Returned { .. } | Ending::Panicked(_), None) => Some(String::new()),
            (Ending::Returned { .. }, Some(_)) => Some(format!("test did not panic as expected at {}", self.place)),
            (Ending::Panicked(message), Some(expected)) => (!message.contains(expected)).then(|| {
                format!(
                    "panic did not contain expected string\n      panic message: {message:?}\n expected substring: {expected:?}"
                )
            }),
            (Ending::Exited(_), _) if signals::caught().is_some() => Some(String::new()),
            (Ending::Exited(how), _) => Some(format!("the test ended the program ({how})")),
            (Ending::TimedOut(limit), _) => Some(format!("the test ran for longer than `--timeout` allows ({limit:?})")),
        }
    }
}

/// Runs the tests that libtest's `args` select. `launcher` makes a command that runs their image.
pub fn run(
    launcher: impl Fn() -> Command,
    args: &[OsString],
    timeout: Option<Duration>,
) -> Result<u8> {
    let options = Options::read(args);
    let start = || {
        let mut launcher = launcher();
        launcher.envs(options.bench.then_some((bench::MEASURE, "1")));
        Session::start(launcher, options.captures())
    };
    let (session, all) = start()?;
    let tests: Vec<_> = all.iter().filter(|test| options.selects(test)).collect();
    let mut report = Report::new(&options, tests.len(), all.len() - tests.len());
    if options.list {
        report.list(&tests)?;
        return Ok(0);
    }

    let mut session = Some(session);
    report.begin()?;
    // A session gets the signal from here, and its test is reported with what it has printed.
    signals::catch(drop)?;
    for test in tests.into_iter().take_while(|_| signals::caught().is_none()) {
        report.announce(test)?;
        if options.ignores(test) {
            report.ignored(test)?;
            continue;
        }
        let mut current = match session.take() {
            Some(session) => session,
            None => start()?.0,
        };
        let ending = current.run(test.number, timeout)?;
        let output = current.take_output()?;
        let measurement = current.measurement.take().filter(|_| options.bench);
        session = matches!(ending, Ending::Returned { .. }).then_some(current);
        match (test.judge(ending), measurement) {
            (None, Some(measurement)) => report.measured(test, &measurement)?,
            (failure, _) => report.finished(test, failure, output)?,
        }
    }
    Ok(if report.conclude()? { 0 } else { status::PANIC })
}
