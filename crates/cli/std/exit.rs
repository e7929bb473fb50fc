//! The ways out of a program, other than an abort.

use crate::sys::thread_local::destructors;

unsafe extern "C" {
    safe fn __gpu_rt_panicked() -> !;
}

/// Called by the thread that is about to end the program, by returning from `main` or by [`exit`].
///
/// The runtime decides between threads that do so at once. What is left is what a C library does
/// before the exit handlers: dropping this thread's thread-locals.
pub fn unique_thread_exit() {
    // SAFETY: the thread never goes back to code that holds a reference to one.
    unsafe { destructors::run() }
}

pub fn exit(code: i32) -> ! {
    unique_thread_exit();
    // SAFETY: the call has no conditions.
    unsafe { hermit_abi::exit(code) }
}

/// Takes the place of unwinding, once the panic hook has run.
pub fn panicked() -> ! {
    crate::io::cleanup();
    __gpu_rt_panicked()
}
