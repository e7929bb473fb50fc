//! The commands, as a user meets them.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use gpu_rt_testing::{
    CHECKED, EXAMPLES, Finished, Group, Run, assemble, cargo, cargo_gpu_rt, check_code_object,
    command, gpu_rt, gpu_rt_path, root, target_dir,
};
use tempfile::tempdir;

fn hello() -> PathBuf {
    EXAMPLES.image("hello", CHECKED)
}

fn run_file(contents: impl AsRef<[u8]>) -> Finished {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("image"), contents).unwrap();
    gpu_rt().arg("run").arg(folder.path().join("image")).run()
}

/// Cargo, with only what a login shell has.
fn bare_cargo(folder: &Path) -> Command {
    let mut cargo = Command::new("cargo");
    let kept = ["PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "GPU_RT_HOME", "XDG_CACHE_HOME"];
    cargo
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| kept.iter().any(|kept| name == kept)))
        .current_dir(folder);
    cargo
}

#[test]
fn one_command_builds_and_runs_in_both_profiles() {
    let input = tempdir().unwrap();
    let input = input.path().join("input");
    fs::write(&input, "one two\nthree\n").unwrap();
    for profile in ["dev", "release"] {
        let mut command = cargo_gpu_rt();
        command.args([
            "run",
            "--quiet",
            "--threads=2",
            "--profile",
            profile,
            "--device",
            "cpu",
            "--example",
            "wc",
        ]);
        command
            .arg("--")
            .arg(&input)
            .run()
            .stderr("")
            .stdout(&format!("2 3 14 {}\n", input.display()))
            .succeeds();
    }
}

#[test]
fn another_gpu_rt_rebuilds_what_this_one_has_built() {
    let folder = tempdir().unwrap();
    fs::copy(gpu_rt_path(), folder.path().join("other")).unwrap();
    let compiles = |program: &Path| {
        let mut check = command(program);
        check.args([
            "gpu-rt",
            "check",
            "--manifest-path",
            "tests/harness/Cargo.toml",
            "--target-dir",
        ]);
        check.arg(folder.path().join("target")).run().succeeds().err().contains("Checking sample")
    };
    assert!(compiles(gpu_rt_path()) && !compiles(gpu_rt_path()));
    assert!(compiles(&folder.path().join("other")));
}

#[test]
fn auto_says_when_it_falls_to_the_cpu() {
    let run = cargo_gpu_rt()
        .args(["run", "--quiet", "--release", "--example", "hello"])
        .env("CUDA_VISIBLE_DEVICES", "")
        .run();
    run.stdout("Hello from thread 0 of 1\n").stderr_has("note: using the CPU device").succeeds();
    run.check(run.err().lines().count() == 1, "one line");
}

#[test]
fn a_missing_device_is_an_error() {
    for device in ["nvidia:99", "amd"] {
        gpu_rt()
            .args(["run", "--device", device])
            .arg(hello())
            .run()
            .stdout("")
            .stderr_has("is not available")
            .status(125);
        let run =
            cargo_gpu_rt().args(["run", "--example", "hello"]).env("GPU_RT_DEVICE", device).run();
        run.stdout("").stderr_has("is not available").status(125);
    }
    let ptx = EXAMPLES.image("hello", "sm_90");
    gpu_rt()
        .args(["run", "--device", "cpu"])
        .arg(ptx)
        .run()
        .stderr_has("is for NVIDIA GPUs")
        .status(125);
}

#[test]
fn bad_flags_name_their_limit() {
    for (flags, message) in [
        ("--threads 1025", "from 1 to 1024"),
        ("--threads 32,33", "a block has 1056 threads"),
        ("--blocks 0", "from 1 to"),
        ("--blocks 1,65536", "from 1 to 65535"),
        ("--heap-size lots", "such as `64M`"),
        ("--stack-size 900G", "no room for the stacks"),
        ("--device gpu", "such as `nvidia:1`"),
        ("--blocks 100 --threads 1024 --cpu-resident-blocks 100", "--cpu-resident-blocks"),
    ] {
        gpu_rt()
            .arg("run")
            .args(flags.split(' '))
            .arg(hello())
            .run()
            .stdout("")
            .stderr_has(message)
            .status(125);
    }
    cargo_gpu_rt().args(["build", "--arch", "sm_60"]).run().stderr_has("sm_70, ").status(125);
}

