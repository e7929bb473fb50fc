//! The examples, each timed as a whole process.

use std::{
    fs,
    io::Write,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use gpu_rt_runner::{Measurement, PeerTime, Target::MinSpeedup};
use gpu_rt_testing::EXAMPLES;
use tempfile::{NamedTempFile, tempdir};

use crate::{
    Benchmark,
    shared::{
        Device,
        run::{capture_stdout, make_command},
    },
};

const SCENE: &str = include_str!("../../examples/path_tracer/spheres.txt");

/// One line in about 20,000 of the text has this.
const NEEDLE: &str = "needle";

const TIMEOUT: Duration = Duration::from_secs(60);

pub fn list_benchmarks() -> Vec<Benchmark> {
    let make_benchmark = |name, speedup, measure: fn(Device, &str) -> Result<Measurement>| {
        let target = MinSpeedup(speedup);
        Benchmark::new(format!("examples/{name}"), target, move |device| measure(device, name))
            .with_timeout(TIMEOUT)
    };
    vec![
        make_benchmark("grep", 2.0, compare_with_gnu),
        make_benchmark("wc", 2.0, compare_with_gnu),
        make_benchmark("path_tracer", 30.0, compare_with_rayon),
        make_benchmark("nbody", 30.0, compare_with_rayon),
    ]
}

/// The time of a whole run, and its standard output.
fn time_process(command: &mut Command) -> Result<(Duration, Vec<u8>)> {
    let start = Instant::now();
    let stdout = capture_stdout(command)?;
    Ok((start.elapsed(), stdout))
}

/// Runs as much work as would take rayon about a minute. Rayon itself runs only a sample of it,
/// and its time is scaled up, since the work of both programs is linear in their last argument.
fn compare_with_rayon(device: Device, name: &str) -> Result<Measurement> {
    let directory = tempdir()?;
    fs::write(directory.path().join("scene"), SCENE)?;
    // The leading arguments, the sample's last argument, and the units of work that every run adds.
    let (args, sample_amount, fixed_amount): (&[_], u64, u64) = match (name, device.is_gpu()) {
        ("nbody", true) => (&["131072"], 1, 2),
        ("nbody", false) => (&["1024"], 1, 2),
        (_, true) => (&["scene", "out.png", "960"], 512, 0),
        (_, false) => (&["scene", "out.png", "96"], 16, 0),
    };
    let time_amount = |mut command: Command, amount: u64| {
        let command = command.args(args).arg(amount.to_string()).current_dir(&directory);
        let (time, _) = time_process(command)?;
        anyhow::Ok((time, fs::read(directory.path().join("out.png")).ok()))
    };
    let time_device = |amount| time_amount(make_command(device, EXAMPLES, name, &[])?, amount);
    let (sample_time, expected) = time_amount(Command::new(EXAMPLES.native(name)), sample_amount)?;
    // This run also fills the cache of compiled images.
    ensure!(time_device(sample_amount)?.1 == expected, "the picture differs from the host's");

    let unit_time = sample_time / (sample_amount + fixed_amount) as u32;
    let goal = Duration::from_millis(if device.is_gpu() { 60_000 } else { 50 });
    let amount = (goal.div_duration_f64(unit_time) as u64).saturating_sub(fixed_amount).max(1);
    let peer_name = format!("rayon, scaled from × {sample_amount},");
    Ok(Measurement {
        size: format!("{} × {amount}", args[args.len() - 1]),
        time: time_device(amount)?.0,
        peers: vec![PeerTime::measured(peer_name, unit_time * (amount + fixed_amount) as u32)],
        ..Measurement::default()
    })
}

fn compare_with_gnu(device: Device, name: &str) -> Result<Measurement> {
    let mebibytes = if device.is_gpu() { 4096 } else { 8 };
    let text = write_cached_text(mebibytes)?;
    let (flags, gnu_flags, args): (&[_], &[_], &[_]) = match (name, device.is_gpu()) {
        ("grep", _) => (&[], &["-F"], &[NEEDLE]),
        (_, true) => (&["--blocks=4096", "--threads=256"], &[], &[]),
        (_, false) => (&["--threads=256"], &[], &[]),
    };
    let mut gnu = Command::new(name);
    let (gnu_time, expected) =
        time_process(gnu.env("LC_ALL", "C").args(gnu_flags).args(args).arg(text.path()))?;
    let mut command = make_command(device, EXAMPLES, name, flags)?;
    command.args(args).arg(text.path());
    // The faster of two runs has a warm cache of compiled images.
    let (time, stdout) = time_process(&mut command)?.min(time_process(&mut command)?);
    let normalize_spaces =
        |out: &[u8]| String::from_utf8_lossy(out).split_whitespace().collect::<Vec<_>>().join(" ");
    ensure!(
        normalize_spaces(&stdout) == normalize_spaces(&expected),
        "the output differs from GNU's"
    );
    Ok(Measurement {
        size: format!("{mebibytes} MiB"),
        time,
        peers: vec![PeerTime::measured("GNU", gnu_time)],
        ..Measurement::default()
    })
}

/// Lines of random words, in a file that the kernel will not be writing back meanwhile.
fn write_cached_text(mebibytes: usize) -> Result<NamedTempFile> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut letter = || match random.u8(..60) {
        0 => b'\n',
        1..10 => b' ',
        _ => random.lowercase() as u8,
    };
    let mut chunk: Vec<_> = (0..1 << 20).map(|_| letter()).collect();
    chunk[1000..][..NEEDLE.len()].copy_from_slice(NEEDLE.as_bytes());
    let mut file = NamedTempFile::new()?;
    (0..mebibytes).try_for_each(|_| file.write_all(&chunk))?;
    file.as_file().sync_all()?;
    Ok(file)
}
