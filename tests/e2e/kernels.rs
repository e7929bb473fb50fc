//! Closures on grids of their own, with barriers, warps and shared variables.

use gpu_rt_testing::{REGIONS, Run};

use crate::{Device, cases, par::self_checking};

self_checking!("kernels": shapes warps shared shared_slices raw_shared lock);

cases![
    shapes,
    warps,
    shared,
    shared_slices,
    raw_shared,
    lock,
    a_grid_that_cannot_launch_names_the_limit,
    a_lock_beside_a_barrier_is_refused_where_it_would_hang,
    a_shared_index_is_checked,
    kernels_without_the_runtime_are_right,
    a_grids_main_has_shared_variables_and_warps,
    only_a_lone_main_can_launch,
    a_freestanding_panic_names_the_thread,
];

fn a_grid_that_cannot_launch_names_the_limit(device: &Device) {
    let run = device.command(REGIONS, "", "kernels limits").run();
    run.stdout(include_str!("limits.txt"))
        .stderr_has("49192 bytes of shared memory, and the limit is 49152")
        .succeeds();
}

fn a_lock_beside_a_barrier_is_refused_where_it_would_hang(device: &Device) {
    let run = device.command(REGIONS, "", "kernels lock_and_barrier").run();
    let expected = if device.is_lockstep() { "lanes run in lockstep)\n" } else { "Ok(70)\n" };
    run.succeeds().check(
        run.out().starts_with("printing is no lock\n") && run.out().ends_with(expected),
        expected,
    );
}

fn a_shared_index_is_checked(device: &Device) {
    let run = device.command(REGIONS, "", "kernels shared_bounds").run();
    run.stderr_has("src/bin/kernels.rs")
        .stderr_has("the len is 64 but the index is 64")
        .status(101);
}

fn kernels_without_the_runtime_are_right(device: &Device) {
    device.command(REGIONS, "", "lean").run().stdout("249500 1016\n").succeeds();
}

fn a_grids_main_has_shared_variables_and_warps(device: &Device) {
    device
        .program("--threads 10,15", "freestanding_regions block_sum")
        .run()
        .stdout("11175\n")
        .succeeds();
}

fn only_a_lone_main_can_launch(device: &Device) {
    device.program("", "freestanding_regions launch").run().stdout("Ok(())\n").succeeds();
    let refusal = "Err(the grid cannot be launched: its caller is a thread of another grid)\n";
    device
        .program("--blocks 2", "freestanding_regions launch")
        .run()
        .stdout(&refusal.repeat(2))
        .succeeds();
}

fn a_freestanding_panic_names_the_thread(device: &Device) {
    let run = device.program("", "freestanding_regions panic").run();
    run.stderr_has("thread (5, 0, 0) of block (2, 0, 0) panicked")
        .stderr_has("divide by zero")
        .status(101);
}
