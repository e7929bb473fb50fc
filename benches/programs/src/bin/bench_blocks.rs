//! `bench_blocks SIZE`: each thread allocates a block in one launch, and frees it in the next.
//!
//! A size of 0 stands for mixed sizes.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::alloc::dealloc;
use core::{
    ptr,
    sync::atomic::{AtomicPtr, Ordering::Relaxed},
};

use gpu_rt::grid;
use gpu_rt_bench_programs::{allocate, argument, layout, mixed_size};

const MOST_THREADS: usize = 1 << 20;

/// Each thread's block, if it has one.
static BLOCKS: [AtomicPtr<u8>; MOST_THREADS] =
    [const { AtomicPtr::new(ptr::null_mut()) }; MOST_THREADS];

#[gpu_rt::entry]
fn main() {
    let thread = grid::thread_index();
    let size = match argument() {
        0 => mixed_size(thread),
        size => size,
    };
    let block = BLOCKS[thread].load(Relaxed);
    if block.is_null() {
        BLOCKS[thread].store(allocate(size), Relaxed);
    } else {
        BLOCKS[thread].store(ptr::null_mut(), Relaxed);
        // SAFETY: the thread of this index allocated the block, with this size, a launch ago.
        unsafe { dealloc(block, layout(size)) };
    }
}
