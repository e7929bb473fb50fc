//! The root of the platform layer, whose items `std` finds in `sys`.

#![deny(unsafe_op_in_unsafe_fn)]

use crate::io;

pub mod abi;
pub mod host;
pub mod regions;
#[rustfmt::skip] // Upstream shares this module between Unix and Hermit.
#[path = "../unix/time.rs"]
pub mod time;

pub fn unsupported<T>() -> io::Result<T> {
    Err(io::Error::UNSUPPORTED_PLATFORM)
}

/// Converts the result of a Hermit system call, which is a negated `errno` on failure.
pub fn cvt(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::from_raw_os_error(-result)) } else { Ok(result) }
}

pub fn abort_internal() -> ! {
    // SAFETY: the call has no conditions.
    unsafe { hermit_abi::abort() }
}

/// Runs before a plain `main` and no other, so only a program with one can reach the marker.
pub unsafe fn init(_argc: isize, _argv: *const *const u8, _sigpipe: u8) {
    /// `gpu_rt_abi::PLAIN_MAIN`, by which the loader knows to refuse a grid.
    #[unsafe(export_name = "gpu_rt_plain_main")]
    static MARKER: u8 = 1;

    // SAFETY: the pointer is to a static.
    unsafe { (&raw const MARKER).read_volatile() };
    io::printing::begin();
}

pub unsafe fn cleanup() {
    io::printing::share();
}
