//! What `std` does differently on the threads of a parallel region.
//!
//! They are too many to queue for a lock, and the lanes of an AMD wave cannot wait for each other.

use crate::{
    fmt::Arguments,
    io::{STDOUT, printing},
};

#[allow(improper_ctypes, reason = "the runtime is built with this same `core`")]
unsafe extern "C" {
    safe fn __gpu_rt_link_is_parallel() -> bool;
    safe fn __gpu_rt_print(descriptor: u32, text: &Arguments<'_>);
    safe fn __gpu_rt_elect_panic(resume: &mut &mut dyn FnMut());
}

#[inline(always)]
pub fn print(descriptor: u32, text: Arguments<'_>, with_lock: impl FnOnce()) {
    if __gpu_rt_link_is_parallel() { __gpu_rt_print(descriptor, &text) } else { with_lock() }
}

/// Returns if the calling thread may go on to panic, which `resume` does from the start.
#[inline(always)]
pub fn elect(mut resume: &mut dyn FnMut()) {
    if __gpu_rt_link_is_parallel() {
        __gpu_rt_elect_panic(&mut resume);
    }
}

/// Writes out the part of a line that is buffered, unless another thread is in the middle of it.
#[unsafe(export_name = "__gpu_rt_std_flush")]
extern "C" fn flush() {
    printing::lend();
    if let Some(lock) = STDOUT.get().and_then(|stdout| stdout.try_lock())
        && let Ok(mut writer) = lock.try_borrow_mut()
    {
        // After an error the bytes stay in the buffer, so the next write or flush reports it.
        let _ = writer.flush_buf();
    }
}
