//! The host calls that an application has added.

use alloc::string::String;
use core::{mem::MaybeUninit, ptr};

use gpu_rt_abi::{call::Op, custom::BY_ADDRESS, ring::MAX_WRITE};

use super::Request;
use crate::{arch, io};

/// Fills `response`, or fails with the host's reason.
pub fn call(key: u64, shape: u64, request: &[u8], response: &mut [u8]) -> Result<(), String> {
    let place = [request.as_ptr() as u64, request.len() as u64];
    let (shape, input) = if request.len() <= MAX_WRITE {
        (shape, request)
    } else {
        arch::system_fence();
        (shape | BY_ADDRESS, bytemuck::bytes_of(&place))
    };
    // SAFETY: the layouts are equal, and the host writes only initialized bytes.
    let response = unsafe { &mut *(ptr::from_mut(response) as *mut [MaybeUninit<u8>]) };
    match Request::new(Op::Custom).args(key, shape).input(input).fill(response) {
        0.. => Ok(()),
        error => Err(io::describe(error.unsigned_abs(), |text| text.into())),
    }
}
