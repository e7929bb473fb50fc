//! Runs `cargo build`, and collects the programs that Cargo's JSON messages report.
//!
//! No path is derived from the layout of Cargo's directories, which is not a stable interface.

use std::{
    ffi::OsString,
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Artifact, Message, PackageId, Target};
use serde_json::Value;

use crate::messages::MessageFormat;

/// The file extension of an executable or a `cdylib` in gpu-rt's target specs.
const PROGRAM_EXTENSION: &str = "gpubc";

/// A snapshot of a program that Cargo has built.
///
/// Once Cargo has released its lock, another build can replace the file at `path` with a program
/// of the same name from another package, or with other features. So the file is read only once.
pub struct ProgramFile {
    pub path: PathBuf,
    pub contents: Vec<u8>,
}

impl ProgramFile {
    pub fn read(path: &Path) -> Result<Self> {
        let contents =
            fs::read(path).with_context(|| format!("cannot read `{}`", path.display()))?;
        Ok(Self { path: path.into(), contents })
    }
}

/// Identifies a program across device targets, which the hashed file name of a test does not.
#[derive(PartialEq)]
pub struct ProgramId {
    pub package_id: PackageId,
    pub target: Target,
    is_test: bool,
}

pub struct Program {
    pub id: ProgramId,
    pub file: ProgramFile,
    is_library: bool,
}

impl Program {
    fn from_artifact(artifact: Artifact) -> Result<Option<Self>> {
        let Artifact { package_id, target, profile, executable, filenames, .. } = artifact;
        let is_library = executable.is_none();
        let library = || filenames.into_iter().find(|f| f.extension() == Some(PROGRAM_EXTENSION));
        let Some(path) = executable.or_else(library) else { return Ok(None) };
        let id = ProgramId { package_id, target, is_test: profile.test };
        Ok(Some(Self { id, file: ProgramFile::read(path.as_ref())?, is_library }))
    }
}

/// Runs the `cargo build` command from `create_command` with `args`, and returns the programs that
/// `args` select, or `None` if the build fails.
pub fn build_programs(
    create_command: impl Fn() -> Result<Command>,
    args: &[OsString],
    format: &MessageFormat,
) -> Result<Option<Vec<Program>>> {
    let mut cargo = create_command()?;
    cargo.arg(format.to_cargo_flag()).args(args).stdout(Stdio::piped());
    let mut cargo = cargo.spawn().context("cannot run cargo")?;
    let mut programs = Vec::new();
    for line in BufReader::new(cargo.stdout.take().context("cargo has no stdout")?).split(b'\n') {
        let line = line?;
        match serde_json::from_slice(&line) {
            // The build is finished only when the images are linked.
            Ok(Message::BuildFinished(_)) => continue,
            Ok(Message::CompilerArtifact(artifact)) => {
                programs.extend(Program::from_artifact(artifact)?);
            }
            _ => {}
        }
        format.print_line(&line)?;
    }
    if !cargo.wait()?.success() {
        return Ok(None);
    }
    // Cargo also reports the `cdylib` of a dependency, which is not a program.
    if programs.iter().any(|program| program.is_library) {
        let roots = query_root_units(create_command()?, args)?;
        programs.retain(|Program { id, is_library, .. }| {
            !is_library || roots.contains(&(id.package_id.clone(), id.target.clone()))
        });
    }
    Ok(Some(programs))
}

/// Returns the targets that `args` select, without their dependencies.
fn query_root_units(mut cargo: Command, args: &[OsString]) -> Result<Vec<(PackageId, Target)>> {
    cargo.args(["--unit-graph", "-Zunstable-options"]).args(args).env("RUSTC_BOOTSTRAP", "1");
    let output = cargo.output().context("cannot run cargo")?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`cargo build --unit-graph` failed: {stderr}");
    let parse_roots = || {
        let graph: Value = serde_json::from_slice(&output.stdout)?;
        let indices: Vec<usize> = serde_json::from_value(graph["roots"].clone())?;
        let units = indices.into_iter().map(|index| &graph["units"][index]);
        serde_json::from_value(
            units.map(|unit| vec![unit["pkg_id"].clone(), unit["target"].clone()]).collect(),
        )
    };
    parse_roots().context("cannot parse the output of `cargo build --unit-graph`")
}
