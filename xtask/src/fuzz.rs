//! `cargo xtask fuzz`: libFuzzer on the targets of `tests/fuzz`, one after another.

use std::{fs, process::Command};

use anyhow::{Context, Result};
use gpu_rt_testing::target_dir;

use crate::step::{announce, cargo, execute};

/// Each target, and the most bytes of an input.
pub const TARGETS: [(&str, u32); 5] =
    [("bundle", 1024), ("elf", 64 << 10), ("flags", 64), ("ptx", 16 << 10), ("server", 2048)];

/// What libFuzzer needs to see where an input leads.
const COVERAGE: [&str; 5] = [
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=4",
    "-Cllvm-args=-sanitizer-coverage-inline-8bit-counters",
    "-Cllvm-args=-sanitizer-coverage-pc-table",
    "-Cllvm-args=-sanitizer-coverage-trace-compares",
];

/// Fuzzes each of `chosen`, or else all targets. A corpus stays in `target/fuzz` for the next run.
pub fn run(chosen: &[String], minutes: u32) -> Result<()> {
    // With a target named, the flags do not reach build scripts.
    let host = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let folder = target_dir().join("fuzz");
    let mut build = cargo();
    build.args(["build", "--release", "--package", "gpu-rt-fuzz", "--target", &host]);
    build
        .args(["--features", "libfuzzer-sys,libfuzzer-sys/link_libfuzzer", "--target-dir"])
        .arg(&folder);
    let checks = ["-Cdebug-assertions", "-Coverflow-checks", "-Copt-level=2"];
    execute(build.env("CARGO_ENCODED_RUSTFLAGS", [&COVERAGE[..], &checks].concat().join("\x1f")))?;

    for (name, longest) in TARGETS {
        if !chosen.is_empty() && !chosen.iter().any(|each| each == name) {
            continue;
        }
        announce("Fuzzing", name);
        let corpus = folder.join(name);
        fs::create_dir_all(&corpus)
            .with_context(|| format!("cannot create `{}`", corpus.display()))?;
        let mut fuzzer = Command::new(folder.join(&host).join("release/fuzz"));
        fuzzer.env("GPU_RT_FUZZ", name).env("GPU_RT_CORPUS", &corpus).arg(&corpus);
        fuzzer.args(["-timeout=30", "-print_final_stats=1", &format!("-max_len={longest}")]);
        fuzzer.arg(format!("-max_total_time={}", u64::from(minutes) * 60));
        execute(fuzzer.arg(format!("-artifact_prefix={}-", corpus.display())))?;
    }
    Ok(())
}
