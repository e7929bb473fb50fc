//! A workload that is loaded on a device, ready to be launched again and again.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Read},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use gpu_rt_host::{Config, Grid, Image, Process};
use gpu_rt_testing::{BENCH_C, BENCH_PROGRAMS};
use tempfile::NamedTempFile;

use super::workload::{Program, Workload};
use crate::shared::Device;

/// For all launches of a workload together, so that one that hangs is reported.
const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Loaded {
    workload: Workload,
    process: Process,
    _input: Option<NamedTempFile>,
}

impl Loaded {
    /// Loads the program, runs its constructors, and runs it once so that its heap is backed.
    pub fn new(workload: Workload, device: Device) -> Result<Self> {
        let (name, argument) = workload.command();
        let suite = if workload.in_c { BENCH_C } else { BENCH_PROGRAMS };
        let image = Image::read(&suite.image(&format!("bench_{name}"), device.get_arch()?))?;

        let input = match workload.program {
            Program::Read { bytes } => Some(cached_file(bytes).context("cannot write the input")?),
            _ => None,
        };
        let mut args = Vec::<OsString>::from([name.into(), argument.to_string().into()]);
        args.extend(input.as_ref().map(|file| file.path().into()));

        let (blocks, threads) = workload.grid();
        let mut config = Config::inherit(args)?;
        config.grid = Grid::new([blocks, 1, 1], [threads, 1, 1])?;
        config.stdio[1] = File::options().write(true).open("/dev/null")?.into();
        config.timeout = Some(TIMEOUT);

        let mut process = Process::load(&image, device.0, config)?;
        process.begin()?;
        let mut loaded = Self { workload, process, _input: input };
        loaded.iterate()?;
        Ok(loaded)
    }

    /// Runs one iteration. A launch lasts until the host has written all of its output.
    pub fn iterate(&mut self) -> Result<Duration> {
        self.workload.iterate(|| {
            let start = Instant::now();
            self.process.start()?;
            Ok(start.elapsed())
        })
    }
}

/// A file that is in the page cache, and that the kernel will not be writing back meanwhile.
fn cached_file(bytes: u64) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new()?;
    io::copy(&mut io::repeat(b'x').take(bytes), &mut file)?;
    file.as_file().sync_all()?;
    Ok(file)
}
