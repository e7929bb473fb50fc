//! Rust's own tests of `core` and `alloc`, which stay in the toolchain's source: a generated
//! package points at them.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use gpu_rt_testing::{assemble_to, cargo_gpu_rt, root, target_dir};

use crate::step::{announce, execute};

/// Each suite, and its root in the `library` folder.
pub const SUITES: [(&str, &str); 3] = [
    ("coretests", "coretests/tests/lib.rs"),
    ("alloctests", "alloctests/tests/lib.rs"),
    ("alloctests_internal", "alloctests/lib.rs"),
];

const MANIFEST: &str = r#"[package]
name = "library-tests"
edition = "2024"

[dependencies]
rand = { version = "0.9", default-features = false, features = ["alloc"] }
rand_xorshift = "0.4"

[lints.rust]
warnings = "allow"

[profile.dev]
debug = false
incremental = false

[workspace]
"#;

pub struct Package(PathBuf);

impl Package {
    pub fn write() -> Result<Self> {
        let (source, folder) = (gpu_rt_cli::library_source()?, target_dir().join("library-tests"));
        let mut manifest = MANIFEST.to_owned();
        for (name, path) in SUITES {
            let path = toml::Value::from(
                source.join(path).to_str().context("the source's path is not UTF-8")?,
            );
            manifest += &format!("\n[[test]]\nname = \"{name}\"\npath = {path}\n");
        }
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("Cargo.toml"), manifest)?;
        Ok(Self(folder))
    }

    /// `cargo gpu-rt ACTION` on one suite.
    pub fn command(&self, action: &str, suite: &str) -> Command {
        let mut command = cargo_gpu_rt();
        command.args([action, "--test", suite, "--manifest-path"]).arg(self.0.join("Cargo.toml"));
        command
    }

    /// Builds a suite's image for a GPU, and returns its path.
    pub fn image(&self, suite: &str, arch: &str) -> Result<PathBuf> {
        let folder = self.0.join(arch).join(suite);
        let _ = fs::remove_dir_all(&folder);
        execute(
            self.command("build", suite).args(["--arch", arch, "--artifact-dir"]).arg(&folder),
        )?;
        only_file(&folder)
    }

    /// Assembles a suite for sm_90, and returns the cubin's path. That takes minutes, so the cubin
    /// is kept with the PTX that it came from.
    pub fn cubin(&self, suite: &str) -> Result<PathBuf> {
        let ptx = self.image(suite, "sm_90")?;
        let [cubin, source] =
            ["cubin", "ptx"].map(|extension| self.0.join(suite).with_extension(extension));
        if fs::read(&source).ok() != Some(fs::read(&ptx)?) {
            announce("Assembling", suite);
            let _ = fs::remove_file(&source);
            assemble_to(&ptx, &cubin);
            fs::rename(ptx, source)?;
        }
        Ok(cubin)
    }
}

fn only_file(folder: &Path) -> Result<PathBuf> {
    Ok(fs::read_dir(folder)?.next().context("the build made no image")??.path())
}

/// libtest's arguments that leave out the suite's exclusions.
pub fn skips(suite: &str) -> Result<Vec<String>> {
    let list = fs::read_to_string(root().join("tests/library-exclusions.txt"))?;
    let name = |line: &str| {
        line.strip_prefix(suite)?
            .strip_prefix(' ')?
            .split_whitespace()
            .next()
            .map(|name| format!("--skip={name}"))
    };
    Ok(list.lines().filter_map(name).collect())
}
