//! Generates the image with clang's SPIR-V back end, which rustc's LLVM lacks.

use std::{fs, path::Path, process::Command};

use super::address_spaces::TRIPLE;
use crate::{Error, Result};

pub fn compile(clang: &Path, ir: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().map_err(Error::io("cannot make a temporary folder"))?;
    let input = folder.path().join("image.ll");
    fs::write(&input, ir).map_err(Error::io("cannot write a temporary file"))?;
    let mut command = Command::new(clang);
    // `-cc1` bypasses the driver, which would run an external translator and linker. No pass may
    // undo the legalization of `ir`.
    command.args([
        "-cc1",
        "-triple",
        TRIPLE,
        "-O0",
        "-disable-llvm-passes",
        "-emit-obj",
        "-o",
        "-",
    ]);
    // The back end would use these extensions, which PoCL lacks, and omit the second's capability.
    command.args(["-mllvm", "-spirv-ext=-SPV_KHR_poison_freeze,-SPV_KHR_float_controls2"]);
    let output = command.arg(input).output();
    let output = output.map_err(Error::io(format!("cannot run `{}`", clang.display())))?;
    if !output.status.success() {
        return Err(Error::SpirvBackEnd(summary(&String::from_utf8_lossy(&output.stderr))));
    }
    Ok(output.stdout)
}

/// The reason and the function that are in the report of a crash.
fn summary(log: &str) -> String {
    let reason = log.lines().next().unwrap_or("it has crashed");
    match log.split_once("on function '@").and_then(|(_, rest)| rest.split_once('\'')) {
        Some((name, _)) => format!("`{:#}`: {reason}", rustc_demangle::demangle(name)),
        None => format!("this program: {reason}"),
    }
}
