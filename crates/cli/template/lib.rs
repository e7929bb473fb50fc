#![no_std]

use gpu_rt::{grid, println};

/// Every thread of the grid runs this.
#[gpu_rt::entry]
fn main() {
    let index = grid::thread_index();
    println!("{index} squared is {}", square(index));
}

fn square(number: usize) -> usize {
    number * number
}

#[test]
fn squares() {
    assert_eq!(square(12), 144);
}
