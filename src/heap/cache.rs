//! A few freed blocks of each small class, kept by the slot that freed them.
//!
//! Reusing one takes no atomic operation and no fence, which are most of what a lone thread would
//! otherwise spend in the allocator. Regions and large grids have no caches.

use gpu_rt_abi::heap::CACHE_SIZE;

use super::{bins, class::Class, config};
use crate::thread;

/// The classes that have a list: those of up to 4 KiB.
const CLASSES: usize = CACHE_SIZE as usize / 8;

/// Each kept block pins its slab, so the lists are short.
const LONGEST: u64 = 32;

/// A list is one word: its length above this bit, and its first block's offset in the heap below.
/// That block holds the rest of the list.
const LENGTH_SHIFT: u32 = 48;

#[inline]
fn list(class: Class) -> Option<*mut u64> {
    let cached = class.index() < CLASSES && u64::from(class.size()) <= config().cache_bytes;
    let slot = cached.then(thread::lasting_slot)??;
    Some((config().caches + u64::from(slot) * CACHE_SIZE + class.index() as u64 * 8) as *mut u64)
}

#[inline]
pub fn take(class: Class) -> Option<*mut u8> {
    let list = list(class)?;
    // SAFETY: the list and its blocks belong to the caller's slot.
    unsafe {
        let block =
            (*list != 0).then(|| (config().base + *list % (1 << LENGTH_SHIFT)) as *mut u64)?;
        *list = *block;
        Some(block.cast())
    }
}

/// Keeps `block` if there is room, and says whether there was.
///
/// # Safety
///
/// The caller must own the block, which must be of `class`.
#[inline]
pub unsafe fn keep(block: *mut u8, class: Class) -> bool {
    let Some(list) = list(class) else { return false };
    // SAFETY: the list belongs to the caller's slot, and a block has room for an aligned word.
    unsafe {
        let length = (*list >> LENGTH_SHIFT) + 1;
        if length > LONGEST || length * u64::from(class.size()) > config().cache_bytes {
            return false;
        }
        *block.cast() = *list;
        *list = length << LENGTH_SHIFT | (block as u64 - config().base);
    }
    true
}

/// Frees the caller's kept blocks, and says whether there were any.
#[cold]
#[inline(never)]
pub fn flush() -> bool {
    let mut any = false;
    for class in Class::all().take(CLASSES) {
        while let Some(block) = take(class) {
            bins::free(block, class);
            any = true;
        }
    }
    any
}
