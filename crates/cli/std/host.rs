//! Host calls, through the runtime's entry points in `src/system`.

use super::abi::{NO_LIMIT, Op, Plain};
use crate::{
    ffi::OsString,
    io::{self, BorrowedCursor},
    mem::MaybeUninit,
    os::{fd::RawFd, hermit::ffi::OsStringExt},
    path::{Path, PathBuf},
    ptr,
    sys::io::decode_error_kind,
    time::Duration,
};

// Each returns the host's answer. The runtime takes a `Request` in these pieces, and the bytes
// that the last two parameters span.
unsafe extern "C" {
    fn __gpu_rt_send(
        op: u32,
        descriptor: RawFd,
        args: &[u64; 2],
        input: *const u8,
        input_len: usize,
        payload: *const u8,
        payload_len: usize,
    ) -> i64;
    fn __gpu_rt_receive(
        op: u32,
        descriptor: RawFd,
        args: &[u64; 2],
        input: *const u8,
        input_len: usize,
        buffer: *mut MaybeUninit<u8>,
        buffer_len: usize,
    ) -> i64;
    fn __gpu_rt_post(is_print: bool, descriptor: RawFd, bytes: *const u8, len: usize) -> i64;
}

/// A call to the host that waits for its answer.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    op: Op,
    descriptor: RawFd,
    args: [u64; 2],
    input: &'a [u8],
}

impl<'a> Request<'a> {
    pub fn new(op: Op) -> Self {
        Self { op, descriptor: 0, args: [0; 2], input: &[] }
    }

    pub fn on(self, descriptor: RawFd) -> Self {
        Self { descriptor, ..self }
    }

    pub fn args(self, first: u64, second: u64) -> Self {
        Self { args: [first, second], ..self }
    }

    pub fn input(self, input: &'a [u8]) -> Self {
        Self { input, ..self }
    }

    pub fn path(self, path: &'a Path) -> Self {
        self.input(path.as_os_str().as_encoded_bytes())
    }

    pub fn send(self) -> io::Result<u64> {
        self.send_with(&[])
    }

    /// Sends a request whose answer says only whether it worked.
    pub fn run(self) -> io::Result<()> {
        self.send().map(drop)
    }

    /// Sends a request with any number of bytes after its input.
    pub fn send_with(self, payload: &[u8]) -> io::Result<u64> {
        let Self { op, descriptor, args, input } = self;
        let ((input, input_len), (payload, len)) = (parts(input), parts(payload));
        // SAFETY: each pointer and its length come from one slice.
        check(unsafe {
            __gpu_rt_send(op as u32, descriptor, &args, input, input_len, payload, len)
        })
    }

    /// Sends a request that has output, and returns how much of `buffer` it has filled.
    fn receive(self, buffer: &mut [MaybeUninit<u8>]) -> io::Result<usize> {
        let Self { op, descriptor, args, input } = self;
        let ((input, input_len), len) = (parts(input), buffer.len());
        // SAFETY: each pointer and its length come from one slice.
        let answer = unsafe {
            __gpu_rt_receive(
                op as u32,
                descriptor,
                &args,
                input,
                input_len,
                buffer.as_mut_ptr(),
                len,
            )
        };
        check(answer).map(|len| len as usize)
    }

    pub fn read(self, buffer: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the layouts are equal, and the host writes only initialized bytes.
        self.receive(unsafe { &mut *(ptr::from_mut(buffer) as *mut [MaybeUninit<u8>]) })
    }

    /// Reads without zeroing the buffer, which takes a thread far longer than the copy engine
    /// takes to fill it.
    pub fn read_buf(self, mut cursor: BorrowedCursor<'_, u8>) -> io::Result<()> {
        // SAFETY: the host writes only initialized bytes, and says how many.
        unsafe {
            let len = self.receive(cursor.as_mut())?;
            cursor.advance(len);
        }
        Ok(())
    }

    /// The output, up to `limit` bytes of it.
    pub fn read_up_to(self, limit: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(limit);
        let len = self.receive(&mut bytes.spare_capacity_mut()[..limit])?;
        // SAFETY: the host has filled this much.
        unsafe { bytes.set_len(len) };
        Ok(bytes)
    }

    /// The whole output of a request that can be repeated, as it is while the buffer is too small.
    pub fn read_all(self) -> io::Result<Vec<u8>> {
        let mut limit = 256;
        loop {
            let bytes = self.read_up_to(limit)?;
            if bytes.len() < limit {
                return Ok(bytes);
            }
            limit *= 16;
        }
    }

    pub fn read_path(self) -> io::Result<PathBuf> {
        self.read_all().map(|bytes| OsString::from_vec(bytes).into())
    }

    /// Sends a request whose output is one value.
    pub fn fetch<T: Plain>(self) -> io::Result<T> {
        let mut value = T::default();
        self.read(value.as_bytes_mut())?;
        Ok(value)
    }
}

fn parts(bytes: &[u8]) -> (*const u8, usize) {
    (bytes.as_ptr(), bytes.len())
}

/// Writes some of `bytes`, as one `write` system call does.
pub fn write(descriptor: RawFd, bytes: &[u8]) -> io::Result<usize> {
    Request::new(Op::Write).on(descriptor).send_with(bytes).map(|count| count as usize)
}

/// Writes all of `bytes` for `print!`. The host may do so after this has returned, and then ends
/// the program if the write fails.
pub fn print(descriptor: RawFd, bytes: &[u8]) -> io::Result<usize> {
    // SAFETY: the pointer and the length come from one slice.
    let response = unsafe { __gpu_rt_post(true, descriptor, bytes.as_ptr(), bytes.len()) };
    check(response).map(|_| bytes.len())
}

fn check(answer: i64) -> io::Result<u64> {
    u64::try_from(answer).map_err(|_| error(answer.unsigned_abs()))
}

#[cold]
fn error(code: u64) -> io::Error {
    match i32::try_from(code) {
        Ok(errno) => io::Error::from_raw_os_error(errno),
        Err(_) => io::Error::new(decode_error_kind(code as i32), describe(code)),
    }
}

/// The host's text for a negated answer.
pub fn describe(code: u64) -> String {
    let text = Request::new(Op::Describe).args(code, 0).read_all();
    String::from_utf8_lossy(&text.unwrap_or_default()).into_owned()
}

/// A time limit as the host takes it.
pub fn limit(duration: Option<Duration>) -> u64 {
    duration.map_or(NO_LIMIT, |duration| duration.as_nanos().min(NO_LIMIT.into()) as u64)
}