#[test]
fn flags_can_come_from_the_environment() {
    let run = gpu_rt()
        .arg("run")
        .arg(hello())
        .env("GPU_RT_THREADS", "2")
        .env("GPU_RT_BLOCKS_Y", "3")
        .run();
    assert_eq!(run.succeeds().out().matches("of 6\n").count(), 6);
}

#[test]
fn what_is_no_image_is_refused() {
    let image = fs::read(hello()).unwrap();
    gpu_rt()
        .args(["run", "no-such-image"])
        .run()
        .stderr_has("`no-such-image`: No such file")
        .status(125);
    run_file("").stderr_has("is not an image").status(125);
    run_file(&image[..image.len() / 2]).stderr_has("damaged").status(125);
    run_file(".version 7.1\n.visible .entry _begin()\n")
        .stderr_has("has no `_start` kernel")
        .status(125);
}

#[test]
fn another_abi_is_refused() {
    let ptx = fs::read_to_string(EXAMPLES.image("hello", "sm_90")).unwrap();
    for version in [1, 77] {
        run_file(ptx.replace(gpu_rt_abi::HANDOVER, &format!("__gpu_rt_abi_v{version}")))
            .stderr_has(&format!("has version {version} of gpu-rt's ABI"))
            .status(125);
    }
    run_file(ptx.replace(gpu_rt_abi::HANDOVER, "__llvm_rpc_client"))
        .stderr_has("needs LLVM's RPC server")
        .status(125);
}

#[test]
fn a_foreign_image_runs() {
    let folder = tempdir().unwrap();
    let image = folder.path().join("foreign.so");
    let mut rustc = Command::new("rustc");
    rustc
        .args(["--edition=2024", "--crate-type=cdylib", "tests/foreign/kernels.rs", "-o"])
        .arg(&image)
        .run()
        .succeeds();
    let run = gpu_rt()
        .args(["run", "--blocks", "20", "--threads", "3"])
        .arg(image)
        .args(["a", "b"])
        .run();
    run.stdout("begin with 3 arguments\nend with 12 after 60 threads\n").status(12);
}

#[test]
fn link_errors_name_the_cause() {
    for (example, message) in [
        ("undefined", "undefined symbol `getpid`, used by `undefined::who_am_i`"),
        (
            "wrong_signature",
            "calls `__gpu_rt_arch_thread_id` as `i32 (double)`, but it is `i32 (i32)`",
        ),
        ("reserved_name", "`_start` cannot be exported"),
        ("large_constant", "have 65540 bytes, and a program may have 65536"),
        ("no_entry", "put `#[gpu_rt::entry]` on the program's `main`"),
    ] {
        for arch in ["sm_90", "gfx942"] {
            let mut build = cargo_gpu_rt();
            build
                .args(["build", "--manifest-path", "tests/programs/Cargo.toml", "--target-dir"])
                .arg(target_dir());
            build
                .args(["--arch", arch, "--example", example])
                .run()
                .stderr_has(message)
                .status(125);
        }
    }
}

#[test]
fn a_bare_build_of_the_root_leaves_crt1() {
    gpu_rt().arg("setup").run().succeeds();
    let target = target_dir().join("bare");
    for triple in ["nvptx64-nvidia-cuda", "amdgcn-amd-amdhsa"] {
        let mut build = bare_cargo(root());
        build.args(["build", "--message-format=json", "--target", triple, "--target-dir"]);
        let messages = build.arg(&target).run().succeeds().json_lines();
        let script = messages.iter().find(|message| message["linked_libs"][0] == "static=crt1");
        let out_dir = Path::new(script.unwrap()["out_dir"].as_str().unwrap());
        let crt1 = fs::read(out_dir.join("crt1.o")).unwrap();
        let has = |text: &str| crt1.windows(text.len()).any(|window| window == text.as_bytes());
        assert!(
            crt1.starts_with(b"BC") && has("_begin") && has("_start") && has("_end") && has(triple)
        );
    }
}

