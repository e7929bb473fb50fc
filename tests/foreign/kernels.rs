//! A foreign image for the CPU device: the three kernels, and nothing of gpu-rt's.

use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

static THREADS: AtomicI32 = AtomicI32::new(0);

#[unsafe(no_mangle)]
extern "C" fn _begin(argc: i32, _argv: usize, _envp: usize) {
    println!("begin with {argc} arguments");
}

#[unsafe(no_mangle)]
extern "C" fn _start(_argc: i32, _argv: usize, _envp: usize, ret: &AtomicI32) {
    ret.fetch_or(4 << (THREADS.fetch_add(1, Relaxed) % 2), Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn _end(retval: i32) {
    println!("end with {retval} after {} threads", THREADS.load(Relaxed));
}
