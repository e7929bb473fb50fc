//! Mistakes that a CPU would forgive and a GPU would not. For the CPU device only.

#![no_std]
#![no_main]
#![allow(internal_features)]
#![feature(link_llvm_intrinsics)]

use core::{
    ptr,
    sync::atomic::{
        AtomicBool, AtomicPtr, AtomicU64, AtomicUsize,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use gpu_rt::{grid, println};
use gpu_rt_test_programs::cases;

cases![two_barriers, foreign_stack, private_atomic, spin_lock, grid_barrier, arrivals];

fn two_barriers() {
    #[inline(never)]
    fn wait() {
        grid::sync_block();
    }
    if grid::thread_index().is_multiple_of(2) {
        wait();
        println!("even");
    } else {
        println!("odd");
        wait();
    }
}

/// An address on the hardware stack, which the link step cannot move.
fn private_address() -> *mut u64 {
    unsafe extern "llvm-intrinsic" {
        #[link_name = "llvm.stacksave.p0"]
        safe fn stack_pointer() -> *mut u64;
    }
    stack_pointer()
}

fn foreign_stack() {
    static ADDRESS: AtomicPtr<u64> = AtomicPtr::new(ptr::null_mut());
    if grid::thread_index() == 0 {
        ADDRESS.store(private_address(), Relaxed);
    }
    // SAFETY: none; the test is of the report.
    unsafe {
        grid::sync_block();
        ADDRESS.load(Relaxed).read_volatile();
    }
}

fn private_atomic() {
    // SAFETY: none; the test is of the report.
    unsafe { AtomicU64::from_ptr(private_address()) }.fetch_add(2, Relaxed);
}

/// Lanes of one warp wait for each other.
fn spin_lock() {
    static LOCKED: AtomicBool = AtomicBool::new(false);
    while LOCKED.swap(true, Acquire) {
        core::hint::spin_loop()
    }
    LOCKED.store(false, Release);
}

/// Blocks wait for each other.
fn grid_barrier() {
    static ARRIVED: AtomicUsize = AtomicUsize::new(0);
    ARRIVED.fetch_add(1, Relaxed);
    while ARRIVED.load(Relaxed) < grid::thread_count() {
        core::hint::spin_loop()
    }
}

/// Shows the order in which threads run.
fn arrivals() {
    println!("{} of {}", grid::thread_index(), grid::lane_count());
}
