//! What the benchmark's programs share.
//!
//! The host runs their constructors once, and then times one launch of `main` after another.

#![no_std]

extern crate alloc;

use alloc::alloc::{Layout, alloc, handle_alloc_error};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gpu_rt::env;

static ARGUMENT: AtomicUsize = AtomicUsize::new(0);

#[gpu_rt::ctor]
fn parse_argument() {
    let number = env::args().nth(1).and_then(|text| text.parse().ok());
    ARGUMENT.store(number.expect("the first argument is a number"), Relaxed);
}

/// The program's first argument, which is parsed before any launch is timed.
#[inline]
pub fn argument() -> usize {
    ARGUMENT.load(Relaxed)
}

/// One of the nine powers of two from 16 B to 4 KiB, by the hash that `cuda_peers.cu` uses too.
#[inline]
pub fn mixed_size(seed: usize) -> usize {
    let product = (seed as u32).wrapping_mul(0x9e37_79b1);
    let hash = (product ^ product >> 15).wrapping_mul(0x85eb_ca6b);
    16 << ((hash >> 16) % 9)
}

/// The layout of a block of at least a word, aligned as `malloc` would.
#[inline]
pub fn layout(size: usize) -> Layout {
    Layout::from_size_align(size.max(size_of::<u32>()), 16).expect("the size fits in memory")
}

/// Allocates a block with [`layout`], and writes one word to it.
#[inline]
pub fn allocate(size: usize) -> *mut u8 {
    // SAFETY: `layout` never has a size of zero.
    let block = unsafe { alloc(layout(size)) };
    if block.is_null() {
        handle_alloc_error(layout(size));
    }
    // The write is volatile, or the compiler would remove a block that nothing reads.
    // SAFETY: the block is the caller's alone, and has room for an aligned word.
    unsafe { block.cast::<u32>().write_volatile(1) };
    block
}
