//! `bench_read BYTES FILE`: reads a file of that length into the heap.

#![no_std]
#![no_main]

use gpu_rt::{env, fs};
use gpu_rt_bench_programs::argument;

#[gpu_rt::entry]
fn main() {
    let path = env::args_os().nth(2).expect("the second argument is a file");
    assert_eq!(fs::read(path).expect("cannot read the file").len(), argument());
}
