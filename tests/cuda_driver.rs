//! The loader's CUDA device, against the mock driver in `tests/mock-cuda`.

use std::{
    env,
    ffi::c_void,
    fs, io, mem,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    ptr,
    sync::LazyLock,
};

use gpu_rt_host::{Config, DeviceId, End, Image, Process};
use gpu_rt_testing::{
    EXAMPLES, Finished, HOSTED, PROGRAMS, REGIONS, Run, Suite, cargo, cargo_gpu_rt,
    check_bulk_launches, command, gpu_rt, mock_driver, with_mock_driver,
};

/// The three kernels and nothing else. `_start` faults if its first argument starts with `f`, spins
/// if that starts with `s`, and otherwise has each thread add `argc` to the exit code.
const FOREIGN_PTX: &str = "\
.version 7.1
.target sm_70
.address_size 64
.visible .entry _begin(.param .u32 argc, .param .u64 argv, .param .u64 envp)
.maxntid 1, 1, 1
{ ret; }
.visible .entry _start(.param .u32 argc, .param .u64 argv, .param .u64 envp, .param .u64 status)
{
    .reg .pred %matches;
    .reg .b32 %value;
    .reg .b64 %pointer;
    ld.param.u64 %pointer, [argv];
    ld.u64 %pointer, [%pointer+8];
    ld.u8 %value, [%pointer];
    setp.eq.u32 %matches, %value, 0x66;
    mov.u64 %pointer, 8;
    @%matches st.u64 [%pointer], 0;
    setp.eq.u32 %matches, %value, 0x73;
spin:
    @%matches bra spin;
    ld.param.u32 %value, [argc];
    ld.param.u64 %pointer, [status];
    red.add.u32 [%pointer], %value;
    ret;
}
.visible .entry _end(.param .u32 retval)
.maxntid 1, 1, 1
{ ret; }
";

/// An empty folder that outlives the tests that share it.
fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cuda-driver").join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

fn compile_library(source: &str, path: &Path) {
    let mut rustc = command("rustc");
    rustc.args(["-", "--edition=2021", "--crate-type=cdylib", "-O", "-o"]).arg(path);
    rustc.run_with_input(source.as_bytes()).succeeds();
}

struct Program {
    ptx: PathBuf,
}

static FOREIGN: LazyLock<Program> = LazyLock::new(|| {
    let program = Program { ptx: folder("foreign").join("foreign.ptx") };
    fs::write(&program.ptx, FOREIGN_PTX).unwrap();
    program
});

fn example(name: &str) -> Program {
    Program::of(EXAMPLES, name)
}

impl Program {
    fn of(suite: Suite, name: &str) -> Self {
        Self { ptx: suite.image(name, "sm_90") }
    }

    /// `gpu-rt run`, ready for the program's arguments.
    fn command(&self, flags: &[&str]) -> Command {
        let mut command = with_mock_driver(gpu_rt());
        command.arg("run").args(flags).arg(&self.ptx);
        command
    }
}

const HELLO: &str = "Hello from thread 0 of 1\n";

fn hello_through_cargo() -> Command {
    let mut command = with_mock_driver(cargo_gpu_rt());
    command.args(["run", "--quiet", "--release", "--example", "hello"]);
    command
}

/// Counts a file that is larger than the heap's first steps and than all copy buffers together.
fn count_a_large_file(settings: &[(&str, &str)]) {
    const LINE: &str = "the quick brown fox jumps over the lazy dog\n";
    const LINES: usize = 800_000;
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, LINE.repeat(LINES)).unwrap();
    let (words, bytes, name) = (9 * LINES, LINE.len() * LINES, file.path().display());
    let mut wc = example("wc").command(&["--blocks", "16", "--threads", "64"]);
    let finished = wc.arg(file.path()).envs(settings.iter().copied()).run();
    finished.succeeds().stdout(&format!("{LINES} {words} {bytes} {name}\n")).stderr("");
}

#[track_caller]
fn refused(name: &str, value: &str, cause: &str) {
    example("hello").command(&[]).env(name, value).run().status(125).stdout("").stderr_has(cause);
}

#[test]
fn every_thread_of_more_blocks_than_are_resident_prints() {
    let finished = example("hello").command(&["--blocks", "5,2", "--threads", "32,16,2"]).run();
    finished.succeeds().stderr("").greets_from(10_240);
}

#[test]
fn the_heap_grows_during_a_kernel() {
    count_a_large_file(&[]);
}

#[test]
fn the_heap_is_fixed_without_virtual_memory() {
    count_a_large_file(&[("MOCK_CUDA_VIRTUAL_MEMORY", "0")]);
}

#[test]
fn the_heap_is_fixed_when_no_range_can_be_reserved() {
    count_a_large_file(&[("MOCK_CUDA_ADDRESS_SPACE", "0")]);
}

