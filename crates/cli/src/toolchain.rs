//! Checks that the active Rust toolchain is the release that gpu-rt supports.
//!
//! gpu-rt never selects another toolchain: the user's code is built by the user's compiler.

use std::{env, ffi::OsStr, path::PathBuf, process::Command};

use anyhow::{Result, anyhow, bail};

/// The link step calls this release's LLVM, and the target specs follow its rustc.
pub const VERSION: &str = env!("CARGO_PKG_RUST_VERSION");

/// The line of an error that says how to get that release.
pub fn help() -> String {
    match which::which("rustup") {
        Ok(_) => format!(
            "help: run `rustup toolchain install {VERSION}`, and select it with \
             `rustup override set {VERSION}` or `cargo +{VERSION} gpu-rt`"
        ),
        Err(_) => format!(
            "help: run `curl -sSf https://sh.rustup.rs | sh -s -- --default-toolchain {VERSION}`"
        ),
    }
}

/// Whether `release` is a stable patch release of [`VERSION`]. The standard library of a beta or a
/// nightly may differ from the one that the overlay patches.
fn is_supported(release: &str) -> bool {
    release
        .rsplit_once('.')
        .is_some_and(|(minor, patch)| minor == VERSION && patch.parse::<u32>().is_ok())
}

pub struct Toolchain {
    pub sysroot: PathBuf,
    /// The full version, such as `1.100.1`.
    pub release: String,
    /// What `rustc -vV` prints.
    pub description: String,
}

impl Toolchain {
    /// The toolchain of `$RUSTC`, or else of the `rustc` in `PATH`.
    pub fn find() -> Result<Self> {
        Self::of(&env::var_os("RUSTC").unwrap_or("rustc".into()))
    }

    /// The toolchain of this compiler.
    pub fn of(rustc: &OsStr) -> Result<Self> {
        let query = |args: &[&str]| {
            let name = rustc.display();
            let fail = |reason: &str| {
                anyhow!("gpu-rt needs Rust {VERSION}, and cannot run {name}: {reason}\n{}", help())
            };
            let output = Command::new(rustc).args(args).output();
            let output = output.map_err(|error| fail(&error.to_string()))?;
            if !output.status.success() {
                let stderr = String::from_utf8_lossy(&output.stderr);
                let reason = stderr.lines().next().unwrap_or("it printed no error");
                return Err(fail(reason.trim_start_matches("error: ")));
            }
            Ok(String::from_utf8(output.stdout)?)
        };
        let description = query(&["-vV"])?;
        let release = description.lines().find_map(|line| line.strip_prefix("release: "));
        let release = release.unwrap_or("unknown").to_owned();
        if !is_supported(&release) {
            let name = rustc.display();
            bail!("gpu-rt needs Rust {VERSION}, but `{name}` is version {release}\n{}", help());
        }
        let sysroot = query(&["--print", "sysroot"])?.trim_end_matches('\n').into();
        Ok(Self { sysroot, release, description })
    }

    /// This toolchain's Cargo, whichever one the folder would choose.
    pub fn cargo(&self) -> Command {
        let mut cargo = Command::new(self.sysroot.join("bin/cargo"));
        cargo.env("RUSTUP_TOOLCHAIN", &self.sysroot).env("RUSTC", self.sysroot.join("bin/rustc"));
        cargo
    }
}

#[test]
fn supports_only_stable_patch_releases() {
    for release in ["1.100.0", "1.100.1", "1.100.12"] {
        assert!(is_supported(release), "{release}");
    }
    for release in ["1.10.0", "1.99.1", "1.101.0", "1.1000.0", "1.100.0-beta.3", "1.100.0-nightly"]
    {
        assert!(!is_supported(release), "{release}");
    }
}
