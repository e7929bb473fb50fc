//! What a program is given to run with.

use std::{
    ffi::OsString,
    io,
    os::fd::{AsFd, OwnedFd},
    time::Duration,
};

use crate::{CpuModel, Error, Grid, Result};

/// A program's arguments, surroundings and limits.
#[derive(Debug)]
pub struct Config {
    /// The arguments, starting with the program's name.
    pub args: Vec<OsString>,
    /// The environment variables.
    pub env: Vec<(OsString, OsString)>,
    /// Standard input, output and error.
    pub stdio: [OwnedFd; 3],
    /// The threads that run `main`.
    pub grid: Grid,
    /// The most bytes that the heap may grow to. By default, the device's memory.
    pub heap_size: Option<u64>,
    /// The bytes of each thread's stack. By default, 8 MiB for the main thread and 16 KiB for the
    /// others; calls may nest 16 KiB deep, and under a plain `main` 60 KiB. Where the call graph
    /// shows that less will do, there is less.
    pub stack_size: Option<u64>,
    /// How long each call that runs the program may take, such as [`Process::run`](crate::Process::run).
    pub timeout: Option<Duration>,
    /// The GPU that the CPU device imitates.
    pub cpu: CpuModel,
}

impl Config {
    /// One thread with `args`, and this process's environment and standard streams.
    pub fn inherit(args: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Self> {
        let share = |stream: &dyn AsFd| {
            stream.as_fd().try_clone_to_owned().map_err(Error::io("cannot share a standard stream"))
        };
        Ok(Self {
            args: args.into_iter().map(Into::into).collect(),
            env: std::env::vars_os().collect(),
            stdio: [share(&io::stdin())?, share(&io::stdout())?, share(&io::stderr())?],
            grid: Grid::SINGLE,
            heap_size: None,
            stack_size: None,
            timeout: None,
            cpu: CpuModel::default(),
        })
    }
}