#[test]
fn the_exit_code_reaches_the_shell() {
    example("wc").command(&[]).run().status(2).stderr("usage: wc FILE\n");
}

#[test]
fn auto_picks_the_gpu_without_a_note() {
    hello_through_cargo().run().succeeds().stdout(HELLO).stderr("");
    // Only a run that goes through the driver can meet this.
    let failed = hello_through_cargo().env("CUDA_LAUNCH_BLOCKING", "1").run();
    failed.status(125).stderr_has("CUDA_LAUNCH_BLOCKING");
}

#[test]
fn auto_says_why_it_passes_over_a_gpu() {
    let finished = hello_through_cargo().env("MOCK_CUDA_CAPABILITY", "61").run();
    finished.succeeds().stdout(HELLO).stderr_has("note: using the CPU device").stderr_has("sm_61");
}

#[test]
fn a_second_gpu_is_used_only_if_it_is_there() {
    let mut hello = example("hello").command(&["--device", "nvidia:1"]);
    hello.run().status(125).stderr_has("`nvidia:1` is not available: the driver shows 1 GPU");
    hello.env("MOCK_CUDA_DEVICES", "2").run().succeeds().stdout(HELLO);
}

#[test]
fn an_old_driver_is_refused() {
    refused("MOCK_CUDA_VERSION", "9020", "for CUDA 9.2, and gpu-rt needs 10.0");
}

#[test]
fn an_old_gpu_is_refused() {
    refused("MOCK_CUDA_CAPABILITY", "61", "the Mock GPU is sm_61, and gpu-rt needs sm_70");
}

#[test]
fn an_image_is_compiled_once_for_each_gpu_and_a_failure_shows_its_log() {
    let home = tempfile::tempdir().unwrap();
    let run = |settings: &[(&str, &str)]| {
        example("hello")
            .command(&[])
            .env("GPU_RT_HOME", home.path())
            .envs(settings.iter().copied())
            .run()
    };
    let broken = ("MOCK_CUDA_JIT_ERROR", "line 7: bad");
    run(&[broken]).status(125).stderr_has("a PTX JIT compilation failed\nline 7: bad");
    run(&[]).succeeds();
    run(&[broken]).succeeds();
    run(&[broken, ("MOCK_CUDA_CAPABILITY", "100")]).status(125).stderr_has("line 7: bad");
}

#[test]
fn blocking_launches_are_refused() {
    refused("CUDA_LAUNCH_BLOCKING", "1", "CUDA_LAUNCH_BLOCKING is set");
}

#[test]
fn a_status_from_a_newer_driver_is_shown_by_number() {
    refused("MOCK_CUDA_INIT_STATUS", "4242", "cuInit failed: error 4242");
}

#[test]
fn a_toolkits_stub_is_passed_over_or_named() {
    let stubs = folder("stubs");
    let source = r#"#[no_mangle] extern "C" fn cuInit(_: u32) -> u32 { 34 }"#;
    compile_library(source, &stubs.join("libcuda.so"));
    let mut hello = example("hello").command(&[]);
    hello.env("LD_LIBRARY_PATH", env::join_paths([&stubs, mock_driver()]).unwrap());
    hello.run().succeeds().stdout(HELLO);

    symlink("libcuda.so", stubs.join("libcuda.so.1")).unwrap();
    hello.run().status(125).stderr_has("is a CUDA toolkit's stub");
}

#[test]
fn the_call_stack_shrinks_when_another_process_has_taken_the_memory() {
    let mut hello = example("hello").command(&["--stack-size", "32K"]);
    hello.env("MOCK_CUDA_MAX_STACK", "20000").run().stderr("").stdout(HELLO).succeeds();
}

#[test]
fn a_driver_that_blocks_while_mapping_memory_does_not_stop_the_timeout() {
    let mut wc = example("wc").command(&["--timeout", "0.2s"]);
    wc.arg("/dev/null").env("MOCK_CUDA_SYNCHRONOUS_MAPPING", "1").run().status(124);
}

#[test]
fn stacks_that_do_not_fit_are_refused() {
    let finished = example("hello").command(&["--stack-size", "2G"]).run();
    finished.status(125).stderr_has("no room for the stacks");
}

#[test]
fn a_foreign_image_runs() {
    let mut foreign = FOREIGN.command(&["--blocks", "2", "--threads", "5"]);
    foreign.args(["one", "two"]).run().status(2 * 5 * 3).stderr("");
}

#[test]
fn a_fault_gives_139() {
    let finished = FOREIGN.command(&[]).arg("fault").run();
    finished.status(139).stderr_has("the device faulted: an illegal memory access");
    finished.stderr_has("at `@%matches st.u64 [%pointer], 0` in function `_start`");
}

