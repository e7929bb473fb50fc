//! Compiles `startup/` into the crt1 of a GPU target, and hands it to the link.
//!
//! A host target has a crt1 of its own, so there is nothing to do for one.

use std::{env, fs, path::PathBuf, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=startup");
    if !matches!(variable("CARGO_CFG_TARGET_ARCH").as_str(), "nvptx64" | "amdgpu") {
        return;
    }
    println!("cargo::rustc-cfg=gpu");
    if variable("CARGO_CFG_TARGET_ENV") == "spirv" {
        println!("cargo::rustc-cfg=spirv");
    }

    let out = PathBuf::from(variable("OUT_DIR"));
    // The wrapper knows where the target's `core` is, and unlocks the kernel calling conventions.
    let mut rustc = env::var_os("RUSTC_WRAPPER").into_iter().chain(env::var_os("RUSTC"));
    let status = Command::new(rustc.next().expect("cargo sets RUSTC"))
        .args(rustc)
        .args(["startup/crt1.rs", "--crate-name=crt1", "--crate-type=rlib", "--edition=2024"])
        .args(["--target", &variable("TARGET"), "--emit=obj", "--out-dir"])
        .arg(&out)
        // The link step optimizes, once it knows the GPU and so the size of a warp.
        .args(["-Copt-level=3", "-Cno-prepopulate-passes", "-Ccodegen-units=1", "-Dwarnings"])
        .status()
        .expect("cannot run rustc");
    assert!(status.success(), "cannot compile crt1; has `gpu-rt setup` been run?");

    // As a static library, it travels inside this crate's rlib to whatever links it.
    let code = fs::read(out.join("crt1.o")).expect("cannot read crt1.o");
    let header = format!(
        "!<arch>\n{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n",
        "crt1.o/",
        0,
        0,
        0,
        644,
        code.len()
    );
    fs::write(out.join("libcrt1.a"), [header.as_bytes(), &code].concat())
        .expect("cannot write libcrt1.a");
    println!("cargo::rustc-link-search=native={}", out.display());
    println!("cargo::rustc-link-lib=static=crt1");
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|error| panic!("{name}: {error}"))
}
