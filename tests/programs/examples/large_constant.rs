//! Has more constants than NVIDIA's constant memory holds.

#![no_std]
#![no_main]

#[gpu_rt::constant]
static TABLE: [u32; 16_385] = [0; 16_385];

#[gpu_rt::entry]
fn main() {}
