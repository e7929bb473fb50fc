//! `cargo xtask lint`: every check runs, so that one run shows all that there is to fix.

use std::process::Command;

use anyhow::{Result, ensure};
use gpu_rt_testing::{BENCH_PROGRAMS, SUITES, cargo_gpu_rt, gpu_rt, root, target_dir};
use walkdir::WalkDir;

use crate::step::{announce, build_gpu_rt, cargo, execute};

/// Where there is Rust code.
const SOURCES: [&str; 8] =
    ["benches", "build.rs", "crates", "examples", "src", "startup", "tests", "xtask"];

/// An architecture of each family of GPUs, and the target that its code is compiled for.
const FAMILIES: [(&str, &str); 2] =
    [("sm_90", "nvptx64-nvidia-hermit"), ("gfx942", "amdgcn-amd-hermit")];

/// The packages outside the workspace that are in no suite of the end-to-end tests.
const PLAIN_PACKAGES: [&str; 3] = ["benches/load/program", "tests/crates", "tests/harness"];

pub fn run() -> Result<()> {
    crate::conda::install_clang()?;
    build_gpu_rt()?;
    let mut checks = vec![("rustfmt".to_owned(), rustfmt()?), ("clippy".into(), host_clippy("."))];
    checks.extend(
        PLAIN_PACKAGES.map(|package| (format!("clippy on {package}"), host_clippy(package))),
    );
    let mut fuzzer = cargo();
    fuzzer.args(["clippy", "--package", "gpu-rt-fuzz", "--all-features", "--", "-Dwarnings"]);
    checks.push(("clippy on the fuzzer".into(), fuzzer));
    let hazards = ["--manifest-path", "tests/programs/Cargo.toml", "--examples"];
    checks.push(("clippy on the programs that must fail".into(), device_clippy("cpu", &hazards)));
    for (arch, target) in FAMILIES {
        checks.push((format!("clippy on the runtime for {arch}"), device_clippy(arch, &["--lib"])));
        let libc = device_clippy(arch, &["--package", "gpu-rt-libc"]);
        checks.push((format!("clippy on the C library for {arch}"), libc));
        checks.push((format!("clippy on crt1 for {arch}"), crt1_clippy(target)));
        for suite in SUITES.into_iter().chain([BENCH_PROGRAMS]) {
            let name = format!("clippy on the {} for {arch}", suite.name);
            checks.push((name, device_clippy(arch, suite.cargo_args)));
        }
    }
    let programs = ["--manifest-path", "tests/spirv/Cargo.toml"];
    checks.push(("clippy on the runtime for spirv".into(), device_clippy("spirv", &["--lib"])));
    checks.push(("clippy on crt1 for spirv".into(), crt1_clippy("spirv64-amd-amdhsa")));
    checks.push(("clippy on the programs for spirv".into(), device_clippy("spirv", &programs)));
    checks.push(("rustdoc".into(), rustdoc()));

    let mut failures = Vec::new();
    for (name, mut command) in checks {
        announce("Linting", &format!("with {name}"));
        if let Err(error) = execute(&mut command) {
            failures.push(format!("  {name}: {error:#}"));
        }
    }
    ensure!(failures.is_empty(), "some checks failed\n{}", failures.join("\n"));
    Ok(())
}

/// Names every file, since `cargo fmt` sees neither those outside the workspace nor the modules
/// that a macro declares.
fn rustfmt() -> Result<Command> {
    let mut rustfmt = Command::new("rustfmt");
    rustfmt.args(["--check", "--edition=2024"]);
    for source in SOURCES {
        let entries = WalkDir::new(root().join(source)).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| entry.file_name() != "target") {
            let path = entry?.into_path();
            if path.extension() == Some("rs".as_ref()) {
                rustfmt.arg(path);
            }
        }
    }
    Ok(rustfmt)
}

fn host_clippy(package: &str) -> Command {
    let mut clippy = cargo();
    clippy
        .args(["clippy", "--manifest-path", &format!("{package}/Cargo.toml"), "--target-dir"])
        .arg(target_dir());
    clippy.args(["--workspace", "--all-targets", "--keep-going", "--", "-Dwarnings"]);
    clippy
}

fn device_clippy(arch: &str, selection: &[&str]) -> Command {
    let mut clippy = cargo_gpu_rt();
    clippy.args(["clippy", "--arch", arch, "--keep-going"]).args(selection);
    clippy.arg("--target-dir").arg(target_dir()).args(["--", "-Dwarnings"]);
    clippy
}

/// `build.rs` compiles crt1 by itself, so Cargo's clippy never sees it.
fn crt1_clippy(target: &str) -> Command {
    let mut clippy = gpu_rt();
    clippy.args(["clippy-driver", "rustc", "startup/crt1.rs", "--target", target]);
    clippy.args(["--crate-type=rlib", "--edition=2024", "--emit=metadata", "--out-dir"]);
    clippy.arg(target_dir().join(target).join("lint"));
    clippy.args(["-Wclippy::undocumented_unsafe_blocks", "-Dwarnings"]);
    clippy
}

/// Only libraries: the pages of the `gpu-rt` command would overwrite those of the crate.
fn rustdoc() -> Command {
    let mut rustdoc = cargo();
    rustdoc.args(["doc", "--workspace", "--lib", "--no-deps", "--keep-going"]);
    rustdoc.env("RUSTDOCFLAGS", "-Dwarnings");
    rustdoc
}
