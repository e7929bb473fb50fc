//! The time that compiling an image adds to its first run.

use std::{fs, time::Duration};

use anyhow::{Context, Result};
use gpu_rt_runner::{Measurement, Target};
use gpu_rt_testing::{ANY_NVIDIA, LOAD_PROGRAMS};

use crate::{
    Benchmark,
    shared::{Device, loader::Loader, median},
};

/// Each program, its target in milliseconds on 16 host cores, and its number of rounds.
const CASES: [(&str, u64, usize); 2] = [("hello", 500, 3), ("matches", 6000, 1)];

pub fn list_benchmarks() -> Vec<Benchmark> {
    let make_benchmark = |(program, milliseconds, round_count)| {
        let target = Target::MaxTime(Duration::from_millis(milliseconds));
        Benchmark::new(format!("load/{program}"), target, move |device| {
            measure_first_load(device, program, round_count)
        })
    };
    CASES.map(make_benchmark).into()
}

fn measure_first_load(device: Device, program: &str, round_count: usize) -> Result<Measurement> {
    let image = LOAD_PROGRAMS.image(program, ANY_NVIDIA);
    let times = (0..round_count).map(|_| Loader::cold(device)?.load(&image));
    Ok(Measurement {
        size: format!("{} lines of PTX", fs::read_to_string(&image)?.lines().count()),
        time: median(times.collect::<Result<_>>()?).context("no rounds")?,
        ..Measurement::default()
    })
}
