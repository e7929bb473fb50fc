//! The loader's HSA device, against the mock runtime in `tests/mock-hsa`, and against the real one
//! as far as that goes without a GPU.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use gpu_rt_host::{Config, DeviceId, End, Image, Process};
use gpu_rt_testing::{
    CHECKED, EXAMPLES, HOSTED, PROGRAMS, REGIONS, Run, Suite, cargo_gpu_rt, check_bulk_launches,
    command, gpu_rt, mock_hsa_runtime, root, target_dir,
};

const LIBRARY: &str = "libhsa-runtime64.so.1";

/// The three kernels and nothing else. The mock runs `tests/foreign/kernels.rs` in their place.
const FOREIGN_SOURCE: &str = r#"
#![feature(abi_gpu_kernel, lang_items, no_core)]
#![no_core]
#[lang = "pointee_sized"] trait PointeeSized {}
#[lang = "meta_sized"] trait MetaSized: PointeeSized {}
#[lang = "sized"] trait Sized: MetaSized {}
#[no_mangle] extern "gpu-kernel" fn _begin(_: i32, _: usize, _: usize) {}
#[no_mangle] extern "gpu-kernel" fn _start(_: i32, _: usize, _: usize, _: usize) {}
#[no_mangle] extern "gpu-kernel" fn _end(_: i32) {}
"#;

/// An empty folder that outlives the tests that share it.
fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("hsa-runtime").join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

fn compile_library(source: &[u8], flags: &[&str], path: &Path) {
    let mut rustc = command("rustc");
    rustc.args(["-", "--edition=2021", "--crate-type=cdylib", "-O", "-o"]).arg(path).args(flags);
    rustc.env("RUSTC_BOOTSTRAP", "1").run_with_input(source).succeeds();
}

/// A program's image, and the one that the mock runs for it.
struct Program {
    amd: PathBuf,
    cpu: PathBuf,
}

impl Program {
    fn of(suite: Suite, name: &str) -> Self {
        Self { amd: suite.image(name, "gfx942"), cpu: suite.image(name, CHECKED) }
    }

    fn with_mock(&self, mut command: Command) -> Command {
        command.env("LD_LIBRARY_PATH", mock_hsa_runtime()).env("MOCK_HSA_IMAGE", &self.cpu);
        // An NVIDIA GPU would be preferred.
        command
            .env("CUDA_VISIBLE_DEVICES", "")
            .env_remove("ROCR_VISIBLE_DEVICES")
            .env("GPU_RT_TIMEOUT", "120");
        command
    }

    /// `gpu-rt run`, ready for the program's arguments.
    fn command(&self, flags: &str) -> Command {
        let mut command = self.with_mock(gpu_rt());
        command.arg("run").args(flags.split_whitespace()).arg(&self.amd);
        command
    }
}

const HELLO: &str = "Hello from thread 0 of 1\n";

fn hello(flags: &str) -> Command {
    Program::of(EXAMPLES, "hello").command(flags)
}

fn hello_through_cargo(arch: &str) -> Command {
    let mut command = Program::of(EXAMPLES, "hello").with_mock(cargo_gpu_rt());
    command.args(["run", "--quiet", "--release", "--example", "hello"]).env("MOCK_HSA_ARCH", arch);
    command
}

#[track_caller]
fn refused(command: &mut Command, cause: &str) {
    command.run().status(125).stdout("").stderr_has(cause);
}

#[test]
fn every_thread_of_a_grid_prints() {
    let finished = hello("--blocks 5,2 --threads 32,16,2").run();
    finished.succeeds().stderr("").greets_from(10_240);
}

/// The file is larger than the heap's first steps and than all copy buffers together.
#[test]
fn the_heap_grows_or_is_fixed() {
    const LINE: &str = "the quick brown fox jumps over the lazy dog\n";
    const LINES: usize = 800_000;
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, LINE.repeat(LINES)).unwrap();
    let counts =
        format!("{LINES} {} {} {}\n", 9 * LINES, LINE.len() * LINES, file.path().display());
    for can_grow in ["true", "false"] {
        let mut wc = Program::of(EXAMPLES, "wc").command("--blocks 16 --threads 64");
        let finished = wc.arg(file.path()).env("MOCK_HSA_VIRTUAL_MEMORY", can_grow).run();
        finished.succeeds().stdout(&counts).stderr("");
    }
}

