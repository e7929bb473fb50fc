//! `cargo xtask gpu-kit`: all that a GPU machine without Rust or a network needs to run the tests
//! and the benchmarks.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;
use gpu_rt_testing::{
    C_PROGRAMS, CHECKED, ExpressionSet, MIXED, PLAIN, SUITES, root, stage_benchmarks,
    stage_executable, stage_file, stage_images, target_dir,
};

use crate::{
    library::{self, Package},
    step::{announce, cargo, execute},
    test,
};

/// The largest kit, in bytes.
const MAX_SIZE: u64 = 48 << 20;

/// Writes the kit for GPUs of `arch`, or for the CPU device if `arch` is `cpu`.
pub fn write(arch: &'static str, with_library_tests: bool) -> Result<()> {
    test::prepare()?;
    let staging_directory = tempfile::tempdir_in(target_dir())?;
    let staging = staging_directory.path();
    for (package, kind, name) in [
        ("gpu-rt", "--test", "e2e"),
        ("gpu-rt", "--bench", "timings"),
        ("gpu-rt-runner", "--bin", "kit"),
    ] {
        stage_executable(&staging.join("bin").join(name), &build_executable(package, kind, name)?)?;
    }
    announce("Building", &format!("the benchmarks for {arch}"));
    stage_benchmarks(staging, arch)?;
    stage_tests(staging, if arch == "cpu" { CHECKED } else { arch })?;
    if with_library_tests {
        stage_library_tests(&staging.join("library"))?;
    }

    let kit = target_dir().join("gpu-kit");
    if kit.exists() {
        fs::remove_dir_all(&kit).with_context(|| format!("cannot remove `{}`", kit.display()))?;
    }
    stage_file(&kit, &root().join("xtask/run.sh"))?;
    let archive = kit.join("kit.tar.xz");
    // The images repeat the runtime and `std`, which a large dictionary finds even at a fast preset.
    let mut tar = Command::new("tar");
    tar.args(["--create", "--sort=name", "--use-compress-program=xz --lzma2=preset=1,dict=64MiB"]);
    execute(tar.arg("--file").arg(&archive).arg("--directory").arg(staging).arg("."))?;

    let size = archive.metadata()?.len();
    let summary = format!("{} ({:.1} MiB)", kit.display(), size as f64 / f64::from(1 << 20));
    ensure!(size < MAX_SIZE, "{summary} must be under {} MiB", MAX_SIZE >> 20);
    announce("Finished", &summary);
    Ok(())
}

/// Adds the images of the end-to-end tests, and the native programs that they are compared with.
fn stage_tests(staging: &Path, arch: &'static str) -> Result<()> {
    for suite in SUITES.into_iter().chain([C_PROGRAMS]) {
        announce("Building", &format!("the {} for {arch}", suite.name));
        stage_images(staging, suite, arch)?;
    }
    for set in [ExpressionSet::QUICK, ExpressionSet::KIT] {
        announce("Building", &format!("{} expressions for {arch}", set.count));
        for image in fs::read_dir(set.build_images(arch))? {
            stage_file(&staging.join("images").join(set.name()), &image?.path())?;
        }
    }
    let (native, plain_natives) = (staging.join("native"), PLAIN.natives());
    for image in fs::read_dir(PLAIN.images(arch))? {
        let name = PathBuf::from(image?.file_name()).with_extension("");
        stage_executable(&native.join(&name), &plain_natives.join(name))?;
    }
    stage_executable(&native.join("mixed"), &MIXED.native("mixed"))?;
    for program in fs::read_dir(C_PROGRAMS.natives())? {
        let program = program?;
        stage_executable(&native.join(program.file_name()), &program.path())?;
    }
    Ok(())
}

/// Adds each suite as PTX for sm_90, and its arguments, one on each line.
fn stage_library_tests(directory: &Path) -> Result<()> {
    let package = Package::write()?;
    fs::create_dir_all(directory)?;
    for (suite, _) in library::SUITES {
        fs::copy(package.image(suite, "sm_90")?, directory.join(suite).with_extension("ptx"))?;
        fs::write(directory.join(suite).with_extension("args"), library::skips(suite)?.join("\n"))?;
    }
    Ok(())
}

/// Builds the target `name` of `package`, which the flag `kind` selects, and returns its path.
fn build_executable(package: &str, kind: &str, name: &str) -> Result<PathBuf> {
    let output = cargo()
        .args(["build", "--release", "--package", package, kind, name])
        .arg("--message-format=json-render-diagnostics")
        .current_dir(root())
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "cannot build `{name}`");
    let executable = Message::parse_stream(&*output.stdout).find_map(|message| match message {
        Ok(Message::CompilerArtifact(built)) if built.target.name == name => built.executable,
        _ => None,
    });
    executable.map(PathBuf::from).with_context(|| format!("Cargo names no executable for `{name}`"))
}
