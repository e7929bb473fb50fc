//! Operations that a program repeats and times from within.

use std::{fmt, process::Command, time::Duration};

use anyhow::{Context, Result};
use gpu_rt_runner::{
    Measurement, PeerTime,
    Target::{self, MaxTime, MinRate, MinSpeedup},
};
use gpu_rt_testing::BENCH_PROGRAMS;

use self::{Reference::*, Size::*};
use super::{choose_unit, format_case_name};
use crate::{
    Benchmark,
    shared::{
        Device, Peer, format_bytes, median,
        run::{make_bench_command, run_metered, run_with_checksum},
    },
};

const ROUNDS: usize = 5;

#[derive(Clone, Copy)]
enum Size {
    Bytes(usize),
    Threads(usize),
    /// Threads that share [`SHARED`] operations in each repeat.
    Sharing(usize),
    Items(usize),
}

impl Size {
    /// The value that the program takes as its argument.
    fn get_number(self) -> usize {
        let (Bytes(number) | Threads(number) | Sharing(number) | Items(number)) = self;
        number
    }

    /// As much of this size as the CPU device handles quickly.
    fn scale_for_cpu(self) -> Self {
        match self {
            Bytes(count) => Bytes(count.min(1 << 20)),
            Items(count) => Items(count.min(1 << 17)),
            Threads(count) => Threads(count.min(8)),
            Sharing(count) => Sharing(count.min(8)),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Bytes(count) => f.write_str(&format_bytes(count)),
            Items(count) => write!(f, "{count}"),
            Threads(1) | Sharing(1) => f.write_str("1 thread"),
            Threads(count) | Sharing(count) => write!(f, "{count} threads"),
        }
    }
}

/// As `bench_threads` has it.
const SHARED: usize = 1 << 14;

