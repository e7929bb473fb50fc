//! The standard streams. A write waits for its result, unless it is that of a `print!`.

use crate::{
    io::{self, BorrowedCursor, IoSlice, IoSliceMut, printing},
    os::fd::RawFd,
    sys::{
        abi::{Op, STDERR, STDIN, STDOUT},
        fd,
        host::{self, Request},
    },
};

pub const STDIN_BUF_SIZE: usize = crate::sys::io::DEFAULT_BUF_SIZE;

pub type Stdin = Stream<{ STDIN as RawFd }>;
pub type Stdout = Stream<{ STDOUT as RawFd }>;
pub type Stderr = Stream<{ STDERR as RawFd }>;

pub struct Stream<const DESCRIPTOR: RawFd>;

impl<const DESCRIPTOR: RawFd> Stream<DESCRIPTOR> {
    pub const fn new() -> Self {
        Self
    }

    fn request(op: Op) -> Request<'static> {
        Request::new(op).on(DESCRIPTOR)
    }
}

impl io::Read for Stdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Self::request(Op::Read).read(buffer)
    }

    fn read_buf(&mut self, cursor: BorrowedCursor<'_, u8>) -> io::Result<()> {
        Self::request(Op::Read).read_buf(cursor)
    }

    fn read_vectored(&mut self, buffers: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        fd::scatter(Self::request(Op::Read), buffers)
    }

    fn is_read_vectored(&self) -> bool {
        true
    }
}

impl<const DESCRIPTOR: RawFd> io::Write for Stream<DESCRIPTOR> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: `std` writes to the raw stdout only while it holds stdout's lock.
        if DESCRIPTOR == STDOUT as RawFd && unsafe { printing::is_printing() } {
            host::print(DESCRIPTOR, bytes)
        } else {
            host::write(DESCRIPTOR, bytes)
        }
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        fd::gather(slices, |bytes| self.write(bytes))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn flush(&mut self) -> io::Result<()> {
        Self::request(Op::Flush).run()
    }
}

pub fn is_ebadf(error: &io::Error) -> bool {
    error.raw_os_error() == Some(hermit_abi::errno::EBADF)
}

pub fn panic_output() -> Option<impl io::Write> {
    Some(Stderr::new())
}
