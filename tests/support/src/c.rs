//! The suites that are written in C and C++, one file for each program.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use rayon::prelude::*;

use crate::{Run, Suite, gpu_rt, root, target_dir};

/// The C and C++ programs of the end-to-end tests, and the example.
pub const C_PROGRAMS: Suite = Suite { name: "c", cargo_args: &[] };

/// The benchmark's.
pub const BENCH_C: Suite = Suite { name: "c-benches", cargo_args: &[] };

const FLAGS: [&str; 4] = ["-O2", "-Wall", "-Wextra", "-Werror"];

/// Where `cargo xtask test` installs clang, on a machine that has none.
pub fn clang_folder() -> PathBuf {
    target_dir().join("clang")
}

pub(crate) fn clang() -> Option<PathBuf> {
    Some(clang_folder().join("bin/clang-23")).filter(|path| path.exists())
}

/// Clang 23 by itself.
pub fn clang_command() -> Command {
    Command::new(clang().unwrap_or("clang-23".into()))
}

/// Returns `bitcode` as textual LLVM IR.
pub fn disassemble_bitcode(bitcode: &[u8]) -> String {
    let mut clang = clang_command();
    clang.args(["-cc1", "-emit-llvm", "-disable-llvm-passes", "-xir", "-", "-o", "-"]);
    clang.run_with_input(bitcode).succeeds().out()
}

/// Each source of `suite` with the name of its compiler. A suite in Rust has none.
fn sources(suite: Suite) -> Vec<(PathBuf, &'static str)> {
    let folders: &[_] = match suite {
        C_PROGRAMS => &["tests/c", "examples"],
        BENCH_C => &["benches/programs/c"],
        _ => &[],
    };
    let entries = folders.iter().flat_map(|folder| fs::read_dir(root().join(folder)).unwrap());
    let with_compiler = |path: PathBuf| match path.extension()?.to_str()? {
        "c" => Some((path, "cc")),
        "cpp" => Some((path, "c++")),
        _ => None,
    };
    entries.filter_map(|entry| with_compiler(entry.unwrap().path())).collect()
}

/// Builds each of `sources` into `folder`, and says whether there were any.
fn build(
    sources: &[(PathBuf, &str)],
    folder: &Path,
    extension: &str,
    compiler: impl Fn(&str) -> Command + Sync,
) -> bool {
    sources.par_iter().for_each(|(source, name)| {
        fs::create_dir_all(folder).expect("cannot make a folder for programs");
        let output = folder.join(source.file_name().unwrap()).with_extension(extension);
        compiler(name).args(FLAGS).arg(source).args(["-lm", "-o"]).arg(output).run().succeeds();
    });
    !sources.is_empty()
}

/// `arch` is the value of `--arch`, and any flag that goes with it.
pub(crate) fn build_images(suite: Suite, arch: &[&str], folder: &Path) -> bool {
    build(&sources(suite), folder, crate::extension(arch[0]), |name| {
        let mut compiler = gpu_rt();
        compiler.args([name, "--arch"]).args(arch);
        compiler
    })
}

/// Builds the programs that do not ask for their place in a grid with the host's own compiler.
pub(crate) fn build_natives(suite: Suite, folder: &Path) -> bool {
    let mut sources = sources(suite);
    sources.retain(|(path, _)| !fs::read_to_string(path).unwrap().contains("<gpu_rt.h>"));
    build(&sources, folder, "", |name| Command::new(name))
}
