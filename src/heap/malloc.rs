//! Blocks for C, whose `free` is not told their size.
//!
//! All blocks that start in one page have one size, so it is noted in the page's record. A header
//! would double the smallest blocks, and push each power of two into the next class.

use core::{
    alloc::{GlobalAlloc, Layout},
    ptr,
    sync::atomic::Ordering::Relaxed,
};

use gpu_rt_abi::heap::PAGE_SIZE;

use super::{Heap, class::Class, pages_for, slab::size_note};

/// The alignment of every block.
const ALIGN: usize = 16;

/// A note is the size of a class, which is even, or a number of pages above this bit.
const IN_PAGES: u32 = 1;

/// Notes the size of `block`, which was just allocated with `layout`, unless it is null.
#[inline]
fn noted(block: *mut u8, layout: Layout) -> *mut u8 {
    if !block.is_null() {
        let note = Class::of(layout).map_or(pages_for(layout.size()) << 1 | IN_PAGES, Class::size);
        size_note(block).store(note, Relaxed);
    }
    block
}

/// A layout that stands for the same class or run as the one that `block` was allocated with.
#[inline]
fn layout_of(block: *mut u8) -> Layout {
    let note = size_note(block).load(Relaxed) as usize;
    let size = if note as u32 & IN_PAGES == 0 { note } else { note / 2 * PAGE_SIZE as usize };
    // SAFETY: the alignment is a power of two, and 2³¹ pages are far less than `isize::MAX` bytes.
    unsafe { Layout::from_size_align_unchecked(size, ALIGN) }
}

#[inline]
fn layout(size: usize, align: usize) -> Option<Layout> {
    Some(Layout::from_size_align(size.max(1), align.max(ALIGN)).ok()?.pad_to_align())
}

#[unsafe(export_name = "__gpu_rt_allocate")]
extern "C" fn allocate(size: usize, align: usize) -> *mut u8 {
    // SAFETY: `layout` never has a size of zero.
    layout(size, align).map_or(ptr::null_mut(), |new| noted(unsafe { Heap.alloc(new) }, new))
}

#[unsafe(export_name = "__gpu_rt_reallocate")]
unsafe extern "C" fn reallocate(block: *mut u8, size: usize) -> *mut u8 {
    let Some(new) = layout(size, ALIGN) else { return ptr::null_mut() };
    // SAFETY: the caller passes a block of this module's, and the size is that of a valid layout.
    noted(unsafe { Heap.realloc(block, layout_of(block), new.size()) }, new)
}

#[unsafe(export_name = "__gpu_rt_free")]
unsafe extern "C" fn free(block: *mut u8) {
    // SAFETY: the caller gives up a block of this module's.
    unsafe { Heap.dealloc(block, layout_of(block)) }
}
