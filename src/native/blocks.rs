//! A launch on the host: each block runs on one of its threads, and the threads of a block are
//! coroutines, which take turns at each barrier.

use core::{
    cell::{Cell, UnsafeCell},
    mem::MaybeUninit,
    ptr,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};
use std::{format, io, panic, thread, thread_local, vec::Vec};

use corosensei::{Coroutine, CoroutineResult, Yielder, stack::DefaultStack};
use gpu_rt_abi::grid::MAX_SHARED_BYTES;

use crate::grid::LaunchError;

/// Only the pages that a thread touches take memory.
const STACK_SIZE: usize = 1 << 20;

/// The thread of a grid that a thread of the host stands for.
#[derive(Clone, Copy)]
pub struct Current {
    pub thread_id: [u32; 3],
    pub block_id: [u32; 3],
    pub block_size: [u32; 3],
    pub grid_size: [u32; 3],
    shared_bytes: usize,
    /// Null outside a launch.
    yielder: *const Yielder<(), ()>,
}

type SharedMemory = UnsafeCell<[u128; MAX_SHARED_BYTES as usize / 16]>;

thread_local! {
    pub static CURRENT: Cell<Current> = const {
        let (thread_id, block_id, block_size, grid_size) = ([0; 3], [0; 3], [1; 3], [1; 3]);
        Cell::new(Current { thread_id, block_id, block_size, grid_size, shared_bytes: 0, yielder: ptr::null() })
    };
    static DYNAMIC: SharedMemory = const { UnsafeCell::new([0; _]) };
}

/// The address of the block's copy of a new shared variable.
#[doc(hidden)]
#[macro_export]
macro_rules! __shared_variable {
    ($type:ty) => {{
        use ::core::{cell::UnsafeCell, mem::MaybeUninit};
        $crate::__private::thread_local! {
            static COPY: UnsafeCell<MaybeUninit<$type>> = const { UnsafeCell::new(MaybeUninit::zeroed()) };
        }
        COPY.with(UnsafeCell::get)
    }};
}

pub fn dynamic_shared() -> *mut [u8] {
    ptr::slice_from_raw_parts_mut(DYNAMIC.with(UnsafeCell::get).cast(), CURRENT.get().shared_bytes)
}

pub fn settle<T: bytemuck::Pod>(bits: MaybeUninit<T>) -> T {
    // SAFETY: the bits come from shared memory, which starts out as zeros here.
    unsafe { bits.assume_init() }
}

pub fn sync_block() {
    let own = CURRENT.get();
    // SAFETY: the yielder lies on the stack of the coroutine that is running.
    if let Some(yielder) = unsafe { own.yielder.as_ref() } {
        yielder.suspend(());
        CURRENT.set(own);
    }
}

pub fn launch(
    [grid_size, block_size]: [[u32; 3]; 2],
    shared_bytes: usize,
    body: impl Fn() + Sync,
) -> Result<(), LaunchError> {
    if !CURRENT.get().yielder.is_null() {
        return Err(LaunchError::nested());
    }
    let (next, blocks) = (AtomicU64::new(0), volume(grid_size));
    let work = || {
        let mut stacks = Vec::new();
        while let index = next.fetch_add(1, Relaxed)
            && index < blocks
        {
            let block_id = position(index, grid_size);
            run_block(
                Current { block_id, block_size, grid_size, shared_bytes, ..CURRENT.get() },
                &body,
                &mut stacks,
            );
        }
    };
    // These are not rayon's threads, on which a block that used rayon could meet another block.
    thread::scope(|scope| {
        let count = (rayon::current_num_threads() as u64).min(blocks);
        let mut threads: Vec<_> =
            (0..count).map(|_| thread::Builder::new().spawn_scoped(scope, work)).collect();
        // Those that could start do the others' share.
        if !threads.iter().any(io::Result::is_ok)
            && let Some(Err(error)) = threads.pop()
        {
            return Err(LaunchError::refused(format!("the host cannot start a thread: {error}")));
        }
        for thread in threads.into_iter().flatten() {
            thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        }
        Ok(())
    })
}

fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).product()
}

fn position(index: u64, size: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = size.map(u64::from);
    [index % x, index / x % y, index / (x * y)].map(|coordinate| coordinate as u32)
}

/// Threads that meet no barrier all use one stack.
fn run_block(block: Current, body: &impl Fn(), stacks: &mut Vec<DefaultStack>) {
    // Runs a thread up to its next barrier, and says whether it is still there.
    let advance = |mut thread: Coroutine<(), (), ()>, stacks: &mut Vec<_>| match thread.resume(()) {
        CoroutineResult::Yield(()) => Some(thread),
        CoroutineResult::Return(()) => {
            stacks.push(thread.into_stack());
            None
        }
    };
    let mut waiting = Vec::new();
    for index in 0..volume(block.block_size) {
        let stack = stacks.pop().unwrap_or_else(|| {
            DefaultStack::new(STACK_SIZE).expect("no memory for a thread's stack")
        });
        let run = move |yielder: &Yielder<(), ()>, ()| {
            CURRENT.set(Current { thread_id: position(index, block.block_size), yielder, ..block });
            body();
        };
        // SAFETY: the coroutine finishes or is dropped in this function, which `body` outlives.
        waiting.extend(advance(unsafe { Coroutine::with_stack_unchecked(stack, run) }, stacks));
    }
    while !waiting.is_empty() {
        waiting = waiting.into_iter().filter_map(|thread| advance(thread, stacks)).collect();
    }
}
