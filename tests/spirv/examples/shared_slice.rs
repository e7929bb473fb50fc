#![no_std]
#![no_main]

#[gpu_rt::shared]
static SCRATCH: [u32];

fn first() -> u32 {
    SCRATCH.get(0)
}

#[gpu_rt::entry]
fn main() -> u32 {
    first()
}
