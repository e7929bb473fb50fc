//! The threads of `std`, which run on workers: blocks of one thread, so each is a warp of its own.
//!
//! The host launches workers only when there are more threads than workers, and never more than can
//! be resident, so a thread that has been spawned always gets to run. A worker whose thread has
//! finished waits for the next.

use core::{
    alloc::{GlobalAlloc, Layout},
    ptr,
    sync::atomic::{
        AtomicPtr, AtomicU32, AtomicU64,
        Ordering::{AcqRel, Acquire, Relaxed, Release},
    },
};

use gpu_rt_abi::call::Op;

use super::stack;
use crate::{
    arch,
    channel::Request,
    ending::{self, Backoff},
    handover,
    heap::Heap,
};

/// Linux's `EAGAIN`, which is also what a host says when it has no room for a thread.
const NO_ROOM: isize = -11;

/// The states of a [`Thread`]. Whichever of its two sides leaves `RUNNING` second frees it.
const RUNNING: u32 = 0;
const LEFT: u32 = 1;

struct Thread {
    entry: extern "C" fn(usize),
    argument: usize,
    /// Its thread-local storage and second stack.
    memory: *mut u8,
    layout: Layout,
    state: AtomicU32,
}

/// The threads that have been spawned and have not finished.
static ALIVE: AtomicU64 = AtomicU64::new(0);
static WORKERS: AtomicU64 = AtomicU64::new(0);

/// Tickets for the queue of threads that have no worker yet. Each waiting worker has its own place
/// to watch.
static QUEUED: AtomicU64 = AtomicU64::new(0);
static AWAITED: AtomicU64 = AtomicU64::new(0);

/// A worker sleeps this long for each that is ahead of it in the queue, which is less than a spawn
/// takes, and at most for the longest.
const NAP_NANOSECONDS: u64 = 2000;
const LONGEST_NAP: u64 = 250_000;

fn place_of(ticket: u64) -> &'static AtomicPtr<Thread> {
    let config = handover::config();
    let index = ticket % config.max_workers.max(1);
    // SAFETY: the loader has zeroed a word for each worker, and there are workers if this runs.
    unsafe { handover::element(config.thread_queue, index as usize) }
}

/// Starts `entry(argument)` on a thread. Returns a handle, or a negated `errno`.
#[unsafe(export_name = "__gpu_rt_thread_spawn")]
extern "C" fn spawn(stack_size: usize, entry: extern "C" fn(usize), argument: usize) -> isize {
    let alive = ALIVE.fetch_add(1, Relaxed) + 1;
    let Some(thread) = has_workers(alive).then(|| allocate(stack_size, entry, argument)).flatten()
    else {
        ALIVE.fetch_sub(1, Relaxed);
        return NO_ROOM;
    };
    // The place is taken only if its last worker has been slow for a whole lap of the queue.
    let (place, mut backoff) = (place_of(QUEUED.fetch_add(1, Relaxed)), Backoff::new());
    while place.compare_exchange(ptr::null_mut(), thread, Release, Relaxed).is_err() {
        backoff.wait();
    }
    thread as isize
}

fn has_workers(needed: u64) -> bool {
    let launch = || {
        Request::new(Op::Workers)
            .args(needed, 0)
            .send()
            .map(|workers| WORKERS.fetch_max(workers, Relaxed))
    };
    needed <= WORKERS.load(Relaxed)
        || (needed <= handover::config().max_workers && launch().is_ok())
}

fn allocate(
    stack_size: usize,
    entry: extern "C" fn(usize),
    argument: usize,
) -> Option<*mut Thread> {
    let layout = stack::layout(stack_size)?;
    // SAFETY: neither layout is empty, and the record is written before it is used.
    unsafe {
        let memory = ptr::NonNull::new(Heap.alloc(layout))?.as_ptr();
        let thread = Heap.alloc(Layout::new::<Thread>()).cast::<Thread>();
        if thread.is_null() {
            Heap.dealloc(memory, layout);
            return None;
        }
        thread.write(Thread { entry, argument, memory, layout, state: AtomicU32::new(RUNNING) });
        Some(thread)
    }
}

/// Gives up one side's share of `thread`.
///
/// # Safety
///
/// The caller must be the thread's worker or the holder of its handle, and not use it again.
#[unsafe(export_name = "__gpu_rt_thread_detach")]
unsafe extern "C" fn detach(thread: *mut Thread) {
    // SAFETY: the record lives until both sides have come here.
    unsafe {
        if (*thread).state.swap(LEFT, AcqRel) == LEFT {
            Heap.dealloc(thread.cast(), Layout::new::<Thread>());
        }
    }
}

/// Waits until the thread has finished.
///
/// # Safety
///
/// The caller must hold the handle, and not use it again.
#[unsafe(export_name = "__gpu_rt_thread_join")]
unsafe extern "C" fn join(thread: *mut Thread) {
    let mut backoff = Backoff::new();
    // SAFETY: the record lives as long as the handle.
    unsafe {
        while (*thread).state.load(Relaxed) == RUNNING {
            backoff.wait();
        }
        detach(thread);
    }
}

/// How many threads are worth running at once.
#[unsafe(export_name = "__gpu_rt_thread_parallelism")]
extern "C" fn parallelism() -> usize {
    handover::config().parallelism as usize
}

/// Joins the queue of workers, and waits for a thread.
///
/// The next thread goes to the worker that has waited longest. So its pauses must not grow with its
/// own wait, but with the time since any thread was spawned.
fn next_thread() -> *mut Thread {
    let ticket = AWAITED.fetch_add(1, Relaxed);
    let (place, mut backoff, mut seen) = (place_of(ticket), Backoff::new(), 0);
    loop {
        let queued = QUEUED.load(Relaxed);
        // A worker that is a lap behind may watch the same place. Either may take the thread.
        if !place.load(Relaxed).is_null() {
            let thread = place.swap(ptr::null_mut(), Acquire);
            if !thread.is_null() {
                return thread;
            }
        }
        if queued != seen {
            (seen, backoff) = (queued, Backoff::new());
        }
        if ticket > queued {
            arch::pause(((ticket - queued) * NAP_NANOSECONDS).min(LONGEST_NAP) as u32);
            ending::poll();
        }
        backoff.wait();
    }
}

/// The body of the workers' kernel. It ends when the program does.
#[unsafe(export_name = "__gpu_rt_work")]
extern "C" fn work() -> ! {
    loop {
        let thread = next_thread();
        // SAFETY: the queue gave the thread to this worker, and nothing else uses its memory.
        unsafe {
            let Thread { entry, argument, memory, layout, .. } = *thread;
            stack::run_on(memory, layout.size(), entry, argument);
            Heap.dealloc(memory, layout);
            // This comes first, so that a spawn after a join finds the worker free.
            ALIVE.fetch_sub(1, Relaxed);
            detach(thread);
        }
        // It may be long until the next thread, and each kept block pins a slab.
        crate::heap::flush_cache();
    }
}
