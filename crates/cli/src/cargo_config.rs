//! Reads the compiler and the compiler wrapper that a plain `cargo build` would use.
//!
//! `cargo gpu-rt` sets `RUSTC` and `RUSTC_WRAPPER`, which override Cargo's configuration, so it
//! must honor those settings itself.

use std::{
    env,
    ffi::OsString,
    path::{self, Path},
    process::Command,
};

use crate::cargo::take_option_values;

/// Cargo's `build` table, as lines of `build.KEY = "VALUE" # ORIGIN`.
pub struct BuildConfig(String);

impl BuildConfig {
    /// Asks Cargo for the table, with the `--config` flags in `cargo_args`.
    pub fn query(cargo_args: &[OsString]) -> Self {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args(["config", "get", "-Zunstable-options", "--show-origin", "build"]);
        for value in take_option_values(&mut cargo_args.to_vec(), "--config") {
            cargo.arg("--config").arg(value);
        }
        // The query fails if there is no such table. The build reports an invalid configuration.
        let output = cargo.env("RUSTC_BOOTSTRAP", "1").output();
        Self(
            output.map(|output| String::from_utf8_lossy(&output.stdout).into()).unwrap_or_default(),
        )
    }

    /// Returns the program for `key`, such as `rustc-wrapper`, with Cargo's order of precedence.
    /// An empty value disables the setting.
    pub fn get_program(&self, key: &str) -> Option<OsString> {
        let variable = key.replace('-', "_").to_uppercase();
        let from_environment =
            env::var_os(&variable).or_else(|| env::var_os(format!("CARGO_BUILD_{variable}")));
        let (program, directory) = match from_environment {
            Some(program) => (program, Path::new("")),
            None => self.find_entry(key)?,
        };
        // A bare name is looked up in `PATH`.
        if program.as_encoded_bytes().contains(&b'/') {
            return path::absolute(directory.join(program)).ok().map(Into::into);
        }
        Some(program).filter(|program| !program.is_empty())
    }

    /// Returns the value of `key`, and the directory that a relative path starts from.
    fn find_entry(&self, key: &str) -> Option<(OsString, &Path)> {
        let prefix = format!("build.{key} = ");
        let entry = self.0.lines().find_map(|line| line.strip_prefix(&prefix))?;
        entry.match_indices(" # ").find_map(|(index, separator)| {
            let value: toml::Value = entry[..index].parse().ok()?;
            // The origin is `DIRECTORY/.cargo/config.toml`, or a description of the command line.
            let origin = Path::new(&entry[index + separator.len()..]);
            Some((value.as_str()?.into(), origin.ancestors().nth(2).unwrap_or("".as_ref())))
        })
    }
}
