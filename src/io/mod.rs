//! Reading and writing, and the standard streams.
//!
//! Nothing that is written is buffered on the device, and each call of `write`, `write_all`,
//! `write!` or `println!` comes out in one piece, whatever other threads do, unless the host's
//! `write` is short.

mod buffered;
mod descriptor;
mod error;
pub(crate) mod print;
mod stdio;

use alloc::{string::String, vec::Vec};
use core::fmt;

pub use self::{
    buffered::{BufRead, BufReader, Lines},
    error::{Error, ErrorKind},
    stdio::{Stderr, Stdin, Stdout, stderr, stdin, stdout},
};
pub(crate) use self::{
    descriptor::{Descriptor, call, write_to_descriptor},
    error::describe,
};

/// The result of an I/O operation.
pub type Result<T> = core::result::Result<T, Error>;

/// The I/O traits.
pub mod prelude {
    pub use super::{BufRead, Read, Seek, Write};
}

/// A source of bytes.
pub trait Read {
    /// Reads some bytes into `buffer`, and returns their number: 0 at the end.
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize>;

    /// Fills `buffer`, or fails with [`ErrorKind::UnexpectedEof`].
    fn read_exact(&mut self, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            match self.read(buffer)? {
                0 => {
                    return Err(Error::new(
                        ErrorKind::UnexpectedEof,
                        "failed to fill whole buffer",
                    ));
                }
                len => buffer = &mut buffer[len..],
            }
        }
        Ok(())
    }

    /// Appends all remaining bytes to `bytes`, and returns their number.
    fn read_to_end(&mut self, bytes: &mut Vec<u8>) -> Result<usize> {
        let (before, mut buffer) = (bytes.len(), [0; 512]);
        loop {
            match self.read(&mut buffer)? {
                0 => return Ok(bytes.len() - before),
                len => bytes.extend_from_slice(&buffer[..len]),
            }
        }
    }

    /// Appends all remaining bytes, which must be UTF-8, to `text`, and returns their number.
    fn read_to_string(&mut self, text: &mut String) -> Result<usize> {
        append_text(text, |bytes| self.read_to_end(bytes))
    }
}

/// Appends to `text` what `read` appends to a vector, if it is UTF-8.
fn append_text(
    text: &mut String,
    read: impl FnOnce(&mut Vec<u8>) -> Result<usize>,
) -> Result<usize> {
    let mut bytes = Vec::new();
    let result = read(&mut bytes);
    let invalid = |_| Error::new(ErrorKind::InvalidData, "stream did not contain valid UTF-8");
    let more = String::from_utf8(bytes).map_err(invalid)?;
    if text.is_empty() {
        *text = more;
    } else {
        text.push_str(&more);
    }
    result
}

impl Read for &[u8] {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let (taken, rest) = self.split_at(buffer.len().min(self.len()));
        buffer[..taken.len()].copy_from_slice(taken);
        *self = rest;
        Ok(taken.len())
    }
}

impl<R: Read + ?Sized> Read for &mut R {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        (**self).read(buffer)
    }

    fn read_to_end(&mut self, bytes: &mut Vec<u8>) -> Result<usize> {
        (**self).read_to_end(bytes)
    }
}

/// A sink of bytes.
pub trait Write {
    /// Writes some of `bytes`, and returns their number.
    fn write(&mut self, bytes: &[u8]) -> Result<usize>;

    /// Waits until the host has done all earlier writes, including those of `print!`.
    fn flush(&mut self) -> Result<()>;

    /// Writes all of `bytes`.
    fn write_all(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            match self.write(bytes)? {
                0 => return Err(Error::new(ErrorKind::WriteZero, "failed to write whole buffer")),
                len => bytes = &bytes[len..],
            }
        }
        Ok(())
    }

    /// Writes formatted text; `write!` calls this.
    fn write_fmt(&mut self, text: fmt::Arguments<'_>) -> Result<()> {
        print::format(text, &mut |bytes| self.write_all(bytes))
    }
}

impl Write for Vec<u8> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        self.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }
}

impl<W: Write + ?Sized> Write for &mut W {
    fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        (**self).write(bytes)
    }

    fn flush(&mut self) -> Result<()> {
        (**self).flush()
    }
}

/// A stream with a position.
pub trait Seek {
    /// Moves the position, and returns its new distance from the start.
    fn seek(&mut self, to: SeekFrom) -> Result<u64>;

    /// Moves to the start.
    fn rewind(&mut self) -> Result<()> {
        self.seek(SeekFrom::Start(0)).map(drop)
    }

    /// The position's distance from the start.
    fn stream_position(&mut self) -> Result<u64> {
        self.seek(SeekFrom::Current(0))
    }
}

/// A position in a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeekFrom {
    /// This many bytes from the start.
    Start(u64),
    /// This many bytes past the end.
    End(i64),
    /// This many bytes past the current position.
    Current(i64),
}
