//! Exports a kernel under a name that is taken.

#![no_std]
#![no_main]

#[gpu_rt::kernel]
fn _start() {}

#[gpu_rt::entry]
fn main() {}
