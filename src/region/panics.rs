//! Panics in regions.
//!
//! A kernel needs as many registers as the hungriest function that it can reach, and formatting a
//! message needs the whole runtime. So the link step takes each panic that it can out of the
//! kernel: the thread only leaves its operands in a [`Record`], and the waiting caller panics.

use core::{
    cell::UnsafeCell,
    hint::black_box,
    mem::MaybeUninit,
    ptr,
    sync::atomic::{
        AtomicPtr, AtomicU32,
        Ordering::{Acquire, Relaxed, Release},
        fence,
    },
};

use gpu_rt_abi::region::{PANIC_OPERAND_BYTES, PANIC_RECORD_BYTES};

use crate::{
    arch,
    ending::Backoff,
    grid::{self, Dim3},
    handover, thread,
    warp::Lanes,
};

unsafe extern "C" {
    /// Does what the kernel would have done at the place that has this number.
    fn __gpu_rt_link_replay(site: u32, operands: *const u8) -> !;
}

#[repr(C, align(16))]
pub struct Record {
    operands: UnsafeCell<MaybeUninit<[u8; PANIC_OPERAND_BYTES]>>,
    /// The thread and its block.
    origin: UnsafeCell<MaybeUninit<[Dim3; 2]>>,
    is_taken: AtomicU32,
    /// Zero, and once the rest is written, the number of the place that panicked.
    site: AtomicU32,
}

const _: () = assert!(core::mem::offset_of!(Record, site) + 4 == PANIC_RECORD_BYTES);

/// How many threads of regions have ended in the middle of their work.
static DESERTERS: AtomicU32 = AtomicU32::new(0);

/// The record of the panic that a caller has taken over.
static REPLAYED: AtomicPtr<Record> = AtomicPtr::new(ptr::null_mut());

pub fn count_deserter() {
    DESERTERS.fetch_add(1, Relaxed);
}

/// The thread and the block to name in the caller's panic message.
pub fn origin() -> [Dim3; 2] {
    // SAFETY: the record is complete, and its caller never returns.
    let replayed = unsafe {
        REPLAYED.load(Acquire).as_ref().map(|record| (*record.origin.get()).assume_init())
    };
    replayed.filter(|_| !thread::is_of_region()).unwrap_or([grid::thread_id(), grid::block_id()])
}

/// The caller's lookout for panics in its region.
pub struct Watch {
    record: *mut Record,
    deserters: u32,
}

impl Watch {
    #[inline]
    pub fn new(record: &mut MaybeUninit<Record>) -> Self {
        let record = record.as_mut_ptr();
        // SAFETY: these are the fields that must be initialized.
        unsafe { ((*record).is_taken, (*record).site) = (AtomicU32::new(0), AtomicU32::new(0)) };
        Self { record, deserters: DESERTERS.load(Relaxed) }
    }

    #[inline]
    pub fn address(&self) -> u64 {
        self.record as u64
    }

    /// Panics if a thread has left a panic. The region may go on, as nothing unwinds under it.
    #[inline]
    pub fn poll(&self) {
        // SAFETY: `new` or the host has initialized the record, which outlives the region.
        let site = unsafe { (*self.record).site.load(Relaxed) };
        if site != 0 {
            fence(Acquire);
            REPLAYED.store(self.record, Release);
            // The panic's hook then launches no region beside the one that may still be running.
            thread::count_as_parallel();
            // SAFETY: the thread wrote the operands of this site before its number.
            unsafe { __gpu_rt_link_replay(site, self.record.cast()) }
        }
    }

    /// Returns only if the region, which has finished, has done all of its work.
    #[inline]
    pub fn finish(self) {
        self.poll();
        // A thread deserts only when another has ended the program, or is about to.
        let mut backoff = Backoff::new();
        while DESERTERS.load(Relaxed) != self.deserters {
            backoff.wait();
        }
    }
}

/// Panics if a kernel that the host has launched has left a panic. The link step has `_end` call it.
#[unsafe(export_name = "__gpu_rt_take_kernels_panic")]
extern "C" fn take_kernels_panic() {
    Watch { record: handover::regions().host_panic as *mut Record, deserters: 0 }.poll();
}

/// Where the thread is to write its operands: the first gets the caller's record, and the others
/// one that nothing reads. So the kernel needs no branch.
#[unsafe(export_name = "__gpu_rt_defer_begin")]
unsafe extern "C" fn begin(record: u64) -> *mut Record {
    static mut IGNORED: MaybeUninit<Record> = MaybeUninit::zeroed();

    /// The host's record is in the host's memory, where not every device has atomic operations.
    static HOSTS_IS_TAKEN: AtomicU32 = AtomicU32::new(0);

    let (is_hosts, record) = (record == handover::regions().host_panic, record as *mut Record);
    // SAFETY: the link step passes the address from the kernel's parameter.
    let is_taken = if is_hosts { &HOSTS_IS_TAKEN } else { unsafe { &(*record).is_taken } };
    if is_taken.swap(1, Relaxed) == 0 { record } else { (&raw mut IGNORED).cast() }
}

/// Hands the record over, and ends the thread. It keeps its slot, which an operand may point into.
#[unsafe(export_name = "__gpu_rt_defer_end")]
unsafe extern "C" fn end(record: *mut Record, site: u32) -> ! {
    // SAFETY: the link step passes what `begin` has returned.
    unsafe {
        (*record).origin.get().write(MaybeUninit::new([grid::thread_id(), grid::block_id()]));
        // The host polls the record of a kernel that it has launched, so this needs system scope.
        arch::system_fence();
        (*record).site.store(site, Release);
    }
    arch::system_fence();
    arch::exit_thread()
}

/// Lets only the first of the parallel threads that panic into `std`'s machinery, which has locks.
///
/// That thread comes here again from `resume`, and then this returns.
#[unsafe(export_name = "__gpu_rt_elect_panic")]
extern "C" fn elect(resume: &mut &mut dyn FnMut()) {
    static WINNER: AtomicU32 = AtomicU32::new(0);

    let (me, lanes) = (thread::slot() + 1, Lanes::active());
    match WINNER.compare_exchange(0, me, Relaxed, Relaxed) {
        Err(winner) if winner == me => return,
        // The compiler must think that this may return, or the other lanes would not wait for it.
        Ok(_) => black_box(resume)(),
        Err(_) => {}
    }
    lanes.sync();
    thread::exit()
}
