//! Installs what the tests need from conda-forge, where `gpu_rt_testing` looks for it.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};
use gpu_rt_testing::{clang_folder, target_dir};

use crate::step::{announce, execute};

const CLANG: &str = "clang-23";

/// The last `ptxas` and `nvlink` for sm_70; what makes, checks and runs SPIR-V; and the HSA runtime.
const TOOLS: [&str; 4] =
    ["cuda-nvcc-tools=12.9", "spirv-tools", "pocl-cpu=7.1", "rocr-runtime=6.3.3"];

/// Unless the machine has its own.
pub fn install_clang() -> Result<()> {
    if is_there(CLANG) { Ok(()) } else { install(&clang_folder(), &[CLANG]) }
}

pub fn install_tools() -> Result<()> {
    install(&target_dir().join("conda"), &TOOLS)?;
    // It reads what CUDA 13 assembles, and so cannot share an environment with CUDA 12's tools.
    install(&target_dir().join("nvdisasm"), &["cuda-nvdisasm=13"])
}

/// Two kinds of `mpirun`, which cannot share an environment.
pub fn install_launchers() -> Result<()> {
    ["openmpi", "mpich"].iter().try_for_each(|name| install(&target_dir().join(name), &[name]))
}

fn is_there(program: &str) -> bool {
    Command::new(program).arg("--version").output().is_ok()
}

fn install(folder: &Path, packages: &[&str]) -> Result<()> {
    // An environment names its own path, so it is made in place, and stamped once it is whole.
    let (stamp, list) = (folder.join("stamp"), packages.join(", "));
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == list) {
        return Ok(());
    }
    announce("Installing", &list);
    let conda = ["micromamba", "mamba", "conda"].into_iter().find(|name| is_there(name));
    let conda =
        conda.with_context(|| format!("it takes micromamba, mamba or conda to fetch {list}"))?;
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    let mut conda = Command::new(conda);
    conda.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
    execute(conda.arg("--prefix").arg(folder).args(packages))?;
    Ok(fs::write(stamp, list)?)
}