#[test]
fn the_exit_code_reaches_the_shell() {
    Program::of(EXAMPLES, "wc").command("").run().status(2).stderr("usage: wc FILE\n");
}

/// The mock has two compute units. With less memory, the call stacks are what runs out.
#[test]
fn threads_run_on_three_quarters_of_the_gpu_if_their_stacks_fit() {
    for (memory, most) in [("2048", 24), ("340", 14)] {
        let mut threads = Program::of(HOSTED, "threads").command("");
        let finished = threads.arg("limit").env("MOCK_HSA_MEMORY", memory).run();
        finished.stdout(&format!("WouldBlock after {most}\n")).succeeds();
    }
}

#[test]
fn regions_run_from_many_threads_and_beside_them() {
    let mut par = Program::of(REGIONS, "par").command("");
    par.arg("threads").env("MOCK_HSA_MEMORY", "8192").run().stderr("").succeeds();
    // Each lane that the GPU can hold needs a call stack.
    refused(par.env("MOCK_HSA_MEMORY", "256"), "no room for the call stacks of parallel regions");
}

#[test]
fn a_foreign_image_runs() {
    let folder = folder("foreign");
    let foreign = Program { amd: folder.join("foreign.hsaco"), cpu: folder.join("foreign.so") };
    let flags = ["--target=amdgcn-amd-amdhsa", "-Ctarget-cpu=gfx942", "-Clto"];
    compile_library(FOREIGN_SOURCE.as_bytes(), &flags, &foreign.amd);
    compile_library(&fs::read(root().join("tests/foreign/kernels.rs")).unwrap(), &[], &foreign.cpu);
    let finished = foreign.command("--blocks 2 --threads 5").args(["one", "two"]).run();
    finished.status(12).stdout("begin with 3 arguments\nend with 12 after 10 threads\n");
}

#[test]
fn a_memory_fault_gives_139_after_the_output() {
    let finished = Program::of(PROGRAMS, "failures").command("").arg("illegal_address").run();
    finished.status(139).check(finished.out().lines().count() == 1000, "all lines");
    finished.stderr(
        "error: the device faulted: an illegal memory access at 0x7000: nothing is mapped there\n",
    );
}

#[test]
fn a_queue_error_gives_139() {
    for (status, reason) in
        [(0x1016, "a hardware exception"), (0x1008, "--stack-size"), (77, "error 0x4d")]
    {
        let finished = hello("").env("MOCK_HSA_QUEUE_ERROR", status.to_string()).run();
        finished.status(139).stderr_has("the device faulted").stderr_has(reason);
    }
}

#[test]
fn a_kernel_that_computes_or_waits_times_out() {
    Program::of(PROGRAMS, "failures").command("--timeout 0.2s").arg("endless").run().status(124);
    let (silent, _held_open) = io::pipe().unwrap();
    let mut wc = Program::of(EXAMPLES, "wc").command("--timeout 0.2s");
    wc.arg("/dev/stdin").stdin(silent).run().status(124);
}

#[test]
fn cargo_builds_for_the_gpu_that_is_there() {
    hello_through_cargo("gfx1100").run().succeeds().stdout(HELLO).stderr("");
    // Only a run that goes through the runtime can meet this.
    let mut failing = hello_through_cargo("gfx1100");
    refused(failing.env("MOCK_HSA_LOAD_STATUS", "4112"), "gfx1100) was refused by the HSA runtime");
}

#[test]
fn auto_says_why_it_passes_over_a_gpu() {
    let finished = hello_through_cargo("gfx803").run();
    finished.succeeds().stdout(HELLO).stderr_has("using the CPU device").stderr_has("gfx803");
    refused(hello_through_cargo("gfx803").args(["--device", "amd"]), "gfx803");
}

