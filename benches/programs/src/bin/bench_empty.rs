//! Does nothing, which leaves the cost of a launch.

#![no_std]
#![no_main]

#[gpu_rt::entry]
fn main() {}
