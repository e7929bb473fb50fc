//! What files and the standard streams have in common.

use alloc::vec::Vec;

use gpu_rt_abi::call::Op;

use super::{Error, ErrorKind, Result};
use crate::{channel::Request, sys::write};

/// Sends `request`, with its `errno` as an I/O error.
pub fn call(request: Request<'_>) -> Result<u64> {
    request.send().map_err(Error::from_raw_os_error)
}

/// The host's number for an open file or a standard stream.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor(pub u32);

impl Descriptor {
    pub fn request(self, op: Op) -> Request<'static> {
        Request::new(op).on(self.0)
    }

    pub fn read(self, buffer: &mut [u8]) -> Result<usize> {
        self.request(Op::Read).read(buffer).map_err(Error::from_raw_os_error)
    }

    /// Reads into spare capacity, since one thread is far slower at zeroing it than the copy
    /// engine is at filling it.
    pub fn read_to_end(self, bytes: &mut Vec<u8>, expected: usize) -> Result<usize> {
        let before = bytes.len();
        let no_memory = |_| Error::from(ErrorKind::OutOfMemory);
        // One more byte lets the read that finds the end do so without growing the vector.
        bytes.try_reserve_exact(expected.saturating_add(1)).map_err(no_memory)?;
        loop {
            if bytes.len() == bytes.capacity() {
                bytes.try_reserve(4096).map_err(no_memory)?;
            }
            let read = self.request(Op::Read).receive(bytes.spare_capacity_mut());
            match read.map_err(Error::from_raw_os_error)? {
                0 => return Ok(bytes.len() - before),
                // SAFETY: `receive` has filled this much of the spare capacity.
                len => unsafe { bytes.set_len(bytes.len() + len) },
            }
        }
    }

    #[inline]
    pub fn write(self, bytes: &[u8]) -> Result<usize> {
        write(self.0, bytes).map_err(Error::from_raw_os_error)
    }
}

/// Implements `Write` for a type, given the way from a value of it to its descriptor.
macro_rules! write_to_descriptor {
    ($type:ty, $this:pat => $descriptor:expr) => {
        impl $crate::io::Write for $type {
            #[inline]
            fn write(&mut self, bytes: &[u8]) -> $crate::io::Result<usize> {
                let $this = self;
                $descriptor.write(bytes)
            }

            fn flush(&mut self) -> $crate::io::Result<()> {
                let $this = self;
                $crate::io::call($descriptor.request(gpu_rt_abi::call::Op::Flush)).map(drop)
            }
        }
    };
}
pub(crate) use write_to_descriptor;
