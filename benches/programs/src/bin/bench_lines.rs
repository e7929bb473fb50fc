//! `bench_lines ROUNDS`: each thread prints 32-byte lines that need no formatting.

#![no_std]
#![no_main]

use gpu_rt::print;
use gpu_rt_bench_programs::argument;

#[gpu_rt::entry]
fn main() {
    for _ in 0..argument() {
        print!("0123456789abcdefghijklmnopqrstu\n");
    }
}
