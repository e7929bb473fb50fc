//! What an application does through the host library.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use gpu_rt_host::{Config, Grid, HostCall, Image, Process};
use gpu_rt_runner::{Measurement, Target};
use gpu_rt_testing::BENCH_PROGRAMS;

use super::{choose_unit, format_case_name};
use crate::{
    Benchmark,
    shared::{Device, format_bytes, median},
};

const CALLS: u32 = 1000;
const ROUNDS: usize = 11;

/// The operation, the bytes that it moves, and its target.
const CASES: [(&str, usize, Target); 7] = [
    ("launch", 0, Target::MaxTime(Duration::from_micros(25))),
    ("variable", 8, Target::None),
    ("call", 4, Target::None),
    ("upload", 4 << 10, Target::None),
    ("upload", 256 << 20, Target::None),
    ("download", 4 << 10, Target::None),
    ("download", 256 << 20, Target::None),
];

pub fn list_benchmarks() -> Vec<Benchmark> {
    let make_benchmark = |(operation, byte_count, target)| {
        let name = format_case_name(operation, "host", &format_size(byte_count));
        Benchmark::new(name, target, move |device| measure_operation(device, operation, byte_count))
    };
    CASES.map(make_benchmark).into()
}

fn format_size(byte_count: usize) -> String {
    if byte_count == 0 { "1 thread".into() } else { format_bytes(byte_count) }
}

fn measure_operation(device: Device, operation: &str, byte_count: usize) -> Result<Measurement> {
    let image = Image::read(&BENCH_PROGRAMS.image("bench_embedded", device.get_arch()?))?;
    let config = Config { timeout: Some(Duration::from_secs(60)), ..Config::inherit(["bench"])? };
    let mut process = Process::load(&image, device.0, config)?;
    process.serve(HostCall::new("next"), |&number: &u32| Ok(number + 1))?;

    let mut bytes = vec![1_u8; byte_count.max(1)];
    let mut buffer = process.buffer(&bytes)?;
    let mut run_round = || -> Result<Duration> {
        let start = Instant::now();
        match operation {
            "launch" => process.launch("nothing", Grid::SINGLE, ())?,
            "variable" => process.write("VALUE", &1_u64)?,
            "call" => process.launch("calls", Grid::SINGLE, (CALLS,))?,
            "upload" => buffer.write(&bytes)?,
            _ => buffer.read_into(&mut bytes)?,
        }
        Ok(start.elapsed() / if operation == "call" { CALLS } else { 1 })
    };
    run_round()?;
    let times = (0..ROUNDS).map(|_| run_round()).collect::<Result<_>>()?;
    Ok(Measurement {
        size: format_size(byte_count),
        unit: choose_unit(byte_count),
        time: median(times).context("no rounds")?,
        ..Measurement::default()
    })
}
