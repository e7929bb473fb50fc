//! `cargo xtask run-ptx`: `gpu-rt run` on the mock CUDA driver, which interprets the image's PTX.

use std::{env, ffi::OsString, os::unix::process::CommandExt, process::Command};

use anyhow::{Context, Result};
use gpu_rt_testing::{gpu_rt_path, with_ptx_executor};

/// The newest architecture that gpu-rt supports, so that the loader accepts the PTX of every one.
const COMPUTE_CAPABILITY: &str = "121";

/// Replaces this process, so that the program's status and signals are the command's own.
pub fn run(args: impl Iterator<Item = OsString>) -> Result<()> {
    let mut command = with_ptx_executor(Command::new(gpu_rt_path()));
    command.env("MOCK_CUDA_CAPABILITY", COMPUTE_CAPABILITY);
    // The user's settings of the mock override these defaults.
    command.envs(
        env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"MOCK_CUDA_")),
    );
    Err(command.args(["run", "--device", "nvidia"]).args(args).exec())
        .context("cannot run `gpu-rt`")
}
