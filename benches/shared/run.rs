//! Runs the benchmarks' programs, and reads what they report.

use std::{
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use gpu_rt_testing::{BENCH_C, BENCH_PROGRAMS, Suite, gpu_rt};

use super::{Device, median};

/// Runs one of a suite's programs on `device`, after the loader's `flags`.
pub fn make_command(device: Device, suite: Suite, name: &str, flags: &[&str]) -> Result<Command> {
    let mut command = gpu_rt();
    command.args(["run", "--timeout=2m", "--device", &device.0.to_string()]).args(flags);
    command.arg(suite.image(name, device.get_arch()?));
    Ok(command)
}

/// Runs `bench_INTERFACE` on `device`.
pub fn make_bench_command(interface: &str, device: Device) -> Result<Command> {
    let suite = if interface == "c" { BENCH_C } else { BENCH_PROGRAMS };
    make_command(device, suite, &format!("bench_{interface}"), &[])
}

pub fn capture_stdout(command: &mut Command) -> Result<Vec<u8>> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed ({})", output.status);
    Ok(output.stdout)
}

/// The median time of a round after the first, and the checksum of the result, for `bench_regions`
/// and its peer.
pub fn run_with_checksum(command: &mut Command) -> Result<(Duration, f64)> {
    let out = String::from_utf8(capture_stdout(command)?)?;
    let (times, check) = out.split_once("check ").context("the program printed no check")?;
    let times = times.lines().skip(1).map(|line| line.parse().map(Duration::from_nanos));
    Ok((
        median(times.collect::<Result<_, _>>()?).context("the program printed no time")?,
        check.trim().parse()?,
    ))
}

/// The numbers of each round after the first, for a program that has the meter.
pub fn run_metered(
    mut command: Command,
    case: &str,
    size: usize,
    repeats: usize,
    rounds: usize,
) -> Result<Vec<Vec<u64>>> {
    let directory = tempfile::tempdir()?;
    command.arg(case).args([size, repeats, 1 + rounds].map(|number| number.to_string()));
    let output = command.current_dir(&directory).stdout(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {command:?}"))?;
    let report = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed ({})\n{report}", output.status);
    let numbers = |line: &str| line.split(' ').map(|word| word.parse().ok()).collect();
    let found: Vec<_> = report.lines().filter_map(numbers).skip(1).collect();
    ensure!(found.len() == rounds, "{command:?} did not report each round\n{report}");
    Ok(found)
}
