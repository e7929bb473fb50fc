//! `bench_calls ROUNDS`: each thread makes host calls, and waits for each answer.

#![no_std]
#![no_main]

use gpu_rt::io::{self, Write};
use gpu_rt_bench_programs::argument;

#[gpu_rt::entry]
fn main() {
    for _ in 0..argument() {
        io::stdout().flush().expect("cannot flush stdout");
    }
}
