//! The start-up contract: what runs, in which order, and what status comes of it.

use std::{collections::BTreeSet, ffi::OsStr, os::unix::ffi::OsStrExt, time::UNIX_EPOCH};

use gpu_rt_testing::{EXAMPLES, Run};

use crate::{Device, cases};

cases![
    every_thread_runs_main,
    handlers_run_once_in_order,
    statuses_are_ored,
    an_error_from_main_is_printed,
    exit_in_a_constructor_skips_main,
    the_first_exit_wins,
    exit_stops_threads_that_compute,
    a_panic_or_abort_runs_no_handlers,
    arguments_arrive_as_they_are,
    the_environment_arrives_as_it_is,
    the_clocks_agree,
    indices_cover_a_three_dimensional_grid,
];

const EXIT: &str = "newer handler\nolder handler\ndtor\ndtor 1000\ndtor 200\n";

fn constructors(case: &str) -> String {
    format!("ctor 200 on 1 thread\nctor 300 with 2 arguments, {case:?}\nctor 1000\nctor\n")
}

fn ends_in_order(device: &Device, flags: &str, case: &str, status: i32) {
    device
        .program(flags, &format!("order {case}"))
        .run()
        .stdout(&(constructors(case) + EXIT))
        .stderr("")
        .status(status);
}

fn every_thread_runs_main(device: &Device) {
    let run = device.command(EXAMPLES, "--blocks 20 --threads 70", "hello").run();
    let mut lines: Vec<_> = run.succeeds().out().lines().map(str::to_owned).collect();
    let mut expected: Vec<_> =
        (0..1400).map(|thread| format!("Hello from thread {thread} of 1400")).collect();
    lines.sort();
    expected.sort();
    assert_eq!(lines, expected);
}

fn handlers_run_once_in_order(device: &Device) {
    ends_in_order(device, "--blocks 12 --threads 1024", "return", 0);
}

fn statuses_are_ored(device: &Device) {
    ends_in_order(device, "--blocks 2 --threads 100", "or", 3);
    ends_in_order(device, "--blocks 30 --threads 100", "or", 7);
}

fn an_error_from_main_is_printed(device: &Device) {
    device
        .program("", "order error")
        .run()
        .stdout(&(constructors("error") + EXIT))
        .stderr("Error: \"no luck\"\n")
        .status(1);
}

fn exit_in_a_constructor_skips_main(device: &Device) {
    let expected = constructors("exit_in_ctor").replace("ctor\n", "") + EXIT;
    device.program("--threads 8", "order exit_in_ctor").run().stdout(&expected).status(9);
}

fn the_first_exit_wins(device: &Device) {
    ends_in_order(device, "", "exit_in_handler", 5);
    ends_in_order(device, "--blocks 2000 --threads 256", "exit_from_all", 7);
}

fn exit_stops_threads_that_compute(device: &Device) {
    ends_in_order(device, "--blocks 5000 --threads 65", "exit_while_computing", 3);
}

fn a_panic_or_abort_runs_no_handlers(device: &Device) {
    device.program("", "order panic").run().stdout(&constructors("panic")).status(101);
    let abort = device.program("--threads 100", "order abort").run();
    abort.stdout(&constructors("abort")).stderr("error: the program aborted\n").status(134);
}

fn arguments_arrive_as_they_are(device: &Device) {
    let arguments =
        [&b""[..], b"two words", "größe".as_bytes(), b"\xff", b"--blocks", b"--", b"-h"]
            .map(OsStr::from_bytes);
    device
        .program("", "surroundings arguments")
        .args(arguments)
        .run()
        .stdout(&format!("{arguments:?}\n"))
        .succeeds();
}

fn the_environment_arrives_as_it_is(device: &Device) {
    let mut command = device.program("", "surroundings environment");
    command
        .env("PLAIN", "a=b ü")
        .env("EMPTY", "")
        .env("BYTES", OsStr::from_bytes(b"\xfe"))
        .env_remove("ABSENT");
    command
        .run()
        .stdout("Ok(\"a=b ü\")\nOk(\"\")\nErr(NotUnicode(\"\\xFE\"))\nErr(NotPresent)\n1\n")
        .succeeds();
}

fn the_clocks_agree(device: &Device) {
    let mut command = device.program("", "surroundings clocks");
    let now = || UNIX_EPOCH.elapsed().unwrap().as_secs();
    let (before, run, after) = (now(), command.run(), now());
    let numbers: Vec<u64> =
        run.succeeds().out().split_whitespace().map(|number| number.parse().unwrap()).collect();
    run.check((before..=after).contains(&numbers[0]), "the host's time");
    run.check(numbers[1] >= 45, "a steady clock that is not fast");
}

fn indices_cover_a_three_dimensional_grid(device: &Device) {
    let run = device
        .program(
            "--blocks 2,3 --blocks-z 2 --threads-x 7 --threads-y 5 --threads-z 3",
            "surroundings indices",
        )
        .run();
    let line = |index: usize| {
        let (block, thread) = (index / 105, index % 105);
        let (block, thread) =
            ((block % 2, block / 2 % 3, block / 6), (thread % 7, thread / 7 % 5, thread / 35));
        format!("{index} {block:?} {thread:?} (2, 3, 2) (7, 5, 3)")
    };
    let lines: BTreeSet<_> = run.succeeds().out().lines().map(str::to_owned).collect();
    assert_eq!(lines, (0..12 * 105).map(line).collect());
}
