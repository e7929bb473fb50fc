//! Whole processes: the least that one takes, its ways of ending, and what its loader costs.

use std::{
    fs,
    io::Read,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use gpu_rt_runner::{
    Measurement, PeerTime,
    Target::{MaxOverhead, MaxRatio, MaxTime},
};

use crate::{
    Benchmark,
    shared::{Device, Peer, median, run::make_bench_command},
};

const ROUNDS: usize = 3;

/// The way, its exit status, and the milliseconds that it may take beyond returning.
const ENDINGS: [(&str, i32, u64); 4] =
    [("exit", 0, 20), ("panic", 101, 20), ("idle-threads", 0, 20), ("busy-thread", 0, 1000)];

/// The seconds for which a loader is watched.
const WATCH: u32 = 2;

/// Linux's unit for a process's times, on every architecture that has a GPU.
const TICK: Duration = Duration::from_millis(10);

pub fn list_benchmarks() -> Vec<Benchmark> {
    let hello = Benchmark::new("features/process/hello".into(), MaxRatio(1.1), measure_hello);
    let endings = ENDINGS.map(|(ending, status, milliseconds)| {
        let target = MaxOverhead(Duration::from_millis(milliseconds));
        Benchmark::new(format!("features/process/{ending}"), target, move |device| {
            measure_ending(device, ending, status)
        })
    });
    let loaders = ["sleeping", "computing"].map(|activity| {
        let target = MaxTime(Duration::from_millis(100));
        Benchmark::new(format!("features/loader/{activity}"), target, move |device| {
            measure_loader(device, activity)
        })
    });
    [hello].into_iter().chain(endings).chain(loaders).collect()
}

fn measure_hello(device: Device) -> Result<Measurement> {
    let time = time_process(&mut make_bench_command("hello", device)?, 0, Since::Start)?;
    let mut peers = Vec::new();
    if let Some(peer) = Peer::get_or_compile(device, "cuda_empty")? {
        let time = time_process(&mut peer.make_command([]), 0, Since::Start)?;
        peers.push(PeerTime::measured("CUDA", time));
    }
    Ok(Measurement { size: "whole process".into(), time, peers, ..Measurement::default() })
}

fn measure_ending(device: Device, ending: &str, status: i32) -> Result<Measurement> {
    let time_ending = |ending, status| {
        time_process(make_bench_command("endings", device)?.arg(ending), status, Since::Output)
    };
    Ok(Measurement {
        size: "termination".into(),
        time: time_ending(ending, status)?,
        peers: vec![PeerTime::measured("returning", time_ending("return", 0)?)],
        ..Measurement::default()
    })
}

fn measure_loader(device: Device, activity: &str) -> Result<Measurement> {
    let mut command = make_bench_command("endings", device)?;
    let mut loader = command.arg(activity).stdout(Stdio::piped()).spawn()?;
    let time = busy_in_a_second(&mut loader);
    loader.kill().and_then(|()| loader.wait())?;
    Ok(Measurement { size: "CPU time in 1 s".into(), time: time?, ..Measurement::default() })
}

/// When the clock starts.
#[derive(Clone, Copy, PartialEq)]
enum Since {
    Start,
    Output,
}

/// The median time until a run has ended. A first one fills the driver's cache.
fn time_process(command: &mut Command, status: i32, since: Since) -> Result<Duration> {
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut run = || {
        let mut start = Instant::now();
        let mut child = command.spawn()?;
        if since == Since::Output && await_output(&mut child).is_ok() {
            start = Instant::now();
        }
        let output = child.wait_with_output()?;
        let (time, errors) = (start.elapsed(), String::from_utf8_lossy(&output.stderr));
        ensure!(output.status.code() == Some(status), "{command:?}: {}\n{errors}", output.status);
        Ok(time)
    };
    run()?;
    median((0..ROUNDS).map(|_| run()).collect::<Result<_>>()?).context("no rounds")
}

fn await_output(child: &mut Child) -> Result<()> {
    let out = child.stdout.as_mut().context("the program has no pipe")?;
    out.read_exact(&mut [0]).context("the program printed nothing")
}

/// The host's time that all the loader's threads take in a second, once its program has printed.
/// That of the CPU device, which is a process of its own, is not among it.
fn busy_in_a_second(loader: &mut Child) -> Result<Duration> {
    await_output(loader)?;
    let so_far = || {
        let stat = fs::read_to_string(format!("/proc/{}/stat", loader.id()))?;
        // `utime` and `stime`, counted from the end of the command's name.
        let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        let ticks: Result<u32, _> = fields.skip(11).take(2).map(str::parse::<u32>).sum();
        anyhow::Ok(TICK * ticks?)
    };
    let before = so_far()?;
    thread::sleep(Duration::from_secs(WATCH.into()));
    let busy = so_far()? - before;
    ensure!(loader.try_wait()?.is_none(), "the program has ended");
    Ok(busy / WATCH)
}
