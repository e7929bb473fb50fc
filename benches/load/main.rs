//! The time from an edit to `main`. Without an NVIDIA GPU, `ptxas` and `nvlink` stand in for the
//! driver's compiler.

#[path = "../shared/mod.rs"]
mod shared;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Duration,
};

use anyhow::{Result, ensure};
use gpu_rt_testing::{ANY_NVIDIA, cargo_gpu_rt, root};

use crate::shared::{Device, loader::Loader, measure_time, print_table, run::capture_stdout};

const PLACE: &str = "    // The benchmark edits here.\n";

/// What each edit is called, and the line that it adds. `#` is a number that no cache has seen.
const EDITS: [(&str, &str); 3] = [
    ("a comment", "// #"),
    ("a new branch", r##"if text.contains("#") { return Ok(()); }"##),
    ("the first float printed", r#"eprintln!("{:?}", text.len() as f64 / #.0);"#),
];

/// A copy of the programs, to edit.
struct Package(tempfile::TempDir);

impl Package {
    fn new() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        capture_stdout(
            Command::new("cp")
                .arg("-r")
                .arg(root().join("benches/load/program/."))
                .arg(folder.path()),
        )?;
        Ok(Self(folder))
    }

    /// Has the program be the original, with `line` added.
    fn edit(&self, line: &str) -> Result<()> {
        let file = Path::new("src/bin/matches.rs");
        let source = fs::read_to_string(root().join("benches/load/program").join(file))?;
        ensure!(source.contains(PLACE), "the program has no place to edit");
        let line = line.replace('#', &fastrand::u32(..).to_string());
        Ok(fs::write(self.0.path().join(file), source.replace(PLACE, &format!("{line}\n{PLACE}")))?)
    }

    fn cargo(&self, args: &[&str]) -> Result<()> {
        let mut cargo = cargo_gpu_rt();
        cargo.args(args).args(["--quiet", "--bin", "matches"]).current_dir(&self.0);
        let output = cargo.env("CARGO_TARGET_DIR", "target").output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }

    fn build(&self, arch: &str) -> Result<PathBuf> {
        self.cargo(&["build", "--release", "--arch", arch, "--artifact-dir", "out"])?;
        Ok(self.0.path().join("out/matches.ptx"))
    }
}

fn format_seconds(time: Duration) -> String {
    format!("{:.2} s", time.as_secs_f64())
}

/// Each edit is made once, since a second time would find much of it in the caches.
fn edits(device: Device) -> Result<()> {
    let (package, loader, mut rows) = (Package::new()?, Loader::cold(device)?, Vec::new());
    let on_cpu = || package.cargo(&["run", "--device", "cpu"]);
    loader.load(&package.build(ANY_NVIDIA)?)?;
    on_cpu()?;
    for (name, line) in EDITS {
        package.edit(line)?;
        let mut image = PathBuf::new();
        let build = measure_time(|| package.build(ANY_NVIDIA).map(|built| image = built))?;
        let load = loader.load(&image)?;
        let cells = [build, load, build + load, measure_time(on_cpu)?].map(format_seconds);
        let [build, load, both, on_cpu] = cells;
        rows.push([name.into(), build, load, both, on_cpu]);
    }
    let headings = ["Edit", "rustc and link", "Load", "Both", "A debug run on the CPU device"];
    print_table(headings, rows.into_iter());
    println!("The target for link and load is 3 s on 16 cores, and 6 s on two.");
    Ok(())
}

fn main() -> Result<()> {
    if shared::get_filter().is_none() {
        return Ok(());
    }
    let device = Device::choose()?;
    edits(device)?;
    let compiler = Loader::cold(device)?;
    println!("Compiled by {compiler}, on {} cores.", thread::available_parallelism()?);
    Ok(())
}
