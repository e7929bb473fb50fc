//! The program that the benchmark of the host library embeds.

use gpu_rt::host::{self, HostCall};

#[gpu_rt::global]
static VALUE: u64 = 0;

#[gpu_rt::kernel]
fn nothing() {}

#[gpu_rt::kernel]
fn calls(count: u32) {
    let next = |number| host::call(HostCall::<u32, u32>::new("next"), &number).unwrap();
    assert_eq!((0..count).fold(0, |number, _| next(number)), count);
}

fn main() {}
