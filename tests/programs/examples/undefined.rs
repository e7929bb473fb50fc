//! Calls a function that nothing defines.

#![no_std]
#![no_main]

unsafe extern "C" {
    safe fn getpid() -> i32;
}

fn who_am_i() -> i32 {
    getpid() + 1
}

#[gpu_rt::entry]
fn main() -> i32 {
    // For AMD, rustc would inline it in spite of `#[inline(never)]`.
    core::hint::black_box(who_am_i as fn() -> i32)()
}
