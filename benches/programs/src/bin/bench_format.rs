//! Each thread prints two padded integers, in a line of 32 bytes.

#![no_std]
#![no_main]

use gpu_rt::{grid, println};

#[gpu_rt::entry]
fn main() {
    println!("thread {:10} block {:7}", grid::thread_index(), grid::block_index());
}
