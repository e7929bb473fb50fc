//! What is measured, with the targets and the peers' recorded figures. Both are for an H100.

use std::time::Duration;

use gpu_rt_runner::Target;

use self::Metric::*;
use super::workload::{MIXED, Program, Program::*, Timed, Workload};

const MILLION: u32 = 1 << 20;

/// One block for each of an H100's 132 multiprocessors.
const EVERY_PROCESSOR: u32 = 33_792;

/// One thread repeats its work this often, so that the launch is a small part of the time.
const ROUNDS: u64 = 10_000;

/// What a case reports.
#[derive(Clone, Copy)]
pub enum Metric {
    TimePerOperation,
    TotalTime,
    OperationRate,
    ByteRate,
}

pub struct Case {
    pub name: &'static str,
    pub workload: Workload,
    pub metric: Metric,
    pub target: Target,
    /// The fastest known peer that is not run here, and its figure: µs, M/s or GB/s.
    pub peer: Option<(&'static str, f64)>,
}

impl Case {
    const fn new(name: &'static str, program: Program, threads: u32, metric: Metric) -> Self {
        let workload = Workload { program, threads, in_c: false };
        Self { name, workload, metric, target: Target::None, peer: None }
    }

    const fn blocks(name: &'static str, size: u64, timed: Timed) -> Self {
        Self::new(name, Blocks { size, timed }, MILLION, TotalTime)
    }

    const fn in_c(self) -> Self {
        Self { workload: Workload { in_c: true, ..self.workload }, ..self }
    }

    const fn max_micros(self, microseconds: u64) -> Self {
        Self { target: Target::MaxTime(Duration::from_micros(microseconds)), ..self }
    }

    const fn min_rate(self, rate: f64) -> Self {
        Self { target: Target::MinRate(rate), ..self }
    }

    const fn peer(self, name: &'static str, figure: f64) -> Self {
        Self { peer: Some((name, figure)), ..self }
    }
}

/// Gallatin's frees take from 20 to 30 µs. Its figures here assume the faster, and each target for
/// allocating and freeing is half of that total.
#[rustfmt::skip]
pub const CASES: &[Case] = &[
    Case::new("launch/one-thread", Empty, 1, TotalTime),
    Case::new("launch/grid", Empty, MILLION, TotalTime),

    Case::new("call/one-thread", Calls { rounds: ROUNDS }, 1, TimePerOperation)
        .max_micros(4).peer("LLVM libc", 9.0),
    Case::new("print/one-thread", Lines { rounds: ROUNDS }, 1, TimePerOperation)
        .max_micros(1).peer("LLVM libc", 9.1),
    Case::new("print/small-grid", Lines { rounds: 32 }, EVERY_PROCESSOR, OperationRate)
        .min_rate(100.0).peer("LLVM libc", 17.0),
    Case::new("print/large-grid", Lines { rounds: 4 }, MILLION / 4, OperationRate)
        .min_rate(100.0).peer("LLVM libc", 3.2),
    Case::new("print/formatted", Format, MILLION, TotalTime).max_micros(20_000),
    Case::new("read/cached-file", Read { bytes: 1 << 30 }, 1, ByteRate)
        .min_rate(20.0).peer("LLVM libc", 0.01),

    Case::blocks("allocate/16", 16, Timed::Allocating).max_micros(50).peer("Gallatin", 104.0),
    Case::blocks("allocate/256", 256, Timed::Allocating).max_micros(200).peer("Gallatin", 953.0),
    Case::blocks("allocate/4096", 4096, Timed::Allocating).max_micros(400).peer("Gallatin", 3900.0),
    Case::blocks("allocate/mixed", MIXED, Timed::Allocating).max_micros(200).peer("Gallatin", 514.0),

    Case::blocks("free/16", 16, Timed::Freeing).peer("Gallatin", 20.0),
    Case::blocks("free/256", 256, Timed::Freeing).peer("Gallatin", 20.0),
    Case::blocks("free/4096", 4096, Timed::Freeing).peer("Gallatin", 20.0),
    Case::blocks("free/mixed", MIXED, Timed::Freeing).peer("Gallatin", 20.0),

    Case::blocks("both/16", 16, Timed::Both).max_micros(62).peer("Gallatin", 124.0),
    Case::blocks("both/256", 256, Timed::Both).max_micros(486).peer("Gallatin", 973.0),
    Case::blocks("both/4096", 4096, Timed::Both).max_micros(1960).peer("Gallatin", 3920.0),
    Case::blocks("both/mixed", MIXED, Timed::Both).max_micros(267).peer("Gallatin", 534.0),

    Case::new("pairs/grid", Pairs { rounds: 128 }, EVERY_PROCESSOR, OperationRate)
        .min_rate(2000.0).peer("Gallatin", 818.0),
    Case::new("pairs/one-thread", Pairs { rounds: ROUNDS }, 1, TimePerOperation)
        .max_micros(1).peer("Gallatin", 4.1),

    Case::new("c/printf", Format, MILLION, TotalTime).in_c(),
    Case::new("c/malloc-grid", Pairs { rounds: 128 }, EVERY_PROCESSOR, OperationRate)
        .in_c().peer("Gallatin", 818.0),
    Case::new("c/malloc-one-thread", Pairs { rounds: ROUNDS }, 1, TimePerOperation)
        .in_c().peer("Gallatin", 4.1),
];
