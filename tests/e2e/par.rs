//! `gpu_rt::par`. The programs check their own results against the iterators of `std`.

use std::process::Command;

use gpu_rt_testing::{REGIONS, Run};
use tempfile::tempdir;

use crate::{Device, cases};

/// Defines cases that only need a program's case of the same name to succeed.
macro_rules! self_checking {
    ($program:literal: $($case:ident)*) => {$(
        fn $case(device: &crate::Device) {
            let line = concat!($program, " ", stringify!($case));
            device.command(gpu_rt_testing::REGIONS, "", line).run().stderr("").succeeds();
        }
    )*};
}
pub(crate) use self_checking;

self_checking!("par": sources reductions searches math filters scans integer_sorts other_sorts owned_items captures nesting threads past_four_billion);
self_checking!("effects": locks);

cases![
    sources,
    reductions,
    searches,
    math,
    filters,
    scans,
    integer_sorts,
    other_sorts,
    owned_items,
    captures,
    nesting,
    threads,
    locks,
    floats_give_the_same_bits_each_time,
    a_small_heap_collects_in_batches,
    a_broken_order_loses_no_item,
    lines_come_whole_and_in_their_place,
    thread_locals_are_dropped,
    closures_use_files,
    a_panic_names_its_place_and_operands,
    a_panic_ends_threads_that_wait_for_it,
    many_panics_print_one_message,
    a_panic_is_the_callers,
    a_closure_can_exit,
    without_std,
];

fn effect(device: &Device, case: &str) -> Command {
    device.command(REGIONS, "", &format!("effects {case}"))
}

fn floats_give_the_same_bits_each_time(device: &Device) {
    let bits = |seed| {
        device
            .command(REGIONS, "", "par floats")
            .env("GPU_RT_CPU_SEED", seed)
            .run()
            .succeeds()
            .out()
    };
    assert_eq!(bits("1"), bits("2"));
}

/// These take a simulator seconds, and how its lanes take turns has no bearing on them.
pub const LONG_CASES: &[crate::Case] = &[("par::past_four_billion", past_four_billion)];

fn a_small_heap_collects_in_batches(device: &Device) {
    device.command(REGIONS, "--heap-size 6M", "par few_of_many").run().stderr("").succeeds();
}

fn a_broken_order_loses_no_item(device: &Device) {
    let run = device.command(REGIONS, "", "par broken_order").run();
    run.check(
        run.output.status.success() || run.err().contains("total order"),
        "all items or a panic",
    );
}

fn lines_come_whole_and_in_their_place(device: &Device) {
    let out = effect(device, "print").run().succeeds().out();
    let middle = out.strip_prefix("before region\n").and_then(|rest| rest.strip_suffix("after\n"));
    let mut lines: Vec<_> = middle.expect("the caller's lines are out of place").lines().collect();
    lines.sort();
    assert!(
        lines
            .into_iter()
            .eq((0..2000).map(|index| format!("line {index:4} {}", "x".repeat(index % 300))))
    );
}

fn thread_locals_are_dropped(device: &Device) {
    effect(device, "thread_locals").run().stdout("1\n").succeeds();
}

fn closures_use_files(device: &Device) {
    effect(device, "files").current_dir(tempdir().unwrap().path()).run().stderr("").succeeds();
}

fn a_panic_names_its_place_and_operands(device: &Device) {
    for (case, message) in [
        ("bounds", "index out of bounds: the len is 700 but the index is 4321"),
        ("formatted", "777 is past the limit of 0x308"),
        ("comparison", "  left: (0, 'x')\n right: (999, 'x')"),
        ("unwrap", "on an `Err` value: TryFromIntError(PosOverflow)"),
        ("in_reduction", "attempt to divide by zero"),
        ("in_scan", "the len is 3 but the index is 1500"),
    ] {
        effect(device, case)
            .run()
            .stderr_has("panicked at src/bin/effects.rs:")
            .stderr_has(message)
            .status(101);
    }
}

fn a_panic_ends_threads_that_wait_for_it(device: &Device) {
    effect(device, "waited_for").run().stderr_has("the others wait for this one").status(101);
    effect(device, "under_lock").run().stderr_has("the len is 0 but the index is").status(101);
}

fn many_panics_print_one_message(device: &Device) {
    let run = effect(device, "deep_panic").run();
    run.status(101).check(run.err().matches("at the bottom").count() == 1, "one message");
}

fn a_panic_is_the_callers(device: &Device) {
    effect(device, "on_a_thread").run().stderr_has("thread 'caller'").status(101);
    effect(device, "hook")
        .run()
        .stdout("777 is past the limit of 0x308 45\n")
        .stderr("")
        .status(101);
}

fn a_closure_can_exit(device: &Device) {
    effect(device, "exit").run().stdout("before").stderr("").status(7);
}

fn without_std(device: &Device) {
    device.program("", "freestanding_regions squares").run().stdout("332833500\n").succeeds();
    // Each thread of a larger grid works alone.
    device
        .program("--blocks 2 --threads 3", "freestanding_regions squares")
        .run()
        .stdout(&"332833500\n".repeat(6))
        .succeeds();
    let out = device.program("", "freestanding_regions lines").run().succeeds().out();
    let mut numbers: Vec<usize> = out.lines().map(|line| line.parse().unwrap()).collect();
    numbers.sort();
    assert!(numbers.into_iter().eq(0..3000));
}
