//! The threads' private stacks. They lie in one range at a fixed place, by which the checking mode
//! knows a private address.

use std::{
    io,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use corosensei::stack::StackPointer;
use gpu_rt_abi::cpu::{PRIVATE_BASE, PRIVATE_SIZE};
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};

use super::fault;

/// What the simulator's own frames and a foreign image's C library get on top of the thread's.
const SLACK: u64 = 128 << 10;

/// A multiple of every page size.
const GUARD: u64 = 64 << 10;

static USED: AtomicU64 = AtomicU64::new(0);

pub fn reserve_range() -> io::Result<()> {
    let flags = MapFlags::PRIVATE | MapFlags::NORESERVE | MapFlags::FIXED_NOREPLACE;
    // SAFETY: with `FIXED_NOREPLACE`, the call fails rather than replace anything.
    unsafe {
        mm::mmap_anonymous(PRIVATE_BASE as *mut _, PRIVATE_SIZE as usize, ProtFlags::empty(), flags)
    }?;
    Ok(())
}

/// Whether an address that faulted is between two stacks.
pub fn is_guard(address: u64) -> bool {
    address.wrapping_sub(PRIVATE_BASE) < USED.load(Relaxed)
}

/// From the bottom: a guard, the stack, and the lane's path.
#[derive(Clone, Copy)]
pub struct Stack {
    pub start: u64,
    pub size: u64,
}

impl Stack {
    pub fn new(size: u64) -> Self {
        let size = (size + SLACK).next_multiple_of(GUARD);
        // A call takes at least 16 bytes of stack and 4 of path.
        let usable = size + (size / 4).next_multiple_of(GUARD);
        let offset = USED.fetch_add(GUARD + usable, Relaxed) + GUARD;
        let start = PRIVATE_BASE + offset;
        let access = MprotectFlags::READ | MprotectFlags::WRITE;
        // SAFETY: the range is part of the reserved one, and no other stack has it.
        let protect = || unsafe { mm::mprotect(start as *mut _, usable as usize, access) };
        if offset + usable > PRIVATE_SIZE || protect().is_err() {
            fault::raise(format_args!("the CPU device has no room for another thread's stack"));
        }
        // The tops of all stacks would otherwise share one set of the cache.
        let stagger = offset / GUARD * 320 % 3072 / 64 * 64;
        Self { start, size: size - 512 - stagger }
    }

    pub fn path(self) -> *mut u32 {
        (self.start + self.size) as *mut u32
    }
}

// SAFETY: the range is aligned, readable and writable, has a guard below it, and is never unmapped.
// A processor gives a stack to one coroutine at a time.
unsafe impl corosensei::stack::Stack for Stack {
    fn base(&self) -> StackPointer {
        StackPointer::new((self.start + self.size) as usize).expect("a stack is not at address 0")
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new((self.start - GUARD) as usize).expect("a stack is not at address 0")
    }
}
