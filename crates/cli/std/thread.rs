//! Threads, which the runtime schedules.

use crate::{
    io, mem::ManuallyDrop, num::NonZero, ptr, sys::thread_local::destructors, thread::ThreadInit,
    time::Duration,
};

unsafe extern "C" {
    /// Returns a handle, or a negated `errno`.
    fn __gpu_rt_thread_spawn(
        stack_size: usize,
        entry: extern "C" fn(usize),
        argument: usize,
    ) -> isize;
    fn __gpu_rt_thread_join(handle: usize);
    fn __gpu_rt_thread_detach(handle: usize);
    safe fn __gpu_rt_thread_yield();
    safe fn __gpu_rt_thread_sleep(nanoseconds: u64);
    safe fn __gpu_rt_thread_parallelism() -> usize;
}

/// Stacks are backed from the start, and a GPU has thousands of threads.
pub const DEFAULT_MIN_STACK_SIZE: usize = 256 << 10;

/// The runtime's handle, until the thread is joined or detached.
pub struct Thread(usize);

impl Thread {
    pub unsafe fn new(stack_size: usize, init: Box<ThreadInit>) -> io::Result<Self> {
        io::printing::share();
        let init = Box::into_raw(init);
        // SAFETY: `enter` takes this argument.
        let handle = unsafe { __gpu_rt_thread_spawn(stack_size, enter, init.expose_provenance()) };
        usize::try_from(handle).map(Self).map_err(|_| {
            // SAFETY: no thread has started, so the box is still this one's.
            drop(unsafe { Box::from_raw(init) });
            io::Error::from_raw_os_error(-handle as i32)
        })
    }

    pub fn join(self) {
        // SAFETY: the handle is live, and is not used again.
        unsafe { __gpu_rt_thread_join(ManuallyDrop::new(self).0) }
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is not used again.
        unsafe { __gpu_rt_thread_detach(self.0) }
    }
}

/// A thread's whole life.
extern "C" fn enter(init: usize) {
    // SAFETY: `Thread::new` gave up this box for this thread.
    let init = unsafe { Box::<ThreadInit>::from_raw(ptr::with_exposed_provenance_mut(init)) };
    init.init()();
    // SAFETY: the thread's code has returned.
    unsafe { finish() };
}

/// Drops the thread-locals, to which nothing may refer any more. Threads of regions end so too.
#[unsafe(export_name = "__gpu_rt_std_finish_thread")]
unsafe extern "C" fn finish() {
    // SAFETY: the caller vouches for the thread-locals.
    unsafe { destructors::run() };
    crate::rt::thread_cleanup();
}

pub fn available_parallelism() -> io::Result<NonZero<usize>> {
    NonZero::new(__gpu_rt_thread_parallelism()).ok_or(io::Error::UNKNOWN_THREAD_COUNT)
}

pub fn sleep(duration: Duration) {
    __gpu_rt_thread_sleep(duration.as_nanos().try_into().unwrap_or(u64::MAX));
}

pub fn yield_now() {
    __gpu_rt_thread_yield();
}