#[derive(Clone, Copy)]
enum Reference {
    /// Only the host, which every case has.
    Host,
    /// rayon on the host is the peer.
    Rayon,
    /// This case of `cuda_regions.cu`.
    Cuda(&'static str),
    /// A figure from an H100, in nanoseconds.
    Known(&'static str, u64),
}

const ALL: &[&str] = &["no_std", "std", "c"];
const PRINTING: &[&str] = &["no_std", "std", "threads", "c"];
const THREADS: &[&str] = &["threads"];
const LARGE: Size = Bytes(256 << 20);
const NONE: Target = Target::None;

const fn microseconds(limit: u64) -> Target {
    MaxTime(Duration::from_micros(limit))
}

/// The case, its programs, its size, its repeats in a round, its peer and its target.
type Case = (&'static str, &'static [&'static str], Size, usize, Reference, Target);

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("print",      PRINTING,      Bytes(32),          10_000, Known("CUDA", 22_900),     microseconds(11)),
    ("print-text", ALL,           Bytes(2000),        1000,   Host,                      NONE),
    ("flush",      ALL,           Threads(1),         10_000, Known("LLVM libc", 9000),  microseconds(4)),
    ("write",      ALL,           Bytes(32),          10_000, Known("LLVM libc", 9100),  microseconds(4)),
    ("write",      ALL,           LARGE,              1,      Host,                      NONE),
    ("read",       ALL,           Bytes(32),          10_000, Host,                      NONE),
    ("read",       ALL,           LARGE,              1,      Host,                      MinRate(20.0)),
    ("allocate",   ALL,           Bytes(64),          10_000, Known("Gallatin", 4100),   microseconds(1)),
    ("allocate",   ALL,           Bytes(512 << 10),   1000,   Host,                      NONE),
    ("copy",       ALL,           Bytes(4 << 10),     1000,   Cuda("copy"),              NONE),
    ("copy",       ALL,           LARGE,              1,      Cuda("copy"),              MinRate(100.0)),
    ("fill",       ALL,           Bytes(4 << 10),     1000,   Cuda("fill"),              NONE),
    ("fill",       ALL,           LARGE,              1,      Cuda("fill"),              MinRate(100.0)),
    ("zeroed",     ALL,           Bytes(4 << 10),     1000,   Cuda("fill"),              NONE),
    ("zeroed",     ALL,           LARGE,              1,      Cuda("fill"),              MinRate(100.0)),
    ("grow",       ALL,           Bytes(4 << 10),     1000,   Cuda("copy"),              NONE),
    ("grow",       ALL,           LARGE,              1,      Cuda("copy"),              MinRate(100.0)),
    ("sin",        &["std", "c"], Threads(1),         10_000, Host,                      NONE),
    ("spawn",      THREADS,       Threads(1),         1000,   Host,                      NONE),
    ("spawn",      THREADS,       Threads(1000),      1,      Host,                      NONE),
    ("lock",       THREADS,       Threads(1),         10_000, Host,                      NONE),
    ("mutex",      THREADS,       Sharing(4),         1,      Host,                      NONE),
    ("mutex",      THREADS,       Sharing(256),       1,      Host,                      NONE),
    ("condvar",    THREADS,       Sharing(2),         1,      Host,                      NONE),
    ("condvar",    THREADS,       Sharing(32),        1,      Host,                      NONE),
    ("channel",    THREADS,       Sharing(1),         1,      Host,                      NONE),
    ("channel",    THREADS,       Sharing(256),       1,      Host,                      NONE),
    ("rayon",      THREADS,       Items(100_000),     1,      Rayon,                     NONE),
    ("rayon",      THREADS,       Items(200_000_000), 1,      Rayon,                     MinSpeedup(3.0)),
];

pub fn list_benchmarks() -> Vec<Benchmark> {
    let mut benchmarks = Vec::new();
    for case @ &(operation, programs, size, .., target) in CASES {
        for &program in programs {
            let name = format_case_name(operation, program, &size.to_string());
            let measure = move |device| measure_operation(device, case, program);
            benchmarks.push(Benchmark::new(name, target, measure));
        }
    }
    benchmarks
}

fn measure_operation(device: Device, case: &Case, program: &str) -> Result<Measurement> {
    let &(operation, programs, size, repeats, reference, _) = case;
    let (size, repeats, rounds) = match device.is_gpu() {
        true => (size, repeats, ROUNDS),
        false => (size.scale_for_cpu(), repeats.min(100), 1),
    };
    let operation_count = repeats * if matches!(size, Sharing(_)) { SHARED } else { 1 };
    let measure_program = |command, rounds| {
        let rounds = run_metered(command, operation, size.get_number(), repeats, rounds)?;
        let times = rounds.iter().map(|round| Duration::from_nanos(round[0]));
        anyhow::Ok(median(times.collect()).context("no rounds")? / operation_count as u32)
    };
    // One round of the large `rayon` case takes seconds.
    let rounds = if matches!(size, Items(1_000_000..)) { 1 } else { rounds };
    let time = measure_program(make_bench_command(program, device)?, rounds)?;
    eprintln!("gpu-rt: {time:?}");
    let native = if programs == THREADS { "bench_threads" } else { "bench_std" };
    let host_time = measure_program(Command::new(BENCH_PROGRAMS.native(native)), rounds.min(3))?;
    let peer = match reference {
        Host => None,
        Rayon => Some(PeerTime::measured("rayon", host_time)),
        Known(name, nanoseconds) => {
            Some(PeerTime::recorded(name, Duration::from_nanos(nanoseconds)))
        }
        Cuda(case) => match Peer::get_or_compile(device, "cuda_regions")? {
            Some(peer) => {
                let args = [case.into(), size.get_number().to_string(), (1 + ROUNDS).to_string()];
                Some(PeerTime::measured("CUDA", run_with_checksum(&mut peer.make_command(args))?.0))
            }
            None => None,
        },
    };
    Ok(Measurement {
        size: size.to_string(),
        unit: choose_unit(if let Bytes(byte_count) = size { byte_count } else { 0 }),
        time,
        peers: Vec::from_iter(peer),
        host_time: Some(host_time),
        ..Measurement::default()
    })
}
