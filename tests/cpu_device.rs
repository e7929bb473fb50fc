//! The CPU device hides none of the mistakes that only a GPU would punish.

use gpu_rt_testing::{CHECKED, Finished, Run, Suite, gpu_rt};

const HAZARDS: Suite = Suite {
    name: "hazards",
    cargo_args: &[
        "--release",
        "--manifest-path",
        "tests/programs/Cargo.toml",
        "--example",
        "hazards",
    ],
};

fn run(flags: &str, case: &str) -> Finished {
    let mut command = gpu_rt();
    command
        .env("GPU_RT_TIMEOUT", "120")
        .args(["run", "--device", "cpu"])
        .args(flags.split_whitespace());
    command.arg(HAZARDS.image("hazards", CHECKED)).arg(case).run()
}

#[test]
fn different_barriers_fault() {
    for schedule in ["converged", "random", "lockstep"] {
        let flags = format!("--threads 64 --cpu-schedule {schedule}");
        run(&flags, "two_barriers").stderr_has("lanes meet at different barriers").status(139);
    }
}

#[test]
fn reading_another_threads_stack_faults() {
    run("", "foreign_stack").succeeds();
    run("--threads 2", "foreign_stack")
        .stderr_has("another thread's private stack")
        .stderr_has("thread (1, 0, 0)")
        .status(139);
}

#[test]
fn an_atomic_on_private_memory_faults() {
    run("", "private_atomic").stderr_has("atomic operation on private memory").status(139);
}

#[test]
fn a_lock_among_lanes_hangs_only_in_lockstep() {
    run("--threads 64", "spin_lock").succeeds();
    run("--threads 64 --cpu-schedule random", "spin_lock").succeeds();
    run("--blocks 4 --cpu-schedule lockstep", "spin_lock").succeeds();
    run("--threads 2 --cpu-schedule lockstep --timeout 1", "spin_lock").status(124);
}

#[test]
fn waiting_for_a_block_that_is_not_resident_hangs() {
    run("--blocks 6 --threads 8 --cpu-resident-blocks 6", "grid_barrier").succeeds();
    run("--blocks 7 --threads 8 --cpu-resident-blocks 6 --timeout 1", "grid_barrier").status(124);
}

#[test]
fn the_seed_decides_the_order() {
    let order = |seed| {
        let flags = format!(
            "--blocks 3 --threads 64 --cpu-resident-blocks 1 --cpu-schedule random --cpu-seed {seed}"
        );
        run(&flags, "arrivals").succeeds().out()
    };
    assert_eq!(order(1), order(1));
    assert_ne!(order(1), order(2));
}

#[test]
fn a_warp_has_32_or_64_lanes() {
    run("", "arrivals").stdout("0 of 32\n");
    run("--cpu-lanes 64", "arrivals").stdout("0 of 64\n");
}
