//! Host calls, output, input and the heap, timed on the host around launches of a grid.

mod cases;
mod cuda;
mod loaded;
mod workload;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use gpu_rt_runner::{Measurement, PeerTime, Unit};

use self::{
    cases::{CASES, Case, Metric},
    loaded::Loaded,
    workload::Workload,
};
use crate::{
    Benchmark,
    shared::{Device, Peer, median},
};

/// A case repeats until it has both this many iterations and this much time.
const MIN_ITERATIONS: usize = 11;
const MIN_DURATION: Duration = Duration::from_millis(100);

pub fn list_benchmarks() -> Vec<Benchmark> {
    let make_benchmark = |case: &'static Case| {
        let name = format!("runtime/{}", case.name);
        Benchmark::new(name, case.target, move |device| measure_case(device, case))
    };
    CASES.iter().map(make_benchmark).collect()
}

fn measure_case(device: Device, case: &Case) -> Result<Measurement> {
    let workload = if device.is_gpu() { case.workload } else { case.workload.for_cpu() };
    let unit = match case.metric {
        Metric::TimePerOperation | Metric::TotalTime => Unit::Time,
        Metric::OperationRate => Unit::Operations(workload.operations()),
        Metric::ByteRate => Unit::Bytes(workload.operations()),
    };
    let divisor = match case.metric {
        Metric::TimePerOperation => workload.operations() as u32,
        _ => 1,
    };
    let time = measure_workload(device, workload)? / divisor;
    eprintln!("gpu-rt: {}", unit.format_time(time));

    // A recorded figure is a rate where the unit has one, and else a time in microseconds.
    let convert_figure = |figure: f64| {
        unit.get_time_at_rate(figure).unwrap_or(Duration::from_secs_f64(figure / 1e6))
    };
    let recorded = case.peer.map(|(name, figure)| PeerTime::recorded(name, convert_figure(figure)));
    let mut peers = Vec::from_iter(recorded.filter(|_| device.is_gpu()));
    if let Some(cuda_workload) = workload.for_cuda()
        && let Some(peer) = Peer::get_or_compile(device, "cuda_peers")?
    {
        let name = match cuda_workload.threads {
            thread_count if thread_count == workload.threads => "CUDA".into(),
            thread_count => format!("CUDA on {thread_count} threads"),
        };
        peers.push(PeerTime::measured(name, cuda::measure_peer(&peer, cuda_workload)? / divisor));
    }
    Ok(Measurement { size: workload.to_string(), unit, time, peers, ..Measurement::default() })
}

/// The median time of an iteration.
fn measure_workload(device: Device, workload: Workload) -> Result<Duration> {
    let mut loaded = Loaded::new(workload, device)?;
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < MIN_ITERATIONS || start.elapsed() < MIN_DURATION {
        times.push(loaded.iterate()?);
    }
    median(times).context("no iterations")
}