#[test]
fn a_second_gpu_is_used_only_if_it_is_there() {
    refused(&mut hello("--device amd:1"), "`amd:1` is not available: the HSA runtime shows 1 GPU");
    hello("--device amd:1").env("MOCK_HSA_GPUS", "2").run().succeeds().stdout(HELLO);
}

#[test]
fn an_image_for_another_gpu_is_refused() {
    refused(hello("").env("MOCK_HSA_ARCH", "gfx90a"), "is for gfx942, and the Mock GPU is gfx90a");
}

#[test]
fn a_code_object_with_damaged_metadata_is_refused() {
    let program = Program::of(EXAMPLES, "hello");
    let mut bytes = fs::read(&program.amd).unwrap();
    // A kernel's arguments no longer fit their segment.
    let key = b".kernarg_segment_size";
    let value = bytes.windows(key.len()).position(|window| window == key).unwrap() + key.len();
    bytes[value] = 1;
    let amd = folder("damaged").join("hello.hsaco");
    fs::write(&amd, bytes).unwrap();
    refused(&mut Program { amd, ..program }.command(""), "is damaged");
}

#[test]
fn what_does_not_fit_is_refused() {
    refused(&mut hello("--stack-size 4G"), "no room for the stacks");
    refused(&mut hello("--blocks 4194304 --threads 1024"), "fewer than 2³² threads along an axis");
}

#[test]
fn an_old_runtime_is_refused() {
    let old = folder("old");
    compile_library(br#"#[no_mangle] extern "C" fn hsa_init() {}"#, &[], &old.join(LIBRARY));
    refused(hello("").env("LD_LIBRARY_PATH", old), "no `hsa_status_string`; gpu-rt needs ROCm 6.3");
}

/// On a machine with ROCm on its library path or with an AMD GPU, these errors cannot be had.
#[test]
fn a_missing_runtime_or_driver_is_named() {
    let with_rocm =
        |path: &Path| hello("").env_remove("LD_LIBRARY_PATH").env("ROCM_PATH", path).run();
    // The real runtime, which must have every function that the loader uses.
    let real = with_rocm(&target_dir().join("conda"));
    if Path::new("/dev/kfd").exists() {
        return eprintln!("skipped: this machine has AMD's driver");
    }
    real.status(125).stderr_has("there is no /dev/kfd");
    let libraries = Command::new("/sbin/ldconfig").arg("-p").run().succeeds().out();
    if libraries.contains(LIBRARY) {
        return eprintln!("skipped: this machine has AMD's runtime");
    }
    let missing = with_rocm("/nowhere".as_ref());
    missing.status(125).stderr_has("is neither on the library path nor in /nowhere/lib");
}

/// The command leaves its context to the process's exit, so this uses the library. The library path
/// is fixed when a process starts, so the test starts itself again with the mock on it.
#[test]
fn a_dropped_process_gives_everything_back() {
    const IMAGE: &str = "HSA_RUNTIME_TEST_IMAGE";
    let Some(path) = env::var_os(IMAGE) else {
        let (wc, report) = (Program::of(EXAMPLES, "wc"), folder("report").join("objects"));
        let mut test = wc.with_mock(command(env::current_exe().unwrap()));
        test.args(["--exact", "a_dropped_process_gives_everything_back"]);
        test.env(IMAGE, &wc.amd).env("MOCK_HSA_REPORT", &report).run().succeeds();
        return assert_eq!(fs::read_to_string(report).unwrap(), "0");
    };
    let config = Config::inherit(["wc".into(), path.clone()]).unwrap();
    let mut process =
        Process::load(&Image::read(path.as_ref()).unwrap(), DeviceId::Amd(0), config).unwrap();
    assert_eq!(process.run().unwrap().end, End::Exit(0));
}

#[test]
fn long_moves_and_fills_are_launches_where_the_kernel_has_room() {
    check_bulk_launches(
        |flags| Program::of(PROGRAMS, "memory").command(flags),
        "MOCK_HSA_LAUNCHES",
    );
}
