//! Runs the commands of a task, with their output in plain view.

use std::{env, process::Command};

use anyhow::{Context, Result, ensure};
use gpu_rt_testing::root;

/// Says what is about to happen, in the column where Cargo does.
pub fn announce(verb: &str, subject: &str) {
    eprintln!("{verb:>12} {subject}");
}

/// Runs `command` in the root of the checkout.
pub fn execute(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status =
        command.current_dir(root()).status().with_context(|| format!("cannot run `{program}`"))?;
    ensure!(status.success(), "`{program}` failed ({status})");
    Ok(())
}

/// Cargo, with the user's settings for gpu-rt, such as the device to test on.
pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// Builds the `gpu-rt` command. Its first use would too, but silently, and it takes a while.
pub fn build_gpu_rt() -> Result<()> {
    execute(cargo().args(["build", "--release", "--package", "gpu-rt-cli"]))
}
