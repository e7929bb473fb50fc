//! `errno`, of which each thread has its own. The numbers are Linux's, as are the host's answers.

use core::{cell::Cell, mem::MaybeUninit};

use gpu_rt_abi::call::Op;
pub use gpu_rt_abi::call::errno::INVALID;

use crate::host::Request;

pub const NO_MEMORY: i32 = 12;
pub const IS_FOLDER: i32 = 21;
pub const RANGE: i32 = 34;
pub const OVERFLOW: i32 = 75;

/// The room for the text of an error.
pub const TEXT_SIZE: usize = 64;

#[thread_local]
static ERRNO: Cell<i32> = Cell::new(0);

#[unsafe(no_mangle)]
extern "C" fn __errno_location() -> *mut i32 {
    ERRNO.as_ptr()
}

pub fn get() -> i32 {
    ERRNO.get()
}

/// Sets `errno`, and gives the result of a function that has failed.
#[cold]
pub fn fail<T>(errno: i32) -> Option<T> {
    ERRNO.set(errno);
    None
}

/// The host's text for `errno`.
pub fn describe(errno: i32, buffer: &mut [MaybeUninit<u8>]) -> &[u8] {
    Request::new(Op::Describe).args(u64::from(errno as u32), 0).receive(buffer).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn strerror(errno: i32) -> *const u8 {
    #[thread_local]
    static TEXT: Cell<[u8; TEXT_SIZE]> = Cell::new([0; _]);

    let (mut buffer, mut text) = ([MaybeUninit::uninit(); TEXT_SIZE - 1], [0; TEXT_SIZE]);
    let described = describe(errno, &mut buffer);
    text[..described.len()].copy_from_slice(described);
    TEXT.set(text);
    TEXT.as_ptr().cast()
}
