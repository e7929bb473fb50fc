//! Host calls. One that fails sets `errno`, and gives `None`.

use core::mem::MaybeUninit;

use gpu_rt_abi::call::Op;

use crate::errno;

unsafe extern "C" {
    fn __gpu_rt_receive(
        op: u32,
        descriptor: u32,
        args: &[u64; 2],
        input: *const u8,
        input_len: usize,
        buffer: *mut MaybeUninit<u8>,
        len: usize,
    ) -> i64;
    fn __gpu_rt_post(is_print: bool, descriptor: u32, bytes: *const u8, len: usize) -> i64;
}

fn decode(answer: i64) -> Option<u64> {
    u64::try_from(answer).ok().or_else(|| errno::fail(answer.wrapping_neg() as i32))
}

/// Writes all of `bytes`, in one piece. The host may do so after this has returned, and then keeps
/// an error for [`Op::FlushPosted`] or [`Op::Close`].
pub fn post(descriptor: u32, bytes: &[u8]) -> Option<()> {
    // SAFETY: these are the parts of a slice.
    decode(unsafe { __gpu_rt_post(false, descriptor, bytes.as_ptr(), bytes.len()) }).map(drop)
}

/// A call that waits for its answer.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    op: Op,
    descriptor: u32,
    args: [u64; 2],
    input: &'a [u8],
}

impl<'a> Request<'a> {
    pub fn new(op: Op) -> Self {
        Self { op, descriptor: 0, args: [0; 2], input: &[] }
    }

    pub fn on(self, descriptor: u32) -> Self {
        Self { descriptor, ..self }
    }

    pub fn args(self, first: u64, second: u64) -> Self {
        Self { args: [first, second], ..self }
    }

    pub fn input(self, input: &'a [u8]) -> Self {
        Self { input, ..self }
    }

    pub fn send(self) -> Option<u64> {
        self.send_with(&[])
    }

    /// Sends a request with any number of bytes after its input.
    pub fn send_with(self, payload: &[u8]) -> Option<u64> {
        unsafe extern "C" {
            fn __gpu_rt_send(
                op: u32,
                descriptor: u32,
                args: &[u64; 2],
                input: *const u8,
                input_len: usize,
                payload: *const u8,
                len: usize,
            ) -> i64;
        }
        let Self { op, descriptor, args, input } = self;
        let (payload, len) = (payload.as_ptr(), payload.len());
        // SAFETY: these are the parts of two slices.
        decode(unsafe {
            __gpu_rt_send(op as u32, descriptor, &args, input.as_ptr(), input.len(), payload, len)
        })
    }

    /// Sends a request that has output, and returns the part of `buffer` that it has filled.
    pub fn receive(self, buffer: &mut [MaybeUninit<u8>]) -> Option<&[u8]> {
        let Self { op, descriptor, args, input } = self;
        let (start, room) = (buffer.as_mut_ptr(), buffer.len());
        // SAFETY: these are the parts of two slices, and the answer counts the bytes filled in.
        unsafe {
            let len = __gpu_rt_receive(
                op as u32,
                descriptor,
                &args,
                input.as_ptr(),
                input.len(),
                start,
                room,
            );
            Some(buffer.get(..decode(len)? as usize)?.assume_init_ref())
        }
    }
}
