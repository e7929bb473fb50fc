#![no_main]

#[gpu_rt::shared]
fn not_a_static() {}

#[gpu_rt::shared]
static WITH_A_VALUE: u32 = 1;

#[gpu_rt::shared]
static mut MUTABLE: u32;

#[gpu_rt::shared(dynamic)]
static WITH_AN_ARGUMENT: [u32];
