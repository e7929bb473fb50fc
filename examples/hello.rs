//! Each thread of the grid says where it is.
//!
//! ```console
//! $ cargo gpu-rt run --release --example hello --blocks 2 --threads 4
//! ```

#![no_std]
#![no_main]

use gpu_rt::{grid, println};

#[gpu_rt::entry]
fn main() {
    println!("Hello from thread {} of {}", grid::thread_index(), grid::thread_count());
}
