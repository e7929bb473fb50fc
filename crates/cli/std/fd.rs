//! What files, pipes and sockets have in common: a descriptor of the host's.

#![unstable(feature = "fd", issue = "none", reason = "public types mention it")]

use crate::{
    io::{self, BorrowedCursor, IoSlice, IoSliceMut, Read},
    os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd},
    sys::{
        abi::Op,
        host::{self, Request},
    },
};

/// The most bytes that a vectored call copies, to be one call of the host's.
const MOST_COPIED: usize = 64 << 10;

#[derive(Debug)]
pub struct FileDesc(OwnedFd);

impl FileDesc {
    /// Sends a request whose answer is a new descriptor.
    pub(crate) fn create(request: Request<'_>) -> io::Result<Self> {
        // SAFETY: the host has just opened it.
        request.send().map(|descriptor| unsafe { Self::from_raw_fd(descriptor as RawFd) })
    }

    pub(crate) fn request<'a>(&self, op: Op) -> Request<'a> {
        Request::new(op).on(self.as_raw_fd())
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        duplicate(self.as_fd()).map(Self)
    }

    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.request(Op::Read).read(buffer)
    }

    pub fn read_buf(&self, cursor: BorrowedCursor<'_, u8>) -> io::Result<()> {
        self.request(Op::Read).read_buf(cursor)
    }

    pub fn read_vectored(&self, buffers: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        scatter(self.request(Op::Read), buffers)
    }

    pub fn is_read_vectored(&self) -> bool {
        true
    }

    pub fn read_to_end(mut self: &Self, bytes: &mut Vec<u8>) -> io::Result<usize> {
        Read::read_to_end(&mut self, bytes)
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        host::write(self.as_raw_fd(), bytes)
    }

    pub fn write_vectored(&self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        gather(slices, |bytes| self.write(bytes))
    }

    pub fn is_write_vectored(&self) -> bool {
        true
    }
}

impl Read for &FileDesc {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        FileDesc::read(self, buffer)
    }

    fn read_buf(&mut self, cursor: BorrowedCursor<'_, u8>) -> io::Result<()> {
        FileDesc::read_buf(self, cursor)
    }
}

pub fn duplicate(descriptor: BorrowedFd<'_>) -> io::Result<OwnedFd> {
    FileDesc::create(Request::new(Op::Duplicate).on(descriptor.as_raw_fd())).map(|new| new.0)
}

/// Spreads the output of one `request` over `buffers`.
pub fn scatter(request: Request<'_>, buffers: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
    if let Some(first) = buffers.iter_mut().find(|buffer| !buffer.is_empty())
        && first.len() >= MOST_COPIED
    {
        return request.read(first);
    }
    let room: usize = buffers.iter().map(|buffer| buffer.len()).sum();
    request.read_up_to(room.min(MOST_COPIED))?.as_slice().read_vectored(buffers)
}

/// Hands the start of `slices` to `write` in one piece.
pub fn gather(
    slices: &[IoSlice<'_>],
    write: impl FnOnce(&[u8]) -> io::Result<usize>,
) -> io::Result<usize> {
    let mut bytes = Vec::new();
    for slice in slices {
        if bytes.is_empty() && slice.len() >= MOST_COPIED {
            return write(slice);
        }
        bytes.extend_from_slice(&slice[..slice.len().min(MOST_COPIED - bytes.len())]);
    }
    write(&bytes)
}

/// Implements the traits that `std::os::fd` needs of a wrapper of something with a descriptor.
macro_rules! wraps_descriptor {
    ($outer:ident($inner:ty)) => {
        impl $crate::sys::FromInner<$inner> for $outer {
            fn from_inner(inner: $inner) -> Self {
                Self(inner)
            }
        }

        impl $crate::sys::IntoInner<$inner> for $outer {
            fn into_inner(self) -> $inner {
                self.0
            }
        }

        impl $crate::os::fd::AsFd for $outer {
            fn as_fd(&self) -> $crate::os::fd::BorrowedFd<'_> {
                self.0.as_fd()
            }
        }

        impl $crate::os::fd::AsRawFd for $outer {
            fn as_raw_fd(&self) -> $crate::os::fd::RawFd {
                self.0.as_raw_fd()
            }
        }
    };
}
pub(crate) use wraps_descriptor;

wraps_descriptor!(FileDesc(OwnedFd));

impl FromRawFd for FileDesc {
    unsafe fn from_raw_fd(descriptor: RawFd) -> Self {
        // SAFETY: the caller gives up an open descriptor.
        Self(unsafe { OwnedFd::from_raw_fd(descriptor) })
    }
}

impl IntoRawFd for FileDesc {
    fn into_raw_fd(self) -> RawFd {
        self.0.into_raw_fd()
    }
}
