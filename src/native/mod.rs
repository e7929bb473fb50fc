//! The host as a device, so that the same source also runs under `cargo run`. A program's `main` is
//! a grid of one thread there, and a warp has one lane.

mod blocks;

pub(crate) use std::process::{abort, exit};

use self::blocks::CURRENT;
pub(crate) use self::blocks::{dynamic_shared, launch, settle, sync_block};

macro_rules! registers {
    ($($name:ident)*) => {$(
        pub(crate) extern "C" fn $name(axis: u32) -> u32 {
            CURRENT.get().$name[axis as usize]
        }
    )*};
}
registers!(thread_id block_id block_size grid_size);

pub(crate) fn lane_id() -> u32 {
    0
}

pub(crate) fn lane_count() -> u32 {
    1
}

pub(crate) fn sync_warp(_lanes: u32) {}

pub(crate) fn ballot(_lanes: u32, vote: bool) -> u64 {
    vote.into()
}

pub(crate) fn shuffle<T>(_lanes: u32, value: T, _lane: u32) -> T {
    value
}

pub(crate) fn custom_call(
    _: u64,
    _: u64,
    _: &[u8],
    _: &mut [u8],
) -> Result<(), std::string::String> {
    Err("the program runs natively, so it has no host".into())
}

pub(crate) fn atexit(handler: extern "C" fn()) {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> core::ffi::c_int;
    }
    assert!(atexit(handler) == 0, "no room for another exit handler");
}

/// `std` has the panic handler and the allocator.
#[doc(hidden)]
#[macro_export]
macro_rules! __freestanding {
    () => {};
}
