//! The host's pipes.

pub use crate::sys::fd::FileDesc as Pipe;
use crate::{
    io,
    os::fd::{FromRawFd, RawFd},
    sys::{abi::Op, host::Request},
};

/// A reader and its writer.
pub fn pipe() -> io::Result<(Pipe, Pipe)> {
    let ends: [u32; 2] = Request::new(Op::Pipe).fetch()?;
    // SAFETY: the host has just opened both.
    Ok(ends.map(|end| unsafe { Pipe::from_raw_fd(end as RawFd) }).into())
}
