//! SPIR-V images: `spirv-val` accepts them, and they run on PoCL.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use gpu_rt_testing::{
    Finished, Run, Suite, cargo, cargo_gpu_rt, command, conda_tool, disassemble_bitcode, gpu_rt,
    installed, target_dir,
};

const PROGRAMS: Suite = Suite {
    name: "spirv",
    cargo_args: &["--release", "--manifest-path", "tests/spirv/Cargo.toml"],
};

fn scratch() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("spirv")
}

/// `cargo gpu-rt build` for SPIR-V, in the package of the programs.
fn build(args: &[&str]) -> Command {
    let mut build = cargo_gpu_rt();
    build.args(["build", "--arch=spirv", "--manifest-path=tests/spirv/Cargo.toml"]).args(args);
    build.arg("--target-dir").arg(target_dir());
    build
}

/// The valid image of a program. `startup` is a debug build, and the others are release builds.
fn image(name: &str) -> PathBuf {
    static BUILT: LazyLock<()> = LazyLock::new(|| {
        for args in ["--release", "--bin=startup"] {
            build(&[args]).arg("--artifact-dir").arg(scratch()).run().succeeds();
        }
    });
    LazyLock::force(&BUILT);
    let image = scratch().join(name).with_extension("spv");
    conda_tool("spirv-val").arg(&image).run().succeeds();
    image
}

/// Runs a program on PoCL, in `blocks` of `threads`.
fn run(name: &str, [blocks, threads]: [u32; 2], args: &[&str]) -> Finished {
    static LAUNCHER: LazyLock<PathBuf> = LazyLock::new(|| {
        cargo().args(["build", "--quiet", "--package", "gpu-rt-opencl"]).run().succeeds();
        target_dir().join("debug/gpu-rt-opencl")
    });
    let mut launcher = command(&*LAUNCHER);
    launcher.env("OPENCL_DYLIB_PATH", installed("conda/lib/libOpenCL.so.1"));
    launcher.env("OCL_ICD_VENDORS", installed("conda/etc/OpenCL/vendors"));
    launcher.env("POCL_CACHE_DIR", scratch().join("cache")).env("FIRST", "first\n");
    launcher.args([blocks, threads].map(|size| size.to_string())).arg(image(name)).args(args).run()
}

#[test]
fn the_image_has_three_kernels_and_nothing_of_opencl_c() {
    let text = conda_tool("spirv-dis").arg(image("startup")).run().succeeds().out();
    // This is how a consumer tells the AMDGCN flavour.
    assert!(text.contains("; Generator: Khronos; 65535"));
    let entries = text.lines().filter(|line| line.contains("OpEntryPoint Kernel"));
    let names: Vec<_> = entries.filter_map(|line| line.split('"').nth(1)).collect();
    assert_eq!(names, ["_begin", "_start", "_end"]);
    assert!(!text.contains("kernel_arg") && !text.contains("llvm_amdgcn"));
    // PoCL's code generator would call this one in the place of the C library's.
    assert!(text.contains("memcpy\"") && !text.contains("\"memcpy\""));

    let ir = conda_tool("llvm-spirv-19").arg("-r").arg(image("startup")).args(["-o", "-"]).run();
    let ir = disassemble_bitcode(&ir.succeeds().output.stdout);
    let count = |convention| {
        ir.lines().filter(|line| line.starts_with("define") && line.contains(convention)).count()
    };
    assert_eq!(count("spir_kernel "), 3);
    assert!(count("spir_func ") > 3 && count("spir_func ") + 3 == count("define"));
}

#[test]
fn a_program_starts_and_ends_by_the_contract() {
    let begun = "first\nsecond\n";
    let ended = format!("{begun}handler\nlast");
    let startup = |args: &[&str]| run("startup", [3, 2], args);
    // Each block returns another bit.
    startup(&["return", "4"]).stdout(&format!("{ended}, after six threads\n")).status(28);
    startup(&["allocate", "1000000"]).status(1);

    // The other threads return 7 and more, but the code of `exit` is the program's.
    let exit = startup(&["exit", "7"]);
    exit.status(7).check(exit.out().starts_with(&ended), "the handlers");
    exit.check(exit.out().lines().count() == 4, "each handler once");

    let place = "a thread panicked at src/bin/startup.rs";
    startup(&["early"]).stdout(&format!("{begun}{place}:19:5\ntoo early\n")).status(101);
    startup(&["index", "3"]).stdout(&format!("{begun}{place}:35:20\n")).status(101);
    startup(&["abort", "0"]).stdout(begun).status(134);
    let full = startup(&["allocate", "20000000"]);
    full.status(134).check(full.out().contains("memory allocation failed"), "a message");
}

#[test]
fn plain_rust_does_what_it_does_on_the_host() {
    let natives = PROGRAMS.natives();
    for name in ["language", "integers"] {
        let native = command(natives.join(name)).run().succeeds().out();
        run(name, [1, 1], &[]).stdout(&native).succeeds();
    }
}

#[test]
fn calls_through_pointers_nest_to_a_limit() {
    run("nesting", [1, 1], &["1", "2", "3"]).stdout("((()))\n").succeeds();
    let deeper = run("nesting", [1, 1], &["1", "2", "3", "4"]);
    deeper.status(134).check(deeper.out().starts_with("stack overflow"), "a message");
}

#[test]
fn a_block_shares_memory_across_a_barrier() {
    run("barrier", [5, 64], &[]).status(2);
}

#[test]
fn what_an_image_cannot_have_is_a_link_error() {
    for (example, message) in [
        ("files", "`files::size_of_input` needs calls to the host"),
        ("thread_local", "`thread_local::count` needs thread-locals, which a SPIR-V image cannot"),
        ("shared_slice", "`shared_slice::first` needs shared slices"),
    ] {
        build(&["--example", example]).run().status(125).stderr_has(message);
    }
    build(&["--example", "ordinary"])
        .run()
        .status(101)
        .stderr_has("SPIR-V image cannot have `std`");
}

#[test]
fn reports_an_unsuitable_clang() {
    // No other test makes this image, which would be kept.
    let finished = build(&["--bin", "barrier"]).env("GPU_RT_CLANG", "true").run();
    finished.status(125).stderr_has("SPIR-V need clang 23").stderr_has("true` is not");
}

#[test]
fn the_loader_says_that_it_runs_none() {
    gpu_rt().arg("run").arg(image("barrier")).run().status(125).stderr_has("is SPIR-V");
    let mut run = cargo_gpu_rt();
    run.args(["run", "--example", "hello", "--arch", "spirv"]);
    run.run().status(125).stderr_has("builds images for `--arch spirv`, but runs none");
}
