//! The host channel, for the overlay's `host.rs`. Each function returns the host's answer as it is.
//!
//! The caller of each must pass pointers and lengths that come from slices.

use core::{fmt::Arguments, mem::MaybeUninit, slice};

use gpu_rt_abi::call::{Op, STDOUT, errno};

use crate::{
    channel::{self, Request},
    ending,
    io::print,
};

#[inline]
fn perform(
    op: u32,
    descriptor: u32,
    &[first, second]: &[u64; 2],
    input: &[u8],
    send: impl FnOnce(Request<'_>) -> i64,
) -> i64 {
    match Op::from_number(op) {
        Some(op) => send(Request::new(op).on(descriptor).args(first, second).input(input)),
        None => (-errno::INVALID).into(),
    }
}

#[unsafe(export_name = "__gpu_rt_send")]
unsafe extern "C" fn send(
    op: u32,
    descriptor: u32,
    args: &[u64; 2],
    input: *const u8,
    input_len: usize,
    payload: *const u8,
    len: usize,
) -> i64 {
    ending::poll();
    // SAFETY: the caller passes the parts of two slices.
    let (input, payload) =
        unsafe { (slice::from_raw_parts(input, input_len), slice::from_raw_parts(payload, len)) };
    perform(op, descriptor, args, input, |request| request.transmit(payload))
}

#[unsafe(export_name = "__gpu_rt_receive")]
unsafe extern "C" fn receive(
    op: u32,
    descriptor: u32,
    args: &[u64; 2],
    input: *const u8,
    input_len: usize,
    buffer: *mut MaybeUninit<u8>,
    len: usize,
) -> i64 {
    // SAFETY: the caller passes the parts of two slices, of which the second is mutable.
    let (input, buffer) = unsafe {
        (slice::from_raw_parts(input, input_len), slice::from_raw_parts_mut(buffer, len))
    };
    perform(op, descriptor, args, input, |request| request.fill(buffer))
}

/// A posted write: an [`Op::Print`] if `is_print` is set, and else an [`Op::Post`].
#[unsafe(export_name = "__gpu_rt_post")]
unsafe extern "C" fn post(is_print: bool, descriptor: u32, bytes: *const u8, len: usize) -> i64 {
    // SAFETY: the caller passes the parts of a slice.
    let bytes = unsafe { slice::from_raw_parts(bytes, len) };
    let op = if is_print { Op::Print } else { Op::Post };
    channel::post(op, descriptor, bytes).map_or_else(|errno| (-errno).into(), |()| 0)
}

/// Prints to stdout or stderr in one piece, with no lock.
#[unsafe(export_name = "__gpu_rt_print")]
extern "C" fn print(descriptor: u32, text: &Arguments<'_>) {
    if descriptor == STDOUT { print::print(*text) } else { print::eprint(*text) }
}
