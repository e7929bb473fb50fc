//! `bench_pairs ROUNDS`: each thread allocates blocks of mixed sizes, and frees each at once.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::alloc::dealloc;

use gpu_rt::grid;
use gpu_rt_bench_programs::{allocate, argument, layout, mixed_size};

#[gpu_rt::entry]
fn main() {
    let rounds = argument();
    let first = grid::thread_index() * rounds;
    for size in (first..first + rounds).map(mixed_size) {
        // SAFETY: `allocate` has just given this thread the block, with this layout.
        unsafe { dealloc(allocate(size), layout(size)) };
    }
}
