//! Single regions, which `bench_regions` times from within, beside CUDA C++, Thrust and rayon.

use std::{process::Command, time::Duration};

use anyhow::{Result, ensure};
use gpu_rt_runner::{
    Measurement, PeerTime,
    Target::{self, MaxRatio, MaxTime},
};
use gpu_rt_testing::BENCH_PROGRAMS;

use crate::{
    Benchmark,
    shared::{
        Device, Peer,
        run::{make_bench_command, run_with_checksum},
    },
};

/// The first round, which backs the heap, does not count.
const ROUNDS: usize = 12;
const RAYON_ROUNDS: usize = 2;

/// The items of the small input, whose time is mostly that of the launches. It has no target.
const SMALL: usize = 1000;

/// The name, the items of the large input on a GPU and on the CPU device, the peer and the target.
const CASES: &[(&str, usize, usize, &str, Target)] = &[
    ("empty", 1, 1, "CUDA", MaxTime(Duration::from_micros(25))),
    ("saxpy", 1 << 28, 1 << 18, "CUDA", MaxRatio(1.05)),
    ("sum", 1 << 28, 1 << 18, "CUDA", MaxRatio(1.05)),
    ("histogram", 1 << 28, 1 << 18, "CUDA", MaxRatio(1.05)),
    ("collatz", 200_000_000, 20_000, "CUDA", MaxRatio(1.05)),
    ("nbody", 1 << 17, 1 << 10, "CUDA", MaxRatio(1.05)),
    ("any", 1 << 28, 1 << 18, "Thrust", Target::None),
    ("scan", 1 << 28, 1 << 16, "Thrust", MaxRatio(1.5)),
    ("sort", 1 << 28, 1 << 14, "Thrust", MaxRatio(1.5)),
    ("sort_by", 1 << 26, 1 << 14, "Thrust", Target::None),
    ("f64_sqrt", 1 << 28, 1 << 16, "CUDA", Target::None),
    ("f64_sin", 1 << 28, 1 << 16, "CUDA", Target::None),
    ("f64_exp", 1 << 28, 1 << 16, "CUDA", Target::None),
    ("f64_ln", 1 << 28, 1 << 16, "CUDA", Target::None),
    ("f64_pow", 1 << 28, 1 << 16, "CUDA", Target::None),
    ("f64_acos", 1 << 28, 1 << 16, "CUDA", Target::None),
    ("f32_sin", 1 << 28, 1 << 16, "CUDA", Target::None),
    ("f32_exp", 1 << 28, 1 << 16, "CUDA", Target::None),
];

pub fn list_benchmarks() -> Vec<Benchmark> {
    let mut benchmarks = Vec::new();
    for &(case, gpu_len, cpu_len, peer_name, target) in CASES {
        benchmarks.push(Benchmark::new(format!("regions/{case}"), target, move |device| {
            measure_region(device, case, if device.is_gpu() { gpu_len } else { cpu_len }, peer_name)
        }));
        // The float functions launch as `saxpy` does, so their small inputs would repeat its row.
        if gpu_len > SMALL && !case.starts_with('f') {
            let name = format!("regions/{case}/small");
            benchmarks.push(Benchmark::new(name, Target::None, move |device| {
                measure_region(device, case, SMALL, peer_name)
            }));
        }
    }
    benchmarks
}

fn measure_region(device: Device, case: &str, len: usize, peer_name: &str) -> Result<Measurement> {
    let make_args = |rounds: usize| [case.into(), len.to_string(), rounds.to_string()];
    let args = make_args(if device.is_gpu() { ROUNDS } else { 2 });
    let (time, checksum) = run_with_checksum(make_bench_command("regions", device)?.args(&args))?;
    eprintln!("gpu-rt: {time:?}");
    let measure_reference = |command: &mut Command, name| {
        let (time, expected) = run_with_checksum(command)?;
        // Floats are added in different orders.
        ensure!(
            (checksum - expected).abs() <= 2e-3 * expected.abs(),
            "the checksum of {case} is {checksum}, and with {name} it is {expected}"
        );
        Ok(time)
    };
    let mut native = Command::new(BENCH_PROGRAMS.native("bench_regions"));
    let host_time = Some(measure_reference(native.args(make_args(RAYON_ROUNDS)), "rayon")?);
    let mut peers = Vec::new();
    if let Some(peer) = Peer::get_or_compile(device, "cuda_regions")? {
        let time = measure_reference(&mut peer.make_command(args), peer_name)?;
        peers.push(PeerTime::measured(peer_name, time));
    }
    Ok(Measurement { size: len.to_string(), time, peers, host_time, ..Measurement::default() })
}
