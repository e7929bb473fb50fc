#![no_main]

#[gpu_rt::entry]
fn main() -> &'static str {
    "done"
}
