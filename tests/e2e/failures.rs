//! Each way of failing has its status and names its cause, and earlier output arrives.

use std::{
    io,
    process::{Command, Stdio},
};

use gpu_rt_testing::{Group, Run};
use libc::{SIGHUP, SIGINT, SIGKILL, SIGTERM};
use tempfile::tempdir;

use crate::{Device, cases};

cases![
    a_panic_says_where_and_why,
    many_panics_are_counted,
    a_panic_in_a_panic_aborts,
    an_illegal_address_is_a_fault,
    a_misaligned_address_is_a_fault,
    deep_calls_overflow_the_stack,
    a_large_local_overflows_the_stack,
    an_abort_says_so,
    a_full_heap_refuses_and_then_aborts,
    an_endless_loop_times_out,
    a_signal_stops_the_program_once_its_output_is_delivered,
    a_stuck_reader_delays_no_signal_or_timeout_for_long,
    an_ignored_signal_stays_ignored,
    a_killed_loader_leaves_no_process,
];

fn a_panic_says_where_and_why(device: &Device) {
    let run = device.program("--blocks 30 --threads 64", "failures one_panics").run();
    let source = include_str!("../programs/src/bin/failures.rs");
    let line = 1 + source.lines().position(|line| line.contains("table[black_box(7)]")).unwrap();
    run.stdout("before\n").status(101).stderr_has(&format!(
        "thread (5, 0, 0) of block (2, 0, 0) panicked at src/bin/failures.rs:{line}:"
    ));
    run.stderr_has(":\nindex out of bounds: the len is 3 but the index is 7\n");
    run.check(run.err().lines().count() == 2, "one message and no count");
}

fn many_panics_are_counted(device: &Device) {
    let run = device.program("--blocks 400 --threads 250", "failures all_panic").run();
    run.status(101)
        .check((1..=4).contains(&run.err().matches("gives up\n").count()), "a few messages");
    // A wave that ends while some of its lanes are elsewhere takes those along, uncounted. The
    // loader waits a GPU's 300 ms for the count, in which an interpreter does not run every thread.
    let is_partial = device.is_lockstep() || device.is_ptx_executor();
    let count = if is_partial { " threads panicked" } else { "note: 100000 threads panicked" };
    run.stderr_has(count).check(run.err().lines().count() <= 9, "nothing else");
}

fn a_panic_in_a_panic_aborts(device: &Device) {
    device
        .program("", "failures panic_in_panic")
        .run()
        .stderr_has("panicked while processing panic")
        .status(134);
}

fn an_illegal_address_is_a_fault(device: &Device) {
    let lines: String = (0..1000).map(|line| format!("{line}\n")).collect();
    device
        .program("", "failures illegal_address")
        .run()
        .stdout(&lines)
        .stderr_has("faulted")
        .stderr_has("illegal")
        .status(139);
}

fn a_misaligned_address_is_a_fault(device: &Device) {
    let run = device.program("", "failures misaligned").run();
    // An AMD GPU takes any alignment.
    match device.is_amd() {
        true => run.stdout("0\n").succeeds(),
        false => run.stdout("").stderr_has("misaligned address").status(139),
    };
}

fn overflows_unless_raised(device: &Device, case: &str, enough: &str, result: &str) {
    let run = device.program("", case).run();
    run.stdout("before\n").stderr_has("stack overflow").stderr_has("--stack-size").status(134);
    device
        .program(&format!("--stack-size {enough}"), case)
        .run()
        .stdout(&format!("before\n{result}\n"))
        .succeeds();
}

fn deep_calls_overflow_the_stack(device: &Device) {
    overflows_unless_raised(device, "failures recursion 2200", "120K", "true");
}

fn a_large_local_overflows_the_stack(device: &Device) {
    overflows_unless_raised(device, "failures large_local", "10M", "1");
}

fn an_endless_loop_times_out(device: &Device) {
    device
        .program("--timeout 2s", "failures endless")
        .run()
        .stdout("before\n")
        .stderr_has("--timeout")
        .status(124);
}

fn an_abort_says_so(device: &Device) {
    let run = device.program("", "failures abort").run();
    run.stdout("before\n").stderr("error: the program aborted\n").status(134);
}

fn a_full_heap_refuses_and_then_aborts(device: &Device) {
    let run = device.program("--heap-size 2M", "failures full_heap").run();
    run.stdout("true\n").stderr_has("memory allocation of 800 bytes failed\nhelp: `--heap-size`");
    run.status(134);
}

fn behind_output(device: &Device, flags: &str) -> Command {
    let mut command =
        device.program(&format!("--threads 65 {flags}"), "failures endless_behind_output");
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Returns once the program has written all that it will, of which nothing has been read.
fn start(command: &mut Command) -> Group {
    let folder = tempdir().unwrap();
    let mut group = Group::start(command.current_dir(&folder));
    group.runs_until("it has written", || folder.path().join("written").exists());
    group
}

fn a_signal_stops_the_program_once_its_output_is_delivered(device: &Device) {
    let lines: String = (0..5000).map(|line| format!("{line:099}\n")).collect();
    for (send, signal, name) in [
        (Group::signal_all as fn(&Group, _), SIGINT, "SIGINT"),
        (Group::signal, SIGTERM, "SIGTERM"),
        (Group::signal_all, SIGTERM, "SIGTERM"),
        (Group::signal_all, SIGHUP, "SIGHUP"),
    ] {
        let mut group = start(&mut behind_output(device, ""));
        send(&group, signal);
        let errors = format!("after the lines\nerror: the program was stopped by {name}\n");
        group.finish().stdout(&lines).stderr(&errors).died_of(signal);
    }
}

fn a_stuck_reader_delays_no_signal_or_timeout_for_long(device: &Device) {
    let (_unread, stuck) = io::pipe().unwrap();
    let stuck = || stuck.try_clone().unwrap();
    let mut apart = start(behind_output(device, "").stdout(stuck()));
    // In these two, the loader's own message cannot get out either.
    let mut merged = start(behind_output(device, "").stdout(stuck()).stderr(stuck()));
    let mut endless = device.program("--timeout 1s", "output endless");
    let mut timed = Group::start(endless.stdout(stuck()).stderr(stuck()));
    apart.signal_all(SIGINT);
    merged.signal(SIGTERM);
    apart.finish().died_of(SIGINT).stderr(
        "after the lines\nerror: the program was stopped by SIGINT\n\
         error: output was lost, since its reader has stopped taking it\n",
    );
    merged.finish().died_of(SIGTERM);
    timed.finish().status(124);
}

fn an_ignored_signal_stays_ignored(device: &Device) {
    let inner = behind_output(device, "--timeout 10m");
    let mut command = device.with_driver(Command::new("nohup"));
    command.arg(inner.get_program()).args(inner.get_args());
    let mut group = start(command.stdout(Stdio::piped()).stderr(Stdio::piped()));
    group.signal_all(SIGHUP);
    group.signal(SIGTERM);
    group.finish().stderr_has("stopped by SIGTERM").died_of(SIGTERM);
}

fn a_killed_loader_leaves_no_process(device: &Device) {
    let mut group = start(&mut behind_output(device, ""));
    group.signal(SIGKILL);
    group.finish().died_of(SIGKILL);
}
