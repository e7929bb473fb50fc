//! `--message-format` for the builds whose JSON messages `cargo gpu-rt` reads itself.

use std::{
    ffi::OsString,
    io::{self, Write},
};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::cargo::take_option_values;

const FLAG: &str = "--message-format";

/// The comma-separated format specifiers that the user has requested.
pub struct MessageFormat(String);

impl MessageFormat {
    /// Removes each `--message-format` from Cargo's `args`.
    pub fn take_from(args: &mut Vec<OsString>) -> Self {
        let values = take_option_values(args, FLAG).join(",".as_ref());
        Self(values.to_string_lossy().to_ascii_lowercase())
    }

    fn is_json(&self) -> bool {
        self.0.starts_with("json")
    }

    /// Returns the flag for JSON on stdout, with diagnostics in the requested format.
    pub fn to_cargo_flag(&self) -> String {
        let specifiers = match &*self.0 {
            "" | "human" => "json-render-diagnostics",
            "short" => "json-render-diagnostics,json-diagnostic-short",
            // Cargo validates these.
            other => other,
        };
        format!("{FLAG}={specifiers}")
    }

    /// Forwards one `line` of Cargo's stdout, if the user has requested JSON.
    pub fn print_line(&self, line: &[u8]) -> Result<()> {
        if self.is_json() {
            io::stdout().write_all(&[line, b"\n"].concat()).context("cannot write to stdout")?;
        }
        Ok(())
    }

    /// Prints a message of gpu-rt's own, if the user has requested JSON.
    pub fn print_message(&self, message: &Value) -> Result<()> {
        self.print_line(message.to_string().as_bytes())
    }

    /// Prints the last message of a build, in Cargo's format.
    pub fn print_build_finished(&self, success: bool) -> Result<()> {
        self.print_line(format!(r#"{{"reason":"build-finished","success":{success}}}"#).as_bytes())
    }
}
