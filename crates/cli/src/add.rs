//! `gpu-rt add`: gives a workspace its own copy of the `gpu-rt` crate.
//!
//! A copy is the one kind of dependency that outlives the checkout and the cache, and that reaches
//! whoever clones the workspace.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use crate::{run::say, sources, toolchain::Toolchain};

/// Where the copy is in a workspace.
const PLACE: &str = "third-party/gpu-rt";

/// The file in it that says what it is.
const NOTICE: &str = "README.md";
const NOTICE_START: &str = "`gpu-rt add` wrote this folder, and replaces it when it is run again.";

fn notice() -> String {
    format!("{NOTICE_START}\nIts source is {}.\n", sources::version())
}

/// `gpu-rt add`, for the package here or for the `package` of this workspace.
pub fn run(package: Option<&str>) -> Result<()> {
    let copy = add(&Toolchain::find()?, Path::new("."), package)?;
    say(&format!("       Added gpu-rt, from a copy in `{}`", copy.display()));
    Ok(())
}

/// Makes or renews the copy for the package in `folder`, has that depend on it, and returns it.
pub fn add(toolchain: &Toolchain, folder: &Path, package: Option<&str>) -> Result<PathBuf> {
    let cargo = |args: &[&str]| {
        let mut cargo = toolchain.cargo();
        cargo.args(args).current_dir(folder);
        cargo
    };
    let manifest =
        output(&mut cargo(&["locate-project", "--workspace", "--message-format=plain"]))?;
    let copy = Path::new(manifest.trim_end_matches('\n')).with_file_name(PLACE);
    write_copy(&copy).with_context(|| format!("cannot write `{}`", copy.display()))?;

    let mut add = cargo(&["add", "--quiet", "gpu-rt", "--path"]);
    output(add.arg(&copy).args(package.map(|name| format!("--package={name}"))))?;
    Ok(copy)
}

fn output(cargo: &mut Command) -> Result<String> {
    let output = cargo.output().context("cannot run cargo")?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", errors.trim_start_matches("error: ").trim_end());
    Ok(String::from_utf8(output.stdout)?)
}

fn write_copy(copy: &Path) -> Result<()> {
    let found = fs::read_to_string(copy.join(NOTICE)).unwrap_or_default();
    ensure!(
        !copy.exists() || found.starts_with(NOTICE_START),
        "it exists, and is not from `gpu-rt add`\nhelp: move it away"
    );
    let parent = copy.parent().unwrap_or(copy);
    fs::create_dir_all(parent)?;
    let draft = tempfile::tempdir_in(parent)?;
    let (new, old) = (draft.path().join("new"), draft.path().join("old"));
    sources::unpack(&new, false)?;
    fs::write(new.join(NOTICE), notice())?;
    if copy.exists() {
        fs::rename(copy, old)?;
    }
    Ok(fs::rename(new, copy)?)
}

/// Warns if the workspace here has the copy of another gpu-rt, which this one may not link.
pub fn check_copy() {
    let Ok(here) = env::current_dir() else { return };
    let read = |folder: &Path| fs::read_to_string(folder.join(PLACE).join(NOTICE)).ok();
    if here
        .ancestors()
        .find_map(read)
        .is_some_and(|found| found.starts_with(NOTICE_START) && found != notice())
    {
        say(&format!(
            "warning: `{PLACE}` is from another version of gpu-rt\nhelp: run `gpu-rt add` to replace it"
        ));
    }
}
