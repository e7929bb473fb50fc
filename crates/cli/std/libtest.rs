//! The device's `test` crate: what `rustc --test` expands to, and the device's half of the runner.
//!
//! A panic ends the program, so the options, the report and the verdicts are the host's. This half
//! lists the tests and then runs each one whose number it is sent. A message to the host is a list
//! of strings; each list and each string starts with its length, in four bytes.

#![unstable(feature = "test", issue = "none")]
#![feature(staged_api)]

mod bencher;

use std::{
    env,
    fs::File,
    io::{self, Read, Write},
    panic,
    process::Termination,
    sync::Arc,
    thread,
};

pub use std::{hint::black_box, process::ExitCode};

pub use self::{TestFn::*, TestName::*, bencher::Bencher};

/// What a test gets on Linux's main thread.
const STACK_SIZE: usize = 8 << 20;

pub enum TestName {
    StaticTestName(&'static str),
}

pub enum ShouldPanic {
    No,
    Yes,
    YesWithMessage(&'static str),
}

pub enum TestType {
    UnitTest,
    IntegrationTest,
    Unknown,
}

pub struct TestDesc {
    pub name: TestName,
    pub ignore: bool,
    pub ignore_message: Option<&'static str>,
    pub source_file: &'static str,
    pub start_line: usize,
    pub start_col: usize,
    pub end_line: usize,
    pub end_col: usize,
    pub should_panic: ShouldPanic,
    pub compile_fail: bool,
    pub no_run: bool,
    pub test_type: TestType,
}

#[derive(Clone, Copy)]
pub enum TestFn {
    StaticTestFn(fn() -> Result<(), String>),
    StaticBenchFn(fn(&mut Bencher) -> Result<(), String>),
}

pub struct TestDescAndFn {
    pub desc: TestDesc,
    pub testfn: TestFn,
}

pub fn assert_test_result<T: Termination>(result: T) -> Result<(), String> {
    // An `Err` has printed itself.
    (result.report() == ExitCode::SUCCESS).then_some(()).ok_or_else(String::new)
}

fn send(mut host: &File, fields: &[&str]) {
    let mut message = Vec::from((fields.len() as u32).to_le_bytes());
    for field in fields {
        message.extend_from_slice(&(field.len() as u32).to_le_bytes());
        message.extend_from_slice(field.as_bytes());
    }
    host.write_all(&message).expect("the test runner has gone");
}

fn describe(host: &File, TestDescAndFn { desc, testfn }: &TestDescAndFn) {
    let StaticTestName(name) = desc.name;
    let kind = if let StaticTestFn(_) = testfn { "test" } else { "benchmark" };
    let ignore = if desc.ignore { "ignore" } else { "" };
    let (should_panic, expected) = match desc.should_panic {
        ShouldPanic::No => ("", ""),
        ShouldPanic::Yes => ("should panic", ""),
        ShouldPanic::YesWithMessage(expected) => ("should panic", expected),
    };
    let place = format!("{}:{}:{}", desc.source_file, desc.start_line, desc.start_col);
    send(
        host,
        &[kind, name, ignore, desc.ignore_message.unwrap_or(""), should_panic, expected, &place],
    );
}

/// Runs a test on a thread of its own, so that it has its name and fresh thread-locals.
fn run(host: Arc<File>, test: &TestDescAndFn) -> bool {
    let (StaticTestName(name), function) = (&test.desc.name, test.testfn);
    let body = move || match function {
        StaticTestFn(test) => test(),
        StaticBenchFn(bench) => {
            let mut bencher = Bencher::new(env::var_os("GPU_RT_TEST_MEASURE").is_some());
            bench(&mut bencher)?;
            let [median, range, bytes] = bencher.figures();
            send(&host, &["measured", &median, &range, &bytes]);
            Ok(())
        }
    };
    let thread = thread::Builder::new().name((*name).into()).stack_size(STACK_SIZE).spawn(body);
    let passed = matches!(thread.expect("cannot start a test").join(), Ok(Ok(())));
    let _ = io::stdout().flush();
    passed
}

pub fn test_main_env_args(tests: &[&TestDescAndFn]) -> ExitCode {
    /// `gpu_rt_abi::TEST_HARNESS`, by which `cargo gpu-rt test` knows to drive this program.
    #[unsafe(export_name = "gpu_rt_test_harness")]
    static MARKER: u8 = 0;
    black_box(&MARKER);

    let pipe = |name| env::var_os(name).expect("run these tests with `cargo gpu-rt test`");
    let mut orders = File::open(pipe("GPU_RT_TEST_ORDERS")).expect("cannot reach the test runner");
    let host = File::options().write(true).open(pipe("GPU_RT_TEST_REPORTS"));
    let host = Arc::new(host.expect("cannot reach the test runner"));

    let (print_message, from_hook) = (panic::take_hook(), host.clone());
    panic::set_hook(Box::new(move |info| {
        print_message(info);
        send(&from_hook, &["panicked", info.payload_as_str().unwrap_or("Box<dyn Any>")]);
    }));

    tests.iter().for_each(|test| describe(&host, test));
    send(&host, &["ready"]);
    let mut number = [0; 4];
    while orders.read_exact(&mut number).is_ok()
        && let Some(test) = tests.get(u32::from_le_bytes(number) as usize)
    {
        send(&host, &[if run(host.clone(), test) { "passed" } else { "failed" }]);
    }
    ExitCode::SUCCESS
}

/// What `rustc --test` calls under `-Zpanic-abort-tests`.
pub fn test_main_env_args_abort(tests: &[&TestDescAndFn]) -> ExitCode {
    test_main_env_args(tests)
}
