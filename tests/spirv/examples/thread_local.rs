#![no_std]
#![no_main]
#![feature(thread_local)]

use core::{cell::Cell, hint::black_box};

#[thread_local]
static COUNT: Cell<u8> = Cell::new(0);

fn count() -> u8 {
    black_box(&COUNT).replace(1)
}

#[gpu_rt::entry]
fn main() -> u8 {
    count()
}
