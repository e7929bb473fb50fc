//! Finds or fetches the source of the standard library.

use std::{
    io,
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

use crate::{cache, run::say, toolchain::Toolchain};

/// Where rustup puts it in a toolchain, and conda in an environment.
const LIBRARY: &str = "lib/rustlib/src/rust/library";

/// The `library` folder of the toolchain's release.
pub fn find(toolchain: &Toolchain) -> Result<PathBuf> {
    let library = toolchain.sysroot.join(LIBRARY);
    // Concurrent builds must not run rustup on one toolchain at the same time, nor read a
    // component that it is still unpacking.
    let _lock = cache::Turn::take(&cache::folder("bin")?.join("rust-src"));
    if !library.exists() {
        say(&format!("    Fetching the source of Rust {}'s standard library", toolchain.release));
        let mut rustup = Command::new(find_rustup(toolchain)?);
        rustup.args(["component", "add", "rust-src", "--toolchain"]);
        // rustup names the directory of a toolchain after it.
        rustup.arg(toolchain.sysroot.file_name().unwrap_or_default());
        // Standard output may be the program's, or Cargo may be reading it.
        let status = rustup.stdin(Stdio::null()).stdout(io::stderr()).status();
        let is_installed = status.is_ok_and(|status| status.success()) && library.exists();
        ensure!(is_installed, format_missing_error(toolchain));
    }
    Ok(library)
}

/// Where [`find`] will have it from.
pub fn describe(toolchain: &Toolchain) -> Result<String> {
    if toolchain.sysroot.join(LIBRARY).exists() {
        return Ok("the toolchain's own".into());
    }
    Ok(format!("from {}, on first use", find_rustup(toolchain)?.display()))
}

fn find_rustup(toolchain: &Toolchain) -> Result<PathBuf> {
    which::which("rustup").ok().with_context(|| format_missing_error(toolchain))
}

fn format_missing_error(toolchain: &Toolchain) -> String {
    format!(
        "the toolchain in `{}` lacks the standard library's source\n\
         help: run `rustup component add rust-src`, or install your distribution's `rust-src`",
        toolchain.sysroot.display()
    )
}
