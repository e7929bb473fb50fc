//! A heap in a static, with one cursor. No thread waits for another, whatever the hardware.

use core::{
    alloc::{GlobalAlloc, Layout},
    ptr,
    sync::atomic::{
        AtomicUsize,
        Ordering::{AcqRel, Acquire},
    },
};

const SIZE: usize = 16 << 20;

static mut MEMORY: [u8; SIZE] = [0; SIZE];

/// The offset of the first byte that is free.
static END: AtomicUsize = AtomicUsize::new(0);

fn base() -> *mut u8 {
    (&raw mut MEMORY).cast()
}

/// Gives a block of `size` bytes `new_size`, if it is the last one and there is room.
fn resize(block: *mut u8, size: usize, new_size: usize) -> bool {
    let start = block.addr() - base().addr();
    new_size <= SIZE - start
        && END.compare_exchange(start + size, start + new_size, AcqRel, Acquire).is_ok()
}

/// The global allocator. It uses a freed block again only if no later one is left.
pub struct Heap;

// SAFETY: moving the cursor gives its bytes to one thread, and it moves back only over a block that
// its owner gives up. Each move is ordered after the one before it.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let start = |end: usize| end + (base().addr() + end).wrapping_neg() % layout.align();
        let take = |end| start(end).checked_add(layout.size()).filter(|&end| end <= SIZE);
        END.try_update(AcqRel, Acquire, take)
            .map_or(ptr::null_mut(), |end| base().wrapping_add(start(end)))
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        resize(block, layout.size(), 0);
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        if resize(block, layout.size(), new_size) || new_size <= layout.size() {
            return block;
        }
        // SAFETY: the caller vouches for the layout and the block, and the new block is larger.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
            if !moved.is_null() {
                ptr::copy_nonoverlapping(block, moved, layout.size());
            }
            moved
        }
    }
}
