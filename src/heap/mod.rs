//! The heap: a reserved range of 64 KiB [pages] that the host backs as it grows.
//!
//! A block of up to 160 KiB has a size [class] and lies in a [slab], which hands out blocks
//! through a [bin](bins) of the caller's processor: one atomic addition serves a whole warp. A
//! larger block is a run of pages. In small grids a thread also keeps a [cache] of freed blocks.

mod bins;
mod cache;
mod class;
mod malloc;
mod pages;
mod slab;
mod supply;

use core::{
    alloc::{GlobalAlloc, Layout},
    ptr,
};

use gpu_rt_abi::heap::{HeapConfig, PAGE_SIZE};

pub use self::cache::flush as flush_cache;
use self::{class::Class, pages::Run};
use crate::handover;

#[inline]
fn config() -> &'static HeapConfig {
    &handover::config().heap
}

/// The device's allocator.
pub struct Heap;

// SAFETY: a block belongs to one caller from `alloc` to `dealloc`: a slab's tickets and bits and
// the page map each go to one thread by an atomic operation. Classes and runs honour the layout.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match Class::of(layout) {
            Some(class) => allocate_block(class),
            None => allocate_run(layout),
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match Class::of(layout) {
            // SAFETY: the caller gives up a block that was allocated with this layout.
            Some(class) => unsafe { free_block(block, class) },
            None => pages::release(run_of(block, layout.size())),
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller promises that the new size is valid with this alignment.
        let new_layout = unsafe { Layout::from_size_align_unchecked(new_size, layout.align()) };
        match (Class::of(layout), Class::of(new_layout)) {
            // SAFETY: the caller gives up a block that was allocated with this layout.
            (None, None) => return unsafe { reallocate_run(block, layout, new_size) },
            (old, new) if old == new => return block,
            _ => {}
        }
        // SAFETY: the two blocks are distinct, and both hold the bytes that are copied.
        unsafe {
            let moved = self.alloc(new_layout);
            if !moved.is_null() {
                ptr::copy_nonoverlapping(block, moved, layout.size().min(new_size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

/// The bins' code is apart from this, which then saves few registers.
#[inline(never)]
fn allocate_block(class: Class) -> *mut u8 {
    cache::take(class).unwrap_or_else(|| bins::allocate(class))
}

#[inline(never)]
unsafe fn free_block(block: *mut u8, class: Class) {
    // SAFETY: the caller gives up the block.
    if !unsafe { cache::keep(block, class) } {
        bins::free(block, class);
    }
}

#[inline(never)]
fn allocate_run(layout: Layout) -> *mut u8 {
    let run = supply::obtain(pages_for(layout.size()), pages_for(layout.align()), None);
    run.map_or(ptr::null_mut(), |run| pages::address(run.first))
}

/// # Safety
///
/// The caller must own the block, which must be a run that was allocated with `layout`.
#[inline]
unsafe fn reallocate_run(block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
    let old = run_of(block, layout.size());
    let mut new = Run { len: pages_for(new_size), ..old };
    if new.len > old.len {
        let Some(run) = supply::obtain(new.len, pages_for(layout.align()), Some(old)) else {
            return ptr::null_mut();
        };
        new = run;
    }
    if new.first != old.first {
        // SAFETY: the caller has both runs now, and the new one is the longer.
        unsafe { ptr::copy(block, pages::address(new.first), layout.size()) };
    }
    let unused = if new.first <= old.first { new.end().max(old.first) } else { old.first };
    pages::release(Run::between(unused, old.end()));
    pages::address(new.first)
}

/// The pages that hold `bytes`; any number that no heap has stands for a larger one.
fn pages_for(bytes: usize) -> u32 {
    bytes.div_ceil(PAGE_SIZE as usize).min(1 << 30) as u32
}

fn run_of(block: *mut u8, size: usize) -> Run {
    Run { first: pages::containing(block), len: pages_for(size) }
}