/// Runs the foreign image with `statement` at the end of `_start`.
fn run_with_statement(statement: &str, flags: &[&str]) -> Finished {
    let directory = tempfile::tempdir().unwrap();
    let program = Program { ptx: directory.path().join("changed.ptx") };
    let source = FOREIGN_PTX.replace("red.add.u32 [%pointer], %value;", statement);
    fs::write(&program.ptx, source).unwrap();
    program.command(flags).arg("one").run()
}

#[test]
fn an_unknown_instruction_fails_the_link() {
    let finished = run_with_statement("frobnicate %value;", &[]);
    finished.status(125).stderr_has("unknown instruction `frobnicate`").stderr_has("`_start`");
}

#[test]
fn kernels_get_the_loaders_stack_limit() {
    let statement = ".local .b8 buffer[40000];";
    run_with_statement(statement, &["--stack-size", "40K"]).succeeds();
    run_with_statement(statement, &["--stack-size", "30K"])
        .status(139)
        .stderr_has("stack overflow");
}

#[test]
fn run_ptx_passes_flags_arguments_and_status() {
    let mut run_ptx = cargo();
    run_ptx.args(["xtask", "run-ptx", "--threads", "7"]).arg(&FOREIGN.ptx).args(["--one", "two"]);
    run_ptx.run().status(7 * 3);
}

#[test]
fn a_kernel_that_never_ends_times_out() {
    FOREIGN.command(&["--timeout", "0.2s"]).arg("spin").run().status(124);
}

#[test]
fn a_kernel_that_waits_for_the_host_times_out() {
    let (silent, _held_open) = io::pipe().unwrap();
    example("wc").command(&["--timeout", "0.2s"]).arg("/dev/stdin").stdin(silent).run().status(124);
}

/// The command leaves its context to the process's exit, so this uses the library. The library path
/// is fixed when a process starts, so the test starts itself again with the mock on it.
#[test]
fn a_dropped_process_gives_everything_back() {
    const PTX: &str = "CUDA_DRIVER_TEST_PTX";
    let Some(ptx) = env::var_os(PTX) else {
        let wc = Program { ptx: EXAMPLES.image("wc", "sm_70") };
        let mut test = with_mock_driver(command(env::current_exe().unwrap()));
        test.args(["--exact", "a_dropped_process_gives_everything_back", "--nocapture"]);
        for version in ["13000", "10000"] {
            let finished = test.env(PTX, &wc.ptx).env("MOCK_CUDA_VERSION", version).run();
            finished
                .succeeds()
                .check(finished.out().matches("wc.ptx\n").count() == 2, "two counts");
        }
        return;
    };
    let image = Image::read(ptx.as_ref()).unwrap();
    // The mock checks the first context when it is released, and refuses a second until then.
    for _ in 0..2 {
        let config = Config::inherit(["wc".into(), ptx.clone()]).unwrap();
        let outcome = Process::load(&image, DeviceId::Nvidia(0), config).unwrap().run().unwrap();
        assert_eq!(outcome.end, End::Exit(0));
    }
}

/// The calling thread's current context, from the driver that the library has loaded.
fn get_current_context() -> *mut c_void {
    let mut context = ptr::null_mut();
    // SAFETY: the driver is loaded, and this is the signature of `cuCtxGetCurrent`.
    let status = unsafe {
        let driver = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW);
        let function: extern "C" fn(&mut *mut c_void) -> u32 =
            mem::transmute(libc::dlsym(driver, c"cuCtxGetCurrent".as_ptr()));
        function(&mut context)
    };
    assert_eq!(status, 0);
    context
}

/// Like the test above, this starts itself again with the mock on its library path.
#[test]
fn a_process_leaves_neither_its_context_current_nor_its_workers_resident() {
    const PTX: &str = "CUDA_DRIVER_TEST_PTX";
    let Some(ptx) = env::var_os(PTX) else {
        let mut test = with_mock_driver(command(env::current_exe().unwrap()));
        let name = "a_process_leaves_neither_its_context_current_nor_its_workers_resident";
        let finished =
            test.args(["--exact", name]).env(PTX, HOSTED.image("threads", "sm_90")).run();
        finished.succeeds().check(finished.out().contains("1 passed"), "one test");
        return;
    };
    let image = Image::read(ptx.as_ref()).unwrap();
    // The mock refuses a second context until the first is released, which takes an idle GPU.
    for _ in 0..2 {
        let config = Config::inherit(["threads", "idle", "return"]).unwrap();
        let mut process = Process::load(&image, DeviceId::Nvidia(0), config).unwrap();
        assert!(get_current_context().is_null());
        assert_eq!(process.call_main().unwrap(), 0);
        assert!(get_current_context().is_null());
    }
}

