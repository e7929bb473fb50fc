//! One run of a test image, in a process of its own, since CUDA cannot recover from a fault.

use std::{
    env,
    fs::File,
    io::{self, PipeReader, PipeWriter, Read, Seek, Write},
    mem,
    os::fd::{AsRawFd, RawFd},
    process::{self, Child, Command, ExitStatus},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use gpu_rt_abi::status;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, kill_process},
};

use super::{Test, bench::Measurement};
use crate::signals;

/// The variables that name the two pipes to the device's half.
const ORDERS: &str = "GPU_RT_TEST_ORDERS";
const REPORTS: &str = "GPU_RT_TEST_REPORTS";

/// How often a session that says nothing is checked for having ended.
const CHECK: Timespec = Timespec { tv_sec: 0, tv_nsec: 2_000_000 };

/// How long a session that is told to end gets to run its destructors.
const FAREWELL: Duration = Duration::from_secs(5);

/// Whether this process is a session.
pub fn is_session() -> bool {
    env::var_os(ORDERS).is_some()
}

/// How a test has ended. Only after the first does its session go on.
pub enum Ending {
    Returned { success: bool },
    Panicked(String),
    Exited(ExitStatus),
    TimedOut(Duration),
}

enum Event {
    Message(Vec<String>),
    Exit(ExitStatus),
    Deadline,
}

pub struct Session {
    child: Child,
    /// Whether it has been given the signal that this process has caught.
    is_stopping: bool,
    /// Both ends of each pipe stay open here, where the session opens them by path.
    orders: (PipeReader, PipeWriter),
    reports: (PipeReader, PipeWriter),
    unread: Vec<u8>,
    /// Where the session's stdout and stderr go, so that output outlives a test that crashes.
    capture: Option<File>,
    /// What the last benchmark has reported.
    pub measurement: Option<Measurement>,
}

impl Session {
    /// Starts a session, and returns it with the list of its tests.
    pub fn start(mut command: Command, captures: bool) -> Result<(Self, Vec<Test>)> {
        let (orders, reports) = (io::pipe()?, io::pipe()?);
        let path = |pipe: RawFd| format!("/proc/{}/fd/{pipe}", process::id());
        command.env(ORDERS, path(orders.0.as_raw_fd())).env(REPORTS, path(reports.1.as_raw_fd()));
        let capture = captures
            .then(tempfile::tempfile)
            .transpose()
            .context("cannot make a file for the tests' output")?;
        if let Some(file) = &capture {
            command.stdout(file.try_clone()?).stderr(file.try_clone()?);
        }
        let child = signals::lead(&mut command).spawn().context("cannot start the tests")?;
        let mut session = Self {
            child,
            is_stopping: false,
            orders,
            reports,
            unread: Vec::new(),
            capture,
            measurement: None,
        };

        let mut tests = Vec::new();
        loop {
            let Event::Message(fields) = session.next(None)? else {
                bail!(
                    "the tests did not start\n{}",
                    String::from_utf8_lossy(&session.take_output()?).trim_end()
                );
            };
            match <[String; 7]>::try_from(fields) {
                Ok([kind, name, ignore, reason, should_panic, expected, place]) => {
                    tests.push(Test {
                        number: tests.len() as u32,
                        kind,
                        name,
                        ignore: (!ignore.is_empty()).then_some(reason),
                        should_panic: (!should_panic.is_empty()).then_some(expected),
                        place,
                    })
                }
                Err(fields) if fields == ["ready"] => break,
                Err(_) => {}
            }
        }
        session.take_output()?;
        Ok((session, tests))
    }

    pub fn run(&mut self, number: u32, timeout: Option<Duration>) -> Result<Ending> {
        self.orders.1.write_all(&number.to_le_bytes())?;
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let mut panic = None;
        loop {
            match self.next(deadline)? {
                Event::Message(fields) => match (&fields[..], &panic) {
                    ([_, message], None) => panic = Some(message.clone()),
                    ([verdict], None) => {
                        return Ok(Ending::Returned { success: verdict == "passed" });
                    }
                    _ => self.measurement = Measurement::read(&fields),
                },
                // A test that has put in a hook of its own reports no message.
                Event::Exit(exit) if exit.code() == Some(status::PANIC.into()) => {
                    return Ok(Ending::Panicked(panic.unwrap_or_default()));
                }
                Event::Exit(exit) => return Ok(Ending::Exited(exit)),
                Event::Deadline => {
                    self.child.kill()?;
                    self.child.wait()?;
                    return Ok(Ending::TimedOut(timeout.unwrap_or_default()));
                }
            }
        }
    }

    /// What the session has printed since the last call.
    pub fn take_output(&mut self) -> io::Result<Vec<u8>> {
        let mut output = Vec::new();
        // The session shares the file's position.
        if let Some(file) = &mut self.capture {
            file.rewind()?;
            file.read_to_end(&mut output)?;
            file.set_len(0)?;
            file.rewind()?;
        }
        Ok(output)
    }

    fn next(&mut self, deadline: Option<Instant>) -> io::Result<Event> {
        loop {
            if let Some((fields, rest)) = parse(&self.unread) {
                self.unread.drain(..self.unread.len() - rest.len());
                return Ok(Event::Message(fields));
            }
            // What it wrote before it ended comes first.
            let exit = self.child.try_wait()?;
            if let (None, Some(signal)) = (exit, signals::caught())
                && !mem::replace(&mut self.is_stopping, true)
            {
                kill_process(Pid::from_child(&self.child), signal)?;
            }
            let patience = if exit.is_some() { Timespec::default() } else { CHECK };
            if poll(&mut [PollFd::new(&self.reports.0, PollFlags::IN)], Some(&patience)) == Ok(1) {
                let mut buffer = [0; 4096];
                let len = self.reports.0.read(&mut buffer)?;
                self.unread.extend(&buffer[..len]);
            } else if let Some(exit) = exit {
                return Ok(Event::Exit(exit));
            } else if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return Ok(Event::Deadline);
            }
        }
    }
}

/// The message at the start of `bytes`, if all of it is there, and what follows it.
fn parse(bytes: &[u8]) -> Option<(Vec<String>, &[u8])> {
    fn length(bytes: &[u8]) -> Option<(usize, &[u8])> {
        bytes.split_first_chunk().map(|(length, rest)| (u32::from_le_bytes(*length) as usize, rest))
    }
    let (count, mut rest) = length(bytes)?;
    let mut fields = Vec::new();
    for _ in 0..count {
        let (len, field) = length(rest)?;
        fields.push(String::from_utf8_lossy(field.get(..len)?).into_owned());
        rest = &field[len..];
    }
    Some((fields, rest))
}

impl Drop for Session {
    fn drop(&mut self) {
        // No test has this number.
        let _ = self.orders.1.write_all(&u32::MAX.to_le_bytes());
        let deadline = Instant::now() + FAREWELL;
        while let Ok(Event::Message(_)) = self.next(Some(deadline)) {}
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
