//! `gpu-rt setup`, which is only ever a head start: each step also happens when it is first needed.

use std::{env, fs};

use anyhow::{Context, Result};
use gpu_rt_link::Arch;

use crate::{
    cache, devices::DeviceChoice, run::say, runtime, sysroot, target, toolchain::Toolchain,
};

/// Builds what `archs` need. With none, it builds for every target and for this machine's device.
pub fn run(archs: &[Arch]) -> Result<()> {
    let toolchain = Toolchain::find()?;
    install_self()?;
    for target in target::ALL.iter().filter(|_| archs.is_empty()) {
        sysroot::get(&toolchain, target)?;
        if target.has_std() {
            runtime::get(&toolchain, target)?;
        }
    }
    for arch in DeviceChoice::Auto.for_build(archs)? {
        let ptx = arch.ptx_version().map(|(major, minor)| format!(" and PTX {major}.{minor}"));
        let folder = runtime::for_arch(&toolchain, arch)?;
        say(&format!("     Runtime for {arch}{}: {}", ptx.unwrap_or_default(), folder.display()));
    }
    say(
        "    Finished setting up: `cargo build --target` now works for nvptx64-nvidia-cuda and amdgcn-amd-amdhsa",
    );
    Ok(())
}

/// Puts a copy of this program where a package's `.cargo/rustc-wrapper` looks for it, so that a
/// bare `cargo build --target` needs nothing on the `PATH` and no change to the toolchain.
pub fn install_self() -> Result<()> {
    let (own, folder) = (env::current_exe()?, cache::folder("bin")?);
    let (installed, stamp) = (folder.join("gpu-rt"), folder.join("gpu-rt.stamp"));
    let key = || anyhow::Ok(cache::key((cache::identity(&own)?, cache::identity(&installed)?)));
    if own == installed
        || key().is_ok_and(|key| fs::read(&stamp).is_ok_and(|found| found == key.as_bytes()))
    {
        return Ok(());
    }
    // The copy has today's date, by which Cargo knows to rebuild what an earlier one has built.
    cache::write_executable(&installed, &fs::read(&own)?)
        .context("cannot write to the cache (GPU_RT_HOME moves it)")?;
    cache::write_atomically(&stamp, key()?.as_bytes())
}
