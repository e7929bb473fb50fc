//! Slots: a second stack, thread-local storage and a mailbox for each thread that is resident.
//!
//! Slot 0 is the main thread's: that of `_begin`, of thread 0 in `_start`, and of `_end`. If the
//! grid is small, each thread has the slot of its index. Otherwise there are more slots than
//! resident threads, so a thread finds a free one without waiting for any other. Each worker has a
//! slot of its own behind those, and behind the workers' are the slots that regions share.

use core::sync::atomic::{
    AtomicU32,
    Ordering::{Acquire, Release},
};

use gpu_rt_abi::handover::SLOT_SIZE;

use crate::{arch, ending, grid, handover};

#[repr(C)]
struct Slot {
    taken: AtomicU32,
    /// The ticket of the last call that was made from this slot.
    ticket: AtomicU32,
}
const _: () = assert!(size_of::<Slot>() == SLOT_SIZE as usize);

fn record(slot: u32) -> &'static Slot {
    // SAFETY: the loader has allocated a record for each slot.
    unsafe { handover::element(handover::config().slots, slot as usize) }
}

fn are_shared() -> bool {
    grid::thread_count() as u64 > handover::config().slot_count
}

#[inline]
pub fn first_region_slot() -> u32 {
    (handover::config().slot_count + handover::config().max_workers) as u32
}

/// Workers have the slots behind those of the grid, for good.
pub fn is_worker(slot: u32) -> bool {
    (handover::config().slot_count as u32..first_region_slot()).contains(&slot)
}

pub fn claim(is_of_region: bool) -> u32 {
    let index = grid::thread_index();
    let (first, count) = match is_of_region {
        true => (first_region_slot(), handover::regions().slot_count as u32),
        false if index == 0 || !are_shared() => return index as u32,
        false => (1, handover::config().slot_count as u32 - 1),
    };
    // Blocks start roughly in order, so the first candidate was left long ago. The loader keeps the
    // count a power of two, so an odd step visits every slot.
    let (mut candidate, mut tries) = (index as u32, 0);
    loop {
        let slot = first + (candidate & count.wrapping_sub(1));
        if record(slot).taken.swap(1, Acquire) == 0 {
            return slot;
        }
        // Waves that ended in the middle of a call still hold their slots, and may hold all.
        tries += 1;
        if tries > count && ending::has_ended() {
            arch::exit_thread();
        }
        candidate = candidate.wrapping_add(1021);
    }
}

pub fn release(slot: u32) {
    if slot >= first_region_slot() || (are_shared() && !is_worker(slot)) {
        record(slot).taken.store(0, Release);
    }
}

/// A ticket that differs from the one that the mailbox of the caller's `slot` holds.
pub fn next_ticket(slot: u32) -> u32 {
    // Only the slot's holder uses the field, so it needs no trip to the shared cache.
    let ticket = record(slot).ticket.as_ptr();
    // SAFETY: the caller holds the slot, and `claim` and `release` order its holders.
    unsafe {
        *ticket = (*ticket).wrapping_add(1);
        *ticket
    }
}