#[test]
fn a_new_package_builds_runs_and_tests() {
    let parent = tempdir().unwrap();
    let folder = parent.path().join("mit Lücke/squares");
    gpu_rt().arg("setup").run().succeeds();
    gpu_rt().arg("new").arg(&folder).run().succeeds();
    gpu_rt().arg("new").arg(&folder).run().stderr_has("already exists").status(125);

    let mut run = gpu_rt();
    run.args(["gpu-rt", "run", "--device", "cpu", "--threads", "2"])
        .current_dir(&folder)
        .env_remove("CARGO_TARGET_DIR");
    run.run().stdout("0 squared is 0\n1 squared is 1\n").succeeds();
    assert!(bare_cargo(&folder).arg("test").run().succeeds().out().contains("test squares ... ok"));

    bare_cargo(&folder).args(["build", "--target", "nvptx64-nvidia-cuda"]).run().succeeds();
    assert!(
        assemble(&folder.join("target/nvptx64-nvidia-cuda/debug/squares.ptx")).contains("'_start'")
    );
    bare_cargo(&folder).args(["build", "--target", "amdgcn-amd-amdhsa"]).run().succeeds();
    check_code_object(&folder.join("target/amdgcn-amd-amdhsa/debug/squares.elf"));

    // The sysroot is for sm_70, and rustc requires all crates to have the same `target-cpu`.
    let mut build = bare_cargo(&folder);
    build.args(["build", "--target", "nvptx64-nvidia-cuda"]).env("RUSTFLAGS", "-Ctarget-cpu=sm_90");
    build.run().succeeds();
    let ptx = fs::read_to_string(folder.join("target/nvptx64-nvidia-cuda/debug/squares.ptx"));
    assert!(ptx.unwrap().contains("\n.target sm_90\n"));

    let mut build = bare_cargo(&folder);
    build
        .args(["build", "--release", "--target", "amdgcn-amd-amdhsa"])
        .env("GPU_RT_HOME", parent.path());
    build.run().stderr_has("run `gpu-rt setup`").status(101);
}

/// The same sources on the host, where `gpu_rt`'s modules are `std`'s. So what the end-to-end tests
/// expect of a device is what `std` does.
#[test]
fn programs_also_run_on_the_host() {
    let folder = tempdir().unwrap();
    let mut build = cargo();
    build.args([
        "build",
        "--manifest-path",
        "tests/programs/Cargo.toml",
        "--bin",
        "files",
        "--bin",
        "order",
        "--target-dir",
    ]);
    // This turns off unstable features even on a nightly compiler.
    build.arg(target_dir().join("native")).env("RUSTC_BOOTSTRAP", "-1").run().succeeds();
    let native = |name| command(target_dir().join("native/debug").join(name));
    for case in ["basics", "errors", "sizes"] {
        native("files").arg(case).current_dir(&folder).run().succeeds();
    }
    let mut device = gpu_rt();
    device.args(["run", "--device", "cpu"]).arg(gpu_rt_testing::PROGRAMS.image("order", CHECKED));
    let device = device.arg("error").run();
    native("order").arg("error").run().stdout(&device.out()).stderr(&device.err()).status(1);
}

#[test]
fn the_expected_numbers_are_the_hosts() {
    command(gpu_rt_testing::HOSTED.natives().join("numbers"))
        .run()
        .stdout(include_str!("e2e/numbers.txt"));
}

#[test]
fn a_signal_reaches_the_program_through_cargo() {
    let folder = tempdir().unwrap();
    let mut command = cargo_gpu_rt();
    command.args(["run", "--quiet", "--release", "--device=cpu", "--threads=65", "--bin=failures"]);
    command.arg("--manifest-path").arg(root().join("tests/programs/Cargo.toml"));
    command.arg("--target-dir").arg(target_dir());
    command.args(["--", "endless_behind_output"]).current_dir(&folder);
    let mut group = Group::start(command.stdout(Stdio::piped()).stderr(Stdio::piped()));
    group.runs_until("it has written", || folder.path().join("written").exists());
    group.signal(libc::SIGTERM);
    let run = group.finish();
    run.died_of(libc::SIGTERM).stderr_has("stopped by SIGTERM");
    run.check(run.output.stdout.len() == 500_000, "all of its lines");
}
