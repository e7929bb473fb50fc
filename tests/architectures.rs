//! Each NVIDIA architecture and driver that gpu-rt claims, and the runtime of each architecture.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use gpu_rt_host::Bundle;
use gpu_rt_link::Arch;
use gpu_rt_testing::{
    EXAMPLES, HOSTED, PROGRAMS, Run, assemble_for, cargo_gpu_rt, disassemble_bitcode, gpu_rt,
    with_mock_driver,
};
use tempfile::tempdir;

/// By the release history in NVIDIA's PTX manual, and never below the 6.3 of `nanosleep`.
const LOWEST_PTX: [(&str, &str); 14] = [
    ("sm_70", "6.3"),
    ("sm_72", "6.3"),
    ("sm_75", "6.3"),
    ("sm_80", "7.0"),
    ("sm_86", "7.1"),
    ("sm_87", "7.4"),
    ("sm_88", "9.0"),
    ("sm_89", "7.8"),
    ("sm_90", "7.8"),
    ("sm_100", "8.6"),
    ("sm_103", "8.8"),
    ("sm_110", "9.0"),
    ("sm_120", "8.7"),
    ("sm_121", "8.8"),
];

/// `command` with a GPU of this compute capability, and a driver of this version.
fn on_gpu(command: Command, capability: u32, version: u32) -> Command {
    let mut command = with_mock_driver(command);
    command.env("MOCK_CUDA_CAPABILITY", capability.to_string());
    command.env("MOCK_CUDA_VERSION", version.to_string());
    command
}

#[test]
fn each_architecture_assembles_at_its_lowest_ptx_version() {
    assert_eq!(Arch::all().filter_map(Arch::ptx_version).count(), LOWEST_PTX.len());
    let (folder, list) = (tempdir().unwrap(), LOWEST_PTX.map(|(arch, _)| arch).join(","));
    let mut build = cargo_gpu_rt();
    build.args(["build", "--release", "--example", "hello", "--arch", &list, "--artifact-dir"]);
    build.arg(folder.path()).run().succeeds();
    let bundle = Bundle::read(&folder.path().join("hello.gpu")).unwrap();
    assert_eq!(bundle.images().count(), LOWEST_PTX.len());
    for ((_, image), (arch, version)) in bundle.images().zip(LOWEST_PTX) {
        let ptx = str::from_utf8(image).unwrap();
        assert!(ptx.contains(&format!("\n.version {version}\n.target {arch}\n")), "{arch}");
        assert!(assemble_for(ptx, arch, &folder.path().join("cubin")).contains("'_start'"));
    }
}

/// The one has packed statics, and the other `std` and its threads.
#[test]
fn larger_programs_assemble_for_the_oldest_gpu() {
    for image in [PROGRAMS.image("semantics", "sm_70"), HOSTED.image("threads", "sm_70")] {
        let ptx = fs::read_to_string(image).unwrap();
        assemble_for(&ptx, "sm_70", &tempdir().unwrap().path().join("cubin"));
    }
}

#[test]
fn the_architecture_follows_the_gpu_and_its_driver() {
    for (capability, version, arch) in [
        (70, 10_000, "sm_70"),
        (86, 11_000, "sm_80"),
        (89, 11_070, "sm_87"),
        (101, 12_080, "sm_100"),
        (120, 12_060, "sm_90"),
        (130, 14_000, "sm_121"),
    ] {
        let mut build = on_gpu(cargo_gpu_rt(), capability, version);
        let finished = build.args(["build", "--release", "--example", "hello"]).run();
        finished.succeeds().stderr_has(&format!("hello.{arch}.ptx"));
    }
}

/// The mock aborts if it is asked for virtual memory before CUDA 10.2.
#[test]
fn the_oldest_drivers_run_a_program_that_needs_a_heap() {
    for version in [10_000, 10_010, 10_020] {
        let mut wc = on_gpu(gpu_rt(), 70, version);
        wc.arg("run").arg(EXAMPLES.image("wc", "sm_70")).arg("/dev/stdin");
        wc.run_with_input(b"one two\n").succeeds().stdout("1 2 8 /dev/stdin\n").stderr("");
    }
}

#[test]
fn a_prebuilt_image_says_what_it_needs_and_what_is_there() {
    let run = |image: &Path, capability, version| {
        on_gpu(gpu_rt(), capability, version).arg("run").arg(image).run()
    };
    let ptx = EXAMPLES.image("hello", "sm_90");
    let needs = "needs sm_90 or later, with a driver for CUDA 11.8 or later, and the GPU is";
    for (capability, version, has) in [
        (86, 13_000, "sm_86, with a driver for CUDA 13.0"),
        (90, 11_070, "sm_90, with a driver for CUDA 11.7"),
    ] {
        run(&ptx, capability, version)
            .status(125)
            .stderr_has(&format!("{needs} the Mock GPU, {has}"));
    }

    // CUDA 12 and 13 keep a cubin's architecture in different places.
    let cubin = tempfile::NamedTempFile::new().unwrap();
    let ptx = fs::read_to_string(EXAMPLES.image("hello", "sm_70")).unwrap();
    for (arch, needs) in [("sm_70", "sm_70 to sm_79"), ("sm_86", "sm_86 to sm_89")] {
        assemble_for(&ptx, arch, cubin.path());
        run(cubin.path(), 90, 13_000)
            .status(125)
            .stderr_has(&format!("needs {needs}, and the GPU"));
    }
}

#[test]
fn the_runtime_is_built_ahead_or_on_demand() {
    let set_up = |command: &mut Command| {
        let report = command.run().succeeds().err();
        let folders = report.lines().filter(|line| line.contains("Runtime for"));
        folders.map(|line| line.split_once(": ").unwrap().1.into()).collect::<Vec<PathBuf>>()
    };
    let folders = set_up(gpu_rt().args(["setup", "--arch", "sm_72,gfx1030"]));
    assert_eq!(folders.len(), 2);
    for (folder, cpu) in folders.iter().zip(["sm_72", "gfx1030"]) {
        let [library, crt1] = ["libgpu_rt.bc", "crt1.o"]
            .map(|name| disassemble_bitcode(&fs::read(folder.join(name)).unwrap()));
        let defines = |ir: &str, name| {
            ir.lines().any(|line| line.starts_with("define") && line.contains(&format!("@{name}(")))
        };
        assert!(defines(&crt1, "_start") && !defines(&crt1, "sys_malloc"));
        assert!(defines(&library, "sys_malloc") && !defines(&library, "_start"));
        assert!([library, crt1].iter().all(|ir| ir.contains(&format!("\"target-cpu\"=\"{cpu}\""))));
    }
    // With no list, the GPU and its driver decide.
    assert_eq!(set_up(on_gpu(gpu_rt(), 72, 10_000).arg("setup")), folders[..1]);

    let package = tempdir().unwrap();
    fs::create_dir(package.path().join("src")).unwrap();
    fs::write(package.path().join("Cargo.toml"), "package.name = 'empty'").unwrap();
    fs::write(package.path().join("src/main.rs"), "fn main() {}").unwrap();
    let mut build = cargo_gpu_rt();
    build.args(["build", "--arch", "sm_72", "--target-dir", "target"]).current_dir(&package);
    // A runtime that has lost a file is built again.
    fs::remove_file(folders[0].join("crt1.o")).unwrap();
    build.run().succeeds();
    assert!(folders[0].join("crt1.o").exists());
}
