//! Times one thread's operations in a freestanding program.

#![no_std]
#![no_main]

#[path = "../meter.rs"]
mod meter;
#[path = "../operations.rs"]
mod operations;

use gpu_rt as platform;

#[gpu_rt::entry]
fn main() {
    operations::run(&meter::Meter::new());
}
