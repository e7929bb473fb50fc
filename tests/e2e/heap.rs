//! The heap. Where a case allocates more in all than `--heap-size`, it can pass only by reuse.

use gpu_rt_testing::Run;

use crate::{Device, cases};

cases![
    random_requests_get_blocks_of_their_own_and_all_memory_comes_back,
    blocks_do_not_overlap_and_any_thread_can_free_them,
    every_thread_of_a_large_grid_keeps_a_block,
    every_layout_is_honoured,
    freed_memory_is_used_again,
    a_full_heap_refuses_without_hanging,
    a_failed_allocation_aborts,
];

fn random_requests_get_blocks_of_their_own_and_all_memory_comes_back(device: &Device) {
    for seed in 1..=3 {
        for (flags, case) in [
            ("--heap-size 64M", "4000 21 64"),
            // Threads that have ended still have their caches, so not all comes back.
            ("--blocks 3 --threads 40 --heap-size 128M", "60 18"),
            ("--blocks 5 --threads 1000 --heap-size 256M", "2 12 256"),
        ] {
            device
                .program(flags, &format!("heap random {seed} {case}"))
                .run()
                .stderr("")
                .succeeds();
        }
    }
}

fn blocks_do_not_overlap_and_any_thread_can_free_them(device: &Device) {
    // One shard with caches, and several without.
    device.program("--blocks 4 --threads 50 --heap-size 32M", "heap churn 100").run().succeeds();
    let blocks = if device.is_hardware() { 2048 } else { 20 };
    device
        .program(&format!("--blocks {blocks} --threads 1000 --heap-size 4G"), "heap churn 2")
        .run()
        .succeeds();
}

fn every_thread_of_a_large_grid_keeps_a_block(device: &Device) {
    let blocks = if device.is_gpu() { 2048 } else { 512 };
    let threads: u64 = blocks * 256;
    let run = device.program(&format!("--blocks {blocks} --threads 256"), "heap kept").run();
    run.stdout(&format!("{threads} {}\n", threads * (threads - 1) / 2)).succeeds();
}

fn every_layout_is_honoured(device: &Device) {
    device.program("--heap-size 64M", "heap layouts").run().succeeds();
}

fn freed_memory_is_used_again(device: &Device) {
    for case in ["changing_class", "sparse_survivors", "growing_vector"] {
        device.program("--heap-size 32M", &format!("heap {case}")).run().succeeds();
    }
}

fn a_full_heap_refuses_without_hanging(device: &Device) {
    device
        .program("--blocks 4 --threads 64 --heap-size 16M", "heap full")
        .run()
        .stdout("refused\n")
        .succeeds();
}

fn a_failed_allocation_aborts(device: &Device) {
    let run = device.program("--heap-size 16M", "heap exhausted").run();
    run.stdout("before\n")
        .stderr_has("memory allocation of 1073741824 bytes failed")
        .stderr_has("--heap-size")
        .status(134);
}
