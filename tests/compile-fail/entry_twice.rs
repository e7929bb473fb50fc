#![no_main]

#[gpu_rt::entry]
fn main() {}

mod other {
    #[gpu_rt::entry]
    fn main() {}
}
