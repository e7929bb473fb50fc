//! The `malloc` family.
//!
//! The library's own blocks come from `malloc` and go to `free` by those names, never inlined, so
//! that a program can replace the family.

use core::ptr::{self, NonNull};

use crate::errno;

unsafe extern "C" {
    safe fn __gpu_rt_allocate(size: usize, align: usize) -> Block;
    fn __gpu_rt_reallocate(block: NonNull<u8>, size: usize) -> Block;
    fn __gpu_rt_free(block: NonNull<u8>);
}

pub type Block = Option<NonNull<u8>>;

fn or_no_memory(block: Block) -> Block {
    block.or_else(|| errno::fail(errno::NO_MEMORY))
}

#[inline(never)]
#[unsafe(no_mangle)]
pub extern "C" fn malloc(size: usize) -> Block {
    or_no_memory(__gpu_rt_allocate(size, 1))
}

#[unsafe(no_mangle)]
extern "C" fn calloc(count: usize, size: usize) -> Block {
    let size = count.saturating_mul(size);
    // SAFETY: the block is new, and this long.
    malloc(size).inspect(|block| unsafe { ptr::write_bytes(block.as_ptr(), 0, size) })
}

#[unsafe(no_mangle)]
extern "C" fn aligned_alloc(align: usize, size: usize) -> Block {
    if !align.is_power_of_two() {
        return errno::fail(errno::INVALID);
    }
    or_no_memory(__gpu_rt_allocate(size, align))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn posix_memalign(out: *mut NonNull<u8>, align: usize, size: usize) -> i32 {
    if !align.is_power_of_two() || align < size_of::<usize>() {
        return errno::INVALID;
    }
    // SAFETY: the caller passes the place for a pointer.
    let stored = __gpu_rt_allocate(size, align).map(|block| unsafe { out.write(block) });
    stored.map_or(errno::NO_MEMORY, |()| 0)
}

#[inline(never)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn realloc(block: Block, size: usize) -> Block {
    // SAFETY: the caller gives up a block of this family.
    unsafe {
        match block {
            None => malloc(size),
            Some(_) if size == 0 => {
                free(block);
                None
            }
            Some(block) => or_no_memory(__gpu_rt_reallocate(block, size)),
        }
    }
}

#[inline(never)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn free(block: Block) {
    if let Some(block) = block {
        // SAFETY: the caller gives up a block of this family.
        unsafe { __gpu_rt_free(block) }
    }
}
