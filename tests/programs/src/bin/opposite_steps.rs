//! The step of `slice::sort`'s merge that a strength reduction in the GPUs' back ends gets wrong.

#![no_std]
#![no_main]

use core::hint::black_box;

type Pair = (u64, u64);

#[inline(never)]
fn step_back_one_of(start: *const Pair, left: u64, right: u64) -> [*const Pair; 2] {
    let is_less = right < left;
    [start.wrapping_sub(usize::from(!is_less)), start.wrapping_sub(usize::from(is_less))]
}

#[gpu_rt::entry]
fn main() {
    let pairs: [Pair; 2] = [(0, 0); 2];
    let (first, second) = (&raw const pairs[0], &raw const pairs[1]);
    assert_eq!(
        black_box(step_back_one_of as fn(_, _, _) -> _)(second, 1_u64, 2_u64),
        [first, second]
    );
}
