//! `cargo gpu-rt test`, against libtest where libtest survives the tests.

use std::process::{Command, Stdio};

use gpu_rt_testing::{Finished, Group, Run, cargo, cargo_gpu_rt, target_dir};

fn test(mut command: Command, cargo_args: &str, libtest_args: &str) -> Finished {
    command.args(["--manifest-path", "tests/harness/Cargo.toml", "--target-dir"]).arg(target_dir());
    command.env("RUST_BACKTRACE", "0").args(cargo_args.split_whitespace());
    command.arg("--").args(libtest_args.split_whitespace()).run()
}

fn on_device(cargo_args: &str, libtest_args: &str) -> Finished {
    let mut command = cargo_gpu_rt();
    command.args(["test", "--device=cpu", "--cpu-check"]);
    test(command, cargo_args, libtest_args)
}

/// Leaves out what differs between any two runs: times, thread numbers and a hint that is given once.
fn steady(run: &Finished) -> String {
    let out = run.out();
    let lines = out.lines().filter(|line| !line.contains("RUST_BACKTRACE"));
    let steady = lines.map(|line| match line.split_once(") panicked at ") {
        Some((thread, place)) => format!("{} {place}\n", thread.trim_end_matches(char::is_numeric)),
        None => line.split("; finished in").next().unwrap().to_owned() + "\n",
    });
    steady.collect()
}

#[test]
fn the_report_is_libtests() {
    for args in [
        "",
        "--show-output",
        "--quiet",
        "--list",
        "--list --format terse --ignored",
        "--ignored",
        "--include-ignored --skip panics --skip c_fails",
        "panics:: slow",
        "--exact a_passes b_has",
        "nothing_matches",
        "--nocapture a_passes",
    ] {
        let mut native = cargo();
        native.arg("test");
        let native = test(native, "--test verdicts", &format!("{args} --test-threads 1"));
        let device = on_device("--test verdicts", args);
        assert_eq!(steady(&device), steady(&native), "with `{args}`");
        device.status(native.output.status.code().unwrap());
    }
}

#[test]
fn a_test_that_crashes_fails_alone() {
    let run = on_device("--test crashes --timeout 3", "");
    for expected in [
        "test g_passes ... ok\n",
        "1 passed; 6 failed",
        "---- a_faults stdout ----\nbefore the fault\nerror: the device faulted: illegal address",
        "---- b_loops stdout ----\nbefore the loop\nnote: the test ran for longer than",
        "---- c_exits stdout ----\nnote: the test ended the program (exit status: 0)",
        "---- d_overflows stdout ----\nerror: stack overflow",
        "---- e_aborts stdout ----\nerror: the program aborted",
    ] {
        run.status(101).check(run.out().contains(expected), expected);
    }
}

#[test]
fn unit_tests_of_a_no_std_crate_and_tests_without_a_harness_run() {
    let run = on_device("", "doubles");
    run.succeeds().check(run.out().contains("test doubles ... ok\n"), "the unit test");
    run.check(run.out().contains("own main with [\"doubles\"]\n"), "the test's own main");
}

/// Cargo itself dies at once, and passes nothing on.
#[test]
fn a_signal_stops_the_test_and_shows_its_output() {
    for (send, signal) in
        [(Group::signal_all as fn(&Group, _), libc::SIGINT), (Group::signal, libc::SIGTERM)]
    {
        let folder = tempfile::tempdir().unwrap();
        let (waiting, mut command) = (folder.path().join("waiting"), cargo_gpu_rt());
        command.args(["test", "--device=cpu", "--cpu-check", "--test=waits", "--target-dir"]);
        command.arg(target_dir()).arg("--manifest-path=tests/harness/Cargo.toml");
        command.args(["--", "--include-ignored"]).env("WAITING", &waiting);
        let mut group = Group::start(command.stdout(Stdio::piped()).stderr(Stdio::piped()));
        group.runs_until("the test waits", || waiting.exists());
        send(&group, signal);
        let run = group.finish();
        let expected =
            "---- a_waits stdout ----\nbefore the wait\nerror: the program was stopped by";
        run.died_of(signal).check(run.out().contains(expected), expected);
        run.check(!run.out().contains("b_follows"), "no further test");
    }
}
