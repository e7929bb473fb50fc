//! Ordinary programs on the real `std`: threads, and arithmetic.

use std::{
    io::{BufRead, BufReader, Read, Write},
    process::{Command, Stdio},
};

use gpu_rt_testing::{HOSTED, Run};

use crate::{Device, cases};

cases![
    two_thousand_threads_are_alive_at_once,
    past_the_limit_spawn_fails,
    threads_share_locks_channels_and_stacks,
    threads_sleep_park_and_time_out,
    thread_locals_are_fresh_and_dropped,
    a_blocked_thread_holds_up_no_other,
    the_program_ends_when_main_returns,
    any_thread_can_end_the_program,
    a_larger_stack_reaches_spawned_threads,
    a_plain_main_refuses_a_grid,
    numbers_are_as_on_the_host,
];

fn threads(device: &Device, case: &str) -> Command {
    device.command(HOSTED, "", &format!("threads {case}"))
}

fn two_thousand_threads_are_alive_at_once(device: &Device) {
    // Most AMD GPUs have room for fewer.
    let (case, sum) = if device.is_amd() { ("many 90", "4006\n") } else { ("many", "1999001\n") };
    threads(device, case).run().stdout(sum).succeeds();
}

fn past_the_limit_spawn_fails(device: &Device) {
    // Both simulated devices get a low limit, which is 99 on the PTX executor.
    let mut command = device.command(HOSTED, "--cpu-workers 37", "threads limit");
    let run = command.env("MOCK_CUDA_WORKERS", "1").run();
    let most: usize =
        run.succeeds().out().trim().strip_prefix("WouldBlock after ").unwrap().parse().unwrap();
    run.check(if device.is_gpu() { most > 37 } else { most == 37 }, "the device's limit");
}

fn threads_share_locks_channels_and_stacks(device: &Device) {
    let lines = format!("{:->300}\n", "a line that no other may tear").repeat(16);
    threads(device, "sharing")
        .run()
        .stdout(&(lines + "Ok(800) Ok((800, 800)) 19600 1240\n"))
        .succeeds();
}

fn threads_sleep_park_and_time_out(device: &Device) {
    threads(device, "waiting").run().stdout("Some(\"waiter\")\n").succeeds();
}

fn thread_locals_are_fresh_and_dropped(device: &Device) {
    let expected: String =
        (0..12).chain([100]).map(|index| format!("dropped [{index}]\n")).collect();
    threads(device, "locals").run().stdout(&expected).succeeds();
}

fn a_blocked_thread_holds_up_no_other(device: &Device) {
    let mut child =
        threads(device, "blocked").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut out, mut text) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    // Stdin gets nothing until the socket's thread has finished.
    out.read_line(&mut text).unwrap();
    child.stdin.take().unwrap().write_all(b"at last").unwrap();
    out.read_to_string(&mut text).unwrap();
    assert_eq!(text, "8388608\nat last\n");
    assert!(child.wait().unwrap().success());
}

fn the_program_ends_when_main_returns(device: &Device) {
    let (never_written, _open) = std::io::pipe().unwrap();
    threads(device, "left_behind")
        .stdin(never_written)
        .run()
        .stdout("main returns")
        .stderr("")
        .succeeds();
}

fn any_thread_can_end_the_program(device: &Device) {
    threads(device, "exit").run().stdout("before").status(4);
    threads(device, "panic")
        .run()
        .stdout("before")
        .stderr_has("thread 'doomed'")
        .stderr_has("in a thread")
        .status(101);
    threads(device, "overflow").run().stderr_has("stack overflow").status(134);
}

/// Only the threads that are spawned pay for it, not all that could be.
fn a_larger_stack_reaches_spawned_threads(device: &Device) {
    let run = device.command(HOSTED, "--stack-size 64M", "threads overflow").run();
    run.stdout("before").status(5);
}

fn a_plain_main_refuses_a_grid(device: &Device) {
    device
        .command(HOSTED, "--threads 2", "threads many")
        .run()
        .stdout("")
        .stderr_has("gpu_rt::entry")
        .status(125);
}

fn numbers_are_as_on_the_host(device: &Device) {
    let run = device.command(HOSTED, "", "numbers").run();
    for (line, expected) in run.succeeds().out().lines().zip(include_str!("numbers.txt").lines()) {
        assert_eq!(line, expected);
    }
    run.stdout(include_str!("numbers.txt"));
}
