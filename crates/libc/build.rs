//! Compiles C++'s allocation operators for a GPU, and lists the headers for the host.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=c");
    println!("cargo::rerun-if-changed=include");
    if matches!(variable("CARGO_CFG_TARGET_ARCH").as_str(), "nvptx64" | "amdgpu") {
        println!("cargo::rustc-cfg=gpu");
        // gpu-rt has made `gpu-rt cc` the target's compiler, which takes each file by its extension.
        cc::Build::new().file("c/new.cpp").warnings_into_errors(true).compile("parts");
        return Ok(());
    }

    let mut headers = Vec::new();
    for entry in fs::read_dir(Path::new(&variable("CARGO_MANIFEST_DIR")).join("include"))? {
        let entry = entry?;
        headers.push(format!("({:?}, include_str!({:?}))", entry.file_name(), entry.path()));
    }
    headers.sort();
    fs::write(
        Path::new(&variable("OUT_DIR")).join("headers.rs"),
        format!("[{}]", headers.join(",")),
    )
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|error| panic!("{name}: {error}"))
}
