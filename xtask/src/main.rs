//! The checkout's own commands, which `cargo xtask` runs.

mod conda;
mod fuzz;
mod installs;
mod kit;
mod library;
mod lint;
mod outside;
mod run_ptx;
mod step;
mod test;

use std::{env, ffi::OsString, path::PathBuf, process::ExitCode};

use clap::Parser;
use gpu_rt_runner::{Results, report::update_page};

/// Tests, lints and packs gpu-rt.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install what the tests lack, and run them all
    Test {
        /// Arguments for `cargo test --workspace`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Run Rust's own library tests and programs on popular crates, and compile them for GPUs
    OutsideTests,
    /// Execute a PTX image with no GPU, through the CUDA loader and the PTX executor
    RunPtx {
        /// The flags of `gpu-rt run`, the image, and the program's arguments
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Install the last commit from packages and from git, and use it without the checkout
    Installs,
    /// Run rustfmt, clippy for the host and both GPU families, and rustdoc
    Lint,
    /// Fuzz the parsers with libFuzzer, which takes a C++ compiler
    Fuzz {
        /// What to fuzz [default: all]
        #[arg(value_parser = fuzz::TARGETS.map(|(name, _)| name))]
        targets: Vec<String>,
        /// How long each runs
        #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
        minutes: u32,
    },
    /// Write target/gpu-kit: the tests and the benchmark, for a GPU machine without Rust
    GpuKit {
        /// Leave out Rust's library tests, which take most of the time
        #[arg(long)]
        quick: bool,
        /// The GPUs that its images are for. The default suits all of NVIDIA's, and `cpu` is the CPU device
        #[arg(long, default_value = gpu_rt_testing::ANY_NVIDIA)]
        arch: String,
    },
    /// Rewrite the tables and charts of docs/performance.md from the results of the GPU kit
    Report {
        /// The JSON Lines file that `run.sh all` has written
        results: PathBuf,
    },
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        // Clap drops a leading `--`, which Cargo needs to see.
        Task::Test { .. } => test::run(env::args_os().skip(2)),
        Task::OutsideTests => outside::run(),
        Task::RunPtx { .. } => run_ptx::run(env::args_os().skip(2)),
        Task::Installs => installs::run(),
        Task::Lint => lint::run(),
        Task::Fuzz { targets, minutes } => fuzz::run(&targets, minutes),
        Task::GpuKit { quick, arch } => kit::write(arch.leak(), !quick),
        Task::Report { results } => Results::read(&results).and_then(|results| {
            update_page(&gpu_rt_testing::root().join("docs/performance.md"), &results)
        }),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
