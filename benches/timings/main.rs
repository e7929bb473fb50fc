//! Times the runtime, regions, the examples and each feature, beside their peers.
//!
//! ```console
//! $ cargo bench --bench timings [-- FILTER...]
//! ```
//!
//! Each case runs in a process of its own. `docs/benchmarks.md` describes the method.

#[path = "../shared/mod.rs"]
mod shared;

mod examples;
mod features;
mod first_load;
mod regions;
mod runtime;

use std::{
    env, fs,
    process::{Command, ExitCode},
    time::Duration,
};

use anyhow::{Context, Result};
use clap::Parser;
use gpu_rt_runner::{Measurement, Runner, Target, list_benchmarks};
use gpu_rt_testing::{PEERS, stage_benchmarks, target_dir};

use crate::shared::{Device, Peer, run::capture_stdout};

/// The timeout of most cases on a GPU. The CPU device gets [`CPU_TIMEOUT`].
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(25);
const CPU_TIMEOUT: Duration = Duration::from_secs(300);

/// One row of the results.
struct Benchmark {
    name: String,
    target: Target,
    timeout: Duration,
    measure: Box<dyn Fn(Device) -> Result<Measurement>>,
}

impl Benchmark {
    fn new(
        name: String,
        target: Target,
        measure: impl Fn(Device) -> Result<Measurement> + 'static,
    ) -> Self {
        Self { name, target, timeout: DEFAULT_TIMEOUT, measure: Box::new(measure) }
    }

    fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }
}

#[derive(Parser)]
struct Options {
    /// Run the cases whose names contain one of these [default: all]
    filters: Vec<String>,
    /// Passed by `cargo bench`. Without it, as under `cargo test`, the cases do not run
    #[arg(long)]
    bench: bool,
    /// Print each case's timeout in seconds and its name, most important first
    #[arg(long)]
    list: bool,
    /// Run this case in this process, and print its measurement as JSON
    #[arg(long, value_name = "NAME")]
    exact: Option<String>,
    /// Describe the device and its host
    #[arg(long)]
    describe: bool,
    /// Compile this peer, which its first case would otherwise wait for
    #[arg(long, value_name = "NAME", value_parser = PEERS)]
    compile_peer: Option<String>,
}

/// All cases. Those with a target come first.
fn collect_benchmarks() -> Vec<Benchmark> {
    let groups = [
        runtime::list_benchmarks(),
        regions::list_benchmarks(),
        features::list_benchmarks(),
        first_load::list_benchmarks(),
        examples::list_benchmarks(),
    ];
    let mut benchmarks: Vec<_> = groups.into_iter().flatten().collect();
    benchmarks.sort_by_key(|benchmark| benchmark.target == Target::None);
    benchmarks
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if let Some(name) = options.exact {
        let benchmark = collect_benchmarks().into_iter().find(|benchmark| benchmark.name == name);
        let benchmark = benchmark.with_context(|| format!("no case is named `{name}`"))?;
        let device = Device::choose()?;
        let target = if device.is_gpu() { benchmark.target } else { Target::None };
        let measurement = Measurement { target, ..(benchmark.measure)(device)? };
        println!("{}", serde_json::to_string(&measurement)?);
    } else if options.list {
        let is_gpu = Device::choose()?.is_gpu();
        for Benchmark { name, timeout, .. } in collect_benchmarks() {
            println!("{} {name}", if is_gpu { timeout } else { CPU_TIMEOUT }.as_secs());
        }
    } else if options.describe {
        println!("{}", Device::choose()?.describe_machine()?);
    } else if let Some(name) = options.compile_peer {
        compile_peer(Device::choose()?, &name)?;
    } else if options.bench {
        return run_benchmarks(&options.filters);
    }
    Ok(ExitCode::SUCCESS)
}

fn compile_peer(device: Device, name: &str) -> Result<()> {
    if Peer::get_or_compile(device, name)?.is_none() {
        eprintln!("The figures of {name}.cu are skipped: they need an NVIDIA GPU and nvcc.");
    }
    Ok(())
}

/// Builds the programs once, and then runs each selected case as the GPU kit does.
fn run_benchmarks(filters: &[String]) -> Result<ExitCode> {
    let (device, directory) = (Device::choose()?, target_dir().join("timings"));
    let machine = device.describe_machine()?;
    stage_benchmarks(&directory, device.get_arch()?)?;
    let variables =
        [("GPU_RT_KIT", directory.clone().into()), ("GPU_RT_DEVICE", device.0.to_string().into())];
    let program = env::current_exe()?;
    for name in PEERS {
        capture_stdout(
            Command::new(&program).args(["--compile-peer", name]).envs(variables.clone()),
        )?;
    }
    let results_path = directory.join("results.jsonl");
    fs::write(&results_path, "")?;
    let runner = Runner::new(&results_path, &machine)?;
    runner.run_cases(&list_benchmarks(&program, &variables, filters)?, 1, Duration::MAX)?;
    Ok(runner.finish())
}
