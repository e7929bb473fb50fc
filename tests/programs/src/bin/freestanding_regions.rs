//! Regions and shared variables without `std`, from a `main` of any grid.

#![no_std]
#![no_main]

use core::hint::black_box;

use gpu_rt::{
    grid::{self, Launch, warp},
    par, println,
    vec::Vec,
};
use gpu_rt_test_programs::cases;

cases![squares, lines, launch, block_sum, panic];

fn squares() {
    let squares: Vec<_> = par::iter(0..1000_u64).map(|number| number * number).collect();
    println!("{}", par::iter(&squares).sum::<u64>());
}

fn lines() {
    par::iter(0..3000).for_each(|index| println!("{}", gpu_rt::format!("{index}")));
}

fn launch() {
    println!("{:?}", Launch::new(2, 2).run(|| ()));
}

/// The grid's own blocks have shared variables and warps too.
fn block_sum() {
    #[gpu_rt::shared]
    static SUMS: [usize; 32];

    let (sum, own) =
        (warp::reduce(grid::thread_index(), |a, b| a + b), grid::thread_index_in_block());
    SUMS.set(own / grid::lane_count(), sum);
    grid::sync_block();
    if own == 0 {
        let warps = grid::threads_per_block().div_ceil(grid::lane_count());
        println!("{}", (0..warps).map(|warp| SUMS.get(warp)).sum::<usize>());
    }
}

fn panic() {
    let divide = || _ = black_box(7 / (grid::thread_index() ^ 205));
    Launch::new(3, 100).run(divide).unwrap();
}
