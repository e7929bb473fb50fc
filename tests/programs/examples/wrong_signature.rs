//! Declares a function in a way that cannot work.

#![no_std]
#![no_main]

unsafe extern "C" {
    #[link_name = "__gpu_rt_arch_thread_id"]
    safe fn thread_id(axis: f64) -> i32;
}

#[gpu_rt::entry]
fn main() -> i32 {
    thread_id(0.5)
}
