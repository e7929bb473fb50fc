#![no_std]
#![no_main]

fn size_of_input() -> usize {
    gpu_rt::fs::read("input").map_or(0, |bytes| bytes.len())
}

#[gpu_rt::entry]
fn main() -> usize {
    size_of_input()
}
