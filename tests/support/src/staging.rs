//! Copies built programs into a directory with the GPU kit's layout, so that a case in a process
//! of its own builds nothing.

use std::{fs, io, path::Path};

use crate::{
    ANY_NVIDIA, BENCH_C, BENCH_PROGRAMS, EXAMPLES, LOAD_PROGRAMS, Run, Suite, command, gpu_rt_path,
    root,
};

/// The benchmarks' peers in CUDA C++, each of which is `benches/NAME.cu`.
pub const PEERS: [&str; 3] = ["cuda_regions", "cuda_peers", "cuda_empty"];

/// Builds what the `timings` benchmark runs on a device of `arch`, and copies it into `directory`.
pub fn stage_benchmarks(directory: &Path, arch: &'static str) -> io::Result<()> {
    stage_executable(&directory.join("bin/gpu-rt"), gpu_rt_path())?;
    for suite in [BENCH_PROGRAMS, BENCH_C, EXAMPLES] {
        stage_images(directory, suite, arch)?;
    }
    stage_images(directory, LOAD_PROGRAMS, ANY_NVIDIA)?;
    for (suite, name) in [
        (BENCH_PROGRAMS, "bench_regions"),
        (BENCH_PROGRAMS, "bench_std"),
        (BENCH_PROGRAMS, "bench_threads"),
        (EXAMPLES, "nbody"),
        (EXAMPLES, "path_tracer"),
    ] {
        stage_executable(&directory.join("native").join(name), &suite.native(name))?;
    }
    let mut sources = PEERS.map(|name| root().join(format!("benches/{name}.cu"))).into_iter();
    sources.try_for_each(|source| stage_file(directory, &source))
}

/// Builds the images of `suite` for `arch`, and copies them to `directory/images/SUITE`.
pub fn stage_images(directory: &Path, suite: Suite, arch: &'static str) -> io::Result<()> {
    let destination = directory.join("images").join(suite.name);
    fs::read_dir(suite.images(arch))?.try_for_each(|image| stage_file(&destination, &image?.path()))
}

/// Copies `executable` to the path `destination`, without its symbols.
pub fn stage_executable(destination: &Path, executable: &Path) -> io::Result<()> {
    fs::create_dir_all(destination.parent().expect("`destination` has a directory"))?;
    command("strip").arg("-o").args([destination, executable]).run().succeeds();
    Ok(())
}

/// Copies `file` into `directory`, which is created if it is missing.
pub fn stage_file(directory: &Path, file: &Path) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    fs::copy(file, directory.join(file.file_name().expect("`file` has a name"))).map(drop)
}
