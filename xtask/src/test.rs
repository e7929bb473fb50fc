//! `cargo xtask test`: all tests, on a machine that may have only Rust, Python and conda.

use std::{ffi::OsString, process::Command};

use anyhow::{Context, Result};
use gpu_rt_testing::{gpu_rt, target_dir};

use crate::step::{announce, build_gpu_rt, cargo, execute};

/// NVIDIA's own package of `ptxas` and `nvlink`.
const NVIDIA_TOOLS: &str = "nvidia-cuda-nvcc==13.0.88";

pub fn run(args: impl Iterator<Item = OsString>) -> Result<()> {
    prepare()?;
    crate::conda::install_tools()?;
    crate::conda::install_launchers()?;
    execute(cargo().args(["test", "--workspace"]).args(args))
}

/// Installs and builds what every kind of test needs.
pub fn prepare() -> Result<()> {
    install_nvidia_tools()?;
    crate::conda::install_clang()?;
    build_gpu_rt()?;
    execute(gpu_rt().arg("setup"))
}

/// Puts the tools where `gpu_rt_testing::assemble` looks for them.
fn install_nvidia_tools() -> Result<()> {
    let folder = target_dir().join("nvidia");
    if ["ptxas", "nvlink"].iter().all(|tool| folder.join("nvidia/cu13/bin").join(tool).exists()) {
        return Ok(());
    }
    announce("Installing", "ptxas and nvlink");
    let mut pip = Command::new("python3");
    // Without `--upgrade`, pip would keep what an interrupted install has left.
    pip.args(["-m", "pip", "install", "--no-deps", "--upgrade", "--target"]);
    execute(pip.arg(folder).arg(NVIDIA_TOOLS))
        .context("cannot install ptxas and nvlink, which takes Python 3 with pip")
}
