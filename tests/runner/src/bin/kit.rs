//! The command behind the GPU kit's `run.sh`, which unpacks the kit and sets `GPU_RT_KIT`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use gpu_rt_runner::{
    Case, Runner, Variables, list_benchmarks, list_tests, query_program, select_cases,
};

/// The timeout of a test, which includes compiling its images beside the other jobs.
const TEST_TIMEOUT: Duration = Duration::from_secs(60);
const PEER_TIMEOUT: Duration = Duration::from_secs(120);
const LIBRARY_TIMEOUT: Duration = Duration::from_secs(400);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Action {
    /// The tests, the expressions, and then the benchmarks
    All,
    /// The end-to-end tests
    Test,
    /// Random expressions, compared with their native results
    Expressions,
    /// The benchmarks, beside their peers; those with a target run first
    Bench,
    /// Rust's coretests and alloctests, which `all` has no time for
    Library,
}

/// Runs gpu-rt's tests and benchmarks on a GPU. Each case has its own process and timeout.
#[derive(Parser)]
#[command(name = "run.sh", bin_name = "run.sh")]
struct Options {
    action: Action,
    /// Run the cases whose names contain one of these [default: all]
    filters: Vec<String>,
    /// `nvidia[:N]`, `amd[:N]`, or `cpu` to try the kit. A missing GPU is an error
    #[arg(long, env = "GPU_RT_DEVICE", default_value = "nvidia")]
    device: String,
    /// The JSON Lines file that each result is appended to [default: results.jsonl in the kit]
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    /// Skip the cases that have not finished after this many seconds
    #[arg(long, value_name = "SECONDS", default_value_t = 465)]
    time_limit: u64,
    /// How many tests run at once. Benchmarks always run alone
    #[arg(long, default_value_t = 6, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
    #[arg(long, env = "GPU_RT_KIT", hide = true)]
    kit: PathBuf,
}

fn main() -> Result<ExitCode> {
    let Options { action, filters, device, results, time_limit, jobs, kit } = Options::parse();
    let includes = |phase| action == phase || action == Action::All;
    let variables = &[("GPU_RT_KIT", kit.clone().into()), ("GPU_RT_DEVICE", device.into())];
    let timings = kit.join("bin/timings");
    let machine = query_program(&timings, "--describe", variables)?;
    let runner = Runner::new(&results.unwrap_or(kit.join("results.jsonl")), machine.trim())?;

    let (mut concurrent_cases, mut benchmarks) = (Vec::new(), Vec::new());
    if includes(Action::Bench) {
        benchmarks = list_benchmarks(&timings, variables, &filters)?;
    }
    if !benchmarks.is_empty() {
        for name in list_file_stems(&kit, "cu")? {
            let case = Case::test(format!("compile/{name}"), &timings, PEER_TIMEOUT);
            concurrent_cases.push(case.args(["--compile-peer", &name]).envs(variables));
        }
    }
    for case in list_tests(&kit.join("bin/e2e"), variables, &filters, TEST_TIMEOUT)? {
        let is_expressions = case.name.contains("::random_expressions::");
        if includes(if is_expressions { Action::Expressions } else { Action::Test }) {
            concurrent_cases.push(case);
        }
    }
    if action == Action::Library {
        concurrent_cases.extend(select_cases(list_library_suites(&kit, variables)?, &filters));
    }
    // Tests that hang must leave time for the benchmarks.
    let time_limit = Duration::from_secs(time_limit);
    let concurrent_limit = if action == Action::All { time_limit / 2 } else { time_limit };
    runner.run_cases(&concurrent_cases, jobs.into(), concurrent_limit)?;
    runner.run_cases(&benchmarks, 1, time_limit)?;
    Ok(runner.finish())
}

/// A case for each `library/SUITE.ptx`, with the arguments in `library/SUITE.args`.
fn list_library_suites(kit: &Path, variables: Variables) -> Result<Vec<Case>> {
    let directory = kit.join("library");
    let make_case = |suite: String| {
        let path = directory.join(&suite);
        let arguments = fs::read_to_string(path.with_extension("args"))?;
        let case = Case::test(format!("library/{suite}"), &kit.join("bin/gpu-rt"), LIBRARY_TIMEOUT);
        let case = case.args(["run", "--timeout=30"]).args([path.with_extension("ptx")]);
        Ok(case.args(["--quiet"]).args(arguments.lines()).envs(variables))
    };
    let suites = list_file_stems(&directory, "ptx").context("the kit has no library tests")?;
    suites.into_iter().map(make_case).collect()
}

/// The sorted names, without `extension`, of the files in `directory` that have it.
fn list_file_stems(directory: &Path, extension: &str) -> Result<Vec<String>> {
    let mut stems = Vec::new();
    for entry in fs::read_dir(directory)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        stems.extend(name.strip_suffix(&format!(".{extension}")).map(String::from));
    }
    stems.sort();
    Ok(stems)
}
