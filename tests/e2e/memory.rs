//! `memmove` and its kin: on one lane, and by the whole device.

use gpu_rt_testing::{C_PROGRAMS, REGIONS, Run};

use crate::{Device, cases};

cases![
    short_ranges_are_right_at_any_alignment_and_overlap,
    long_ranges_are_right_at_any_distance,
    vectors_are_filled_cloned_and_moved,
    every_thread_can_copy_at_once,
    a_thread_copies_while_a_region_waits_for_it,
    c_moves_and_fills_long_ranges,
];

fn short_ranges_are_right_at_any_alignment_and_overlap(device: &Device) {
    for case in ["short", "comparisons", "shared"] {
        device.program("", &format!("memory {case}")).run().stderr("").succeeds();
    }
}

/// The CPU device launches the kernel from 1 MiB on.
fn long_ranges_are_right_at_any_distance(device: &Device) {
    let size = if device.is_gpu() { 9000 } else { 1 << 20 };
    device.program("", &format!("memory long {size}")).run().stderr("").succeeds();
}

fn vectors_are_filled_cloned_and_moved(device: &Device) {
    device.program("", "memory vectors 4200000").run().stderr("").succeeds();
}

fn every_thread_can_copy_at_once(device: &Device) {
    let (grid, size) = if device.is_gpu() {
        ("--blocks 8 --threads 64", 40_000)
    } else {
        ("--blocks 2 --threads 3", 1 << 20)
    };
    device.program(grid, &format!("memory every_thread {size}")).run().stderr("").succeeds();
}

fn a_thread_copies_while_a_region_waits_for_it(device: &Device) {
    device.command(REGIONS, "", "par copy_beside_region").run().stderr("").succeeds();
}

fn c_moves_and_fills_long_ranges(device: &Device) {
    device.command(C_PROGRAMS, "", "c_grid long_ranges").run().stderr("").succeeds();
}