/// The mock has room for eight blocks. The image is large enough to be compiled in parts.
#[test]
fn threads_run_on_three_quarters_of_the_gpu() {
    let threads = Program::of(HOSTED, "threads");
    assert!(gpu_rt_host::ptx::parts(&fs::read_to_string(&threads.ptx).unwrap()).len() > 1);
    threads
        .command(&["--timeout", "120"])
        .arg("limit")
        .run()
        .stdout("WouldBlock after 6\n")
        .succeeds();
}

#[test]
fn regions_run_beside_the_program_and_its_threads() {
    for (name, case) in [("par", "threads"), ("kernels", "shared_slices"), ("effects", "locks")] {
        let program = Program::of(REGIONS, name);
        program.command(&["--timeout", "120"]).arg(case).run().stderr("").succeeds();
    }
}

#[test]
fn long_moves_and_fills_are_launches_where_the_kernel_has_room() {
    let program = Program::of(PROGRAMS, "memory");
    check_bulk_launches(
        |flags| program.command(&flags.split_whitespace().collect::<Vec<_>>()),
        "MOCK_CUDA_LAUNCHES",
    );
}

/// A trap takes the driver 370 ms, and leaving with a kernel running 550.
#[test]
fn endings_need_no_trap_and_leave_no_kernel_running() {
    let (silent, _held_open) = io::pipe().unwrap();
    let run = |suite: Suite, flags: &[&str], line: &str, patience: &str| {
        let (name, args) = line.split_once(' ').unwrap();
        let program = Program::of(suite, name);
        assert!(!fs::read_to_string(&program.ptx).unwrap().contains("trap;"), "{name} can trap");
        let mut command = program.command(flags);
        command.args(args.split(' ')).stdin(silent.try_clone().unwrap());
        command.env("GPU_RT_TIMEOUT", "120").env("MOCK_CUDA_EXIT_REPORT", patience).run()
    };
    let grid = ["--blocks", "30", "--threads", "64"];
    for (suite, flags, line, status) in [
        (HOSTED, &[][..], "threads idle return", 0),
        (HOSTED, &[], "threads idle exit", 4),
        (HOSTED, &[], "threads idle panic", 101),
        (HOSTED, &[], "threads idle abort", 134),
        (HOSTED, &[], "threads exit", 4),
        (HOSTED, &[], "threads panic", 101),
        (HOSTED, &[], "threads overflow", 134),
        (PROGRAMS, &grid, "failures one_panics", 101),
        (PROGRAMS, &grid, "failures all_panic", 101),
        (PROGRAMS, &grid, "failures abort", 134),
        (PROGRAMS, &[], "freestanding_regions panic", 101),
    ] {
        run(suite, flags, line, "60").status(status).stderr_has("mock: all kernels have finished");
    }
    // A thread that computes is not waited for.
    run(HOSTED, &[], "threads left_behind", "1").succeeds().stderr_has("a kernel is left running");
}

/// That includes the second stack, and counts each allocation as whole pages of 2 MiB.
#[test]
fn a_small_program_takes_at_most_64_mib_of_an_h100() {
    let on_std = Program::of(HOSTED, "numbers");
    for program in [example("hello"), on_std] {
        let list = tempfile::NamedTempFile::new().unwrap();
        let h100 = [("MOCK_CUDA_PROCESSORS", "132"), ("MOCK_CUDA_MEMORY", "81920")];
        program.command(&[]).envs(h100).env("MOCK_CUDA_ALLOCATIONS", list.path()).run().succeeds();
        let sizes = fs::read_to_string(list).unwrap();
        let pages: u64 =
            sizes.lines().map(|size| size.parse::<u64>().unwrap().div_ceil(2 << 20)).sum();
        assert!((1..=32).contains(&pages), "{sizes}");
    }
}

#[test]
fn a_long_compile_shows_progress_only_on_a_terminal() {
    let hello = example("hello");
    let run = |mut command: Command, pause: &str| {
        let home = tempfile::tempdir().unwrap();
        command.env("GPU_RT_HOME", home.path()).env("MOCK_CUDA_LINK_MILLISECONDS", pause);
        command.env("TERM", "xterm").run()
    };
    let mut terminal = with_mock_driver(command("python3"));
    terminal.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])"]);
    terminal.arg(gpu_rt_testing::gpu_rt_path()).arg("run").arg(&hello.ptx);
    let screen = run(terminal, "3000").succeeds().out();
    // The line is erased before the program starts.
    let (waiting, after) = screen.rsplit_once("\x1b[2K").expect(&screen);
    assert!(waiting.contains("Loading") && waiting.contains("on nvidia:0"), "{screen:?}");
    assert_eq!(after.replace('\r', ""), HELLO);
    run(hello.command(&[]), "1500").succeeds().stdout(HELLO).stderr("");
}
