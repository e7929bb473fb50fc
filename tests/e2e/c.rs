//! C and C++ programs: on one thread against their native runs, and on grids.

use std::{
    collections::BTreeSet, path::PathBuf, process::Command, sync::LazyLock, time::UNIX_EPOCH,
};

use gpu_rt_testing::{C_PROGRAMS, Finished, MIXED, Run, command};
use tempfile::tempdir;

use crate::{Device, cases, plain::status};

cases![
    the_example_greets,
    programs_start_and_end_as_natively,
    the_library_behaves_as_the_hosts,
    the_language_behaves_as_natively,
    a_crate_with_c_behaves_as_natively,
    what_runs_out_is_reported,
    the_grid_gives_each_thread_its_place,
    each_message_comes_out_whole,
    lanes_make_different_host_calls,
    threads_share_a_stream,
    a_local_static_is_made_once,
    half_a_million_threads_allocate,
    a_local_can_be_shared_across_a_barrier
];

/// Checks that stdout and the status are those of a native run, and returns the device's.
#[track_caller]
pub fn compare(device: &Device, line: &str, run: impl Fn(&mut Command) -> Finished) -> Finished {
    static NATIVES: LazyLock<PathBuf> = LazyLock::new(|| C_PROGRAMS.natives());
    let mut words = line.split_whitespace();
    let mut native = command(NATIVES.join(words.next().unwrap()));
    native.args(words);
    let [native, ours] = [native, device.command(C_PROGRAMS, "", line)].map(|mut program| {
        let folder = tempdir().unwrap();
        run(program.current_dir(&folder))
    });
    for (expected, found) in native.out().lines().zip(ours.out().lines()) {
        assert_eq!(found, expected, "`{line}` on the device (left) differs from a native run");
    }
    ours.check(ours.output.stdout == native.output.stdout, &native.out()).status(status(&native));
    ours
}

fn on_grid(device: &Device, flags: &str, part: &str) -> Command {
    device.command(C_PROGRAMS, flags, &format!("c_grid {part}"))
}

fn the_example_greets(device: &Device) {
    let run = device.command(C_PROGRAMS, "", "hello_c GPU").run();
    run.stdout("Hello, GPU, from thread 0\n1 threads\n").succeeds();
}

fn programs_start_and_end_as_natively(device: &Device) {
    let end = |how: &str| {
        compare(device, &format!("c_startup {how}"), |program| {
            program.args(["", "two words", "grüße"]).env("C_TEXT", "a=b").env("C_EMPTY", "").run()
        })
    };
    let returned = end("return");
    returned.check(returned.out().ends_with("destructor_101\n"), "the last destructor").status(7);
    end("exit").status(44);
    end("_Exit").status(45);
    end("abort").status(134);
    let message = ": main: Assertion `strcmp(how, \"assert\") != 0' failed.\n";
    end("assert").stderr_has("c_startup.c:").stderr_has(message).status(134);
}

fn the_library_behaves_as_the_hosts(device: &Device) {
    let started = UNIX_EPOCH.elapsed().unwrap().as_secs().to_string();
    for part in ["formats", "numbers", "scans", "strings", "mathematics", "memory", "clocks"] {
        compare(device, &format!("c_library {part}"), |program| {
            program.env("STARTED", &started).run()
        })
        .succeeds();
    }
    compare(device, "c_library files", |program| {
        program.run_with_input(b"3 ants\n4 bees\nthe rest")
    })
    .stderr("label: Is a directory\n")
    .succeeds();
}

fn the_language_behaves_as_natively(device: &Device) {
    compare(device, "c_language", Run::run).succeeds();
}

fn a_crate_with_c_behaves_as_natively(device: &Device) {
    static NATIVE: LazyLock<Finished> =
        LazyLock::new(|| command(MIXED.natives().join("mixed")).run());
    NATIVE.stdout("the counter is made\nthe counter ends at 9\n").stderr_has("is at").succeeds();
    // The second line is of a structure by value, which the program leaves out on AMD.
    let lines = if device.is_amd() { 1 } else { 2 };
    let errors: String = NATIVE.err().split_inclusive('\n').take(lines).collect();
    device.command(MIXED, "", "mixed").run().stdout(&NATIVE.out()).stderr(&errors).succeeds();
}

fn what_runs_out_is_reported(device: &Device) {
    let run = |line| device.command(C_PROGRAMS, "", line).run();
    run("c_language recurse").stderr_has("stack overflow").status(134);
    run("c_language new").stderr_has("`new` found no memory").status(134);
    let message = format!("1{:>1000}\ntotal 0\n", "end");
    on_grid(device, "--heap-size 16M", "exhaust").run().stdout(&message).succeeds();
}

fn the_grid_gives_each_thread_its_place(device: &Device) {
    on_grid(device, "--blocks 3,2 --threads 10,7", "place or")
        .run()
        .stdout("total 420\n")
        .status(14);
}

fn each_message_comes_out_whole(device: &Device) {
    let run = on_grid(device, "--blocks 6 --threads 200", "print").run();
    let line = |thread: usize| {
        let letter = char::from(b'a' + (thread % 26) as u8);
        format!("{thread} {}", letter.to_string().repeat(thread * 37 % 600))
    };
    let expected: BTreeSet<_> = (0..1200).map(line).chain(["total 0".into()]).collect();
    let lines: Vec<_> = run.succeeds().out().lines().map(String::from).collect();
    run.check(
        lines.len() == expected.len() && BTreeSet::from_iter(lines) == expected,
        "whole lines",
    );
}

fn lanes_make_different_host_calls(device: &Device) {
    let folder = tempdir().unwrap();
    let run = on_grid(device, "--blocks 3 --threads 100", "call").current_dir(&folder).run();
    run.stdout(&format!("total {}\n", (0..300).sum::<usize>())).succeeds();
}

fn threads_share_a_stream(device: &Device) {
    let input: String = (0..4000).map(|number| format!("{number}\n")).collect();
    let run = on_grid(device, "--blocks 2 --threads 96", "read").run_with_input(input.as_bytes());
    run.stdout(&format!("total {}\n", (0..4000).sum::<usize>())).succeeds();
}

fn a_local_static_is_made_once(device: &Device) {
    let run = on_grid(device, "--blocks 12 --threads 150", "statics").run();
    let out = run.succeeds().out();
    let mut lines: Vec<_> = out.lines().collect();
    lines[..3].sort_unstable();
    assert_eq!(lines, ["made 1", "made 2", "made 3", "gone 3", "gone 2", "gone 1", "total 6000"]);
}

/// The heap is too small unless blocks are used again.
fn half_a_million_threads_allocate(device: &Device) {
    let heap = if device.is_gpu() { "" } else { "--heap-size 128M" };
    let run = on_grid(device, &format!("--blocks 2048 --threads 256 {heap}"), "allocate").run();
    run.stdout("total 524288\n").succeeds();
}

fn a_local_can_be_shared_across_a_barrier(device: &Device) {
    on_grid(device, "--threads 200", "share").run().stdout("total 10100\n").succeeds();
}
