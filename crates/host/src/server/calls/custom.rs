//! The calls that an application has added.

use std::{
    io,
    panic::{self, AssertUnwindSafe},
};

use gpu_rt_abi::custom::BY_ADDRESS;

use super::{Caller, value};

const LARGEST_REQUEST: u64 = 1 << 30;

/// Turns the bytes of a request into those of its response.
type Answer = dyn Fn(&[u8]) -> io::Result<Vec<u8>> + Send + Sync;

pub struct Handler {
    pub shape: u64,
    pub response_size: usize,
    pub answer: Box<Answer>,
}

pub fn perform(caller: &Caller, input: &[u8]) -> io::Result<u64> {
    let [key, shape] = caller.call.args;
    let handler = caller.host.custom.read().get(&key).cloned();
    let handler = handler.ok_or_else(|| io::Error::other("the host has no handler for it"))?;
    if shape & !BY_ADDRESS != handler.shape
        || caller.call.buffer_len != handler.response_size as u64
    {
        return Err(io::Error::other("the host's handler has other types"));
    }
    let mut fetched = Vec::new();
    if shape & BY_ADDRESS != 0 {
        let [address, len]: [u64; 2] = value(input)?;
        if len > LARGEST_REQUEST {
            return Err(io::Error::other("its request is larger than 1 GiB"));
        }
        fetched.resize(len as usize, 0);
        caller.host.copier.download(address, &mut fetched)?;
    }
    let request = if shape & BY_ADDRESS != 0 { &fetched } else { input };
    // The caller would otherwise wait for good.
    let response = panic::catch_unwind(AssertUnwindSafe(|| (handler.answer)(request)));
    caller
        .output(&response.unwrap_or_else(|_| Err(io::Error::other("the host's handler panicked")))?)
}
