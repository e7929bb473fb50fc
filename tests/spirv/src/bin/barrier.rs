//! Each thread reads what its neighbour has written to shared memory before a barrier.

#![no_std]
#![no_main]

use gpu_rt::grid;

#[gpu_rt::shared]
static SLOTS: [usize; 64];

#[gpu_rt::entry]
fn main() -> usize {
    let (place, index) = (grid::thread_index_in_block() % 64, grid::thread_index());
    SLOTS.set(place, index + 1);
    grid::sync_block();
    if SLOTS.get(place ^ 1) == (index ^ 1) + 1 { 2 } else { 1 }
}
