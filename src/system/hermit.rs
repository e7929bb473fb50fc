//! The system calls of Hermit's that `std` makes, as the `hermit-abi` crate declares them.
//!
//! Crates such as `getrandom` and `num_cpus` make some of them too. An error is a negated `errno`.

use core::{
    alloc::{GlobalAlloc, Layout},
    mem::MaybeUninit,
    slice,
};

use gpu_rt_abi::call::{Op, errno};

use crate::{
    channel::{Answer, Request},
    exit,
    heap::Heap,
    time::{Instant, SystemTime},
};

const CLOCK_REALTIME: i32 = 1;
const CLOCK_MONOTONIC: i32 = 4;

#[repr(C)]
struct Timespec {
    seconds: i64,
    nanoseconds: i32,
}

fn value_or_error(answer: Answer) -> i32 {
    answer.map_or_else(|errno| -errno, |value| value as i32)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sys_malloc(size: usize, align: usize) -> *mut u8 {
    // SAFETY: the caller keeps the contract of `GlobalAlloc`, whose layout these numbers are.
    unsafe { Heap.alloc(Layout::from_size_align_unchecked(size, align)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sys_realloc(block: *mut u8, size: usize, align: usize, new: usize) -> *mut u8 {
    // SAFETY: as in `sys_malloc`.
    unsafe { Heap.realloc(block, Layout::from_size_align_unchecked(size, align), new) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sys_free(block: *mut u8, size: usize, align: usize) {
    // SAFETY: as in `sys_malloc`.
    unsafe { Heap.dealloc(block, Layout::from_size_align_unchecked(size, align)) }
}

#[unsafe(no_mangle)]
extern "C" fn sys_exit(code: i32) -> ! {
    exit::exit(code)
}

#[unsafe(no_mangle)]
extern "C" fn sys_abort() -> ! {
    exit::abort()
}

#[unsafe(no_mangle)]
extern "C" fn sys_getpid() -> i32 {
    value_or_error(Request::new(Op::ProcessId).send())
}

#[unsafe(no_mangle)]
extern "C" fn sys_close(descriptor: u32) -> i32 {
    value_or_error(Request::new(Op::Close).on(descriptor).send())
}

#[unsafe(no_mangle)]
extern "C" fn sys_clock_gettime(clock: i32, time: &mut MaybeUninit<Timespec>) -> i32 {
    let now = match clock {
        CLOCK_REALTIME => SystemTime::now().0,
        CLOCK_MONOTONIC => Instant::now().0,
        _ => return -errno::INVALID,
    };
    time.write(Timespec { seconds: now.as_secs() as i64, nanoseconds: now.subsec_nanos() as i32 });
    0
}

/// Fills some of the buffer, and returns how much.
#[unsafe(no_mangle)]
unsafe extern "C" fn sys_read_entropy(
    buffer: *mut MaybeUninit<u8>,
    len: usize,
    _flags: u32,
) -> isize {
    // SAFETY: the caller passes the parts of a mutable slice.
    let buffer = unsafe { slice::from_raw_parts_mut(buffer, len) };
    Request::new(Op::Random)
        .receive(buffer)
        .map_or_else(|errno| -errno as isize, |len| len as isize)
}

/// The host fills so short a buffer in one go.
fn random<T: bytemuck::Pod>(value: &mut MaybeUninit<T>) -> i32 {
    value_or_error(Request::new(Op::Random).fetch().map(|random| {
        value.write(random);
        0
    }))
}

#[unsafe(no_mangle)]
extern "C" fn sys_secure_rand32(value: &mut MaybeUninit<u32>) -> i32 {
    random(value)
}

#[unsafe(no_mangle)]
extern "C" fn sys_secure_rand64(value: &mut MaybeUninit<u64>) -> i32 {
    random(value)
}

/// The older name of `sys_available_parallelism`.
#[unsafe(no_mangle)]
extern "C" fn sys_get_processor_count() -> usize {
    sys_available_parallelism()
}

#[unsafe(no_mangle)]
extern "C" fn sys_available_parallelism() -> usize {
    unsafe extern "C" {
        safe fn __gpu_rt_thread_parallelism() -> usize;
    }
    __gpu_rt_thread_parallelism()
}
