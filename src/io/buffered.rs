//! Reading in large pieces, since each read is a host call.

use alloc::{boxed::Box, string::String, vec, vec::Vec};
use core::ops::Range;

use super::{Read, Result, append_text};

/// A reader with a buffer, from which it can take lines.
pub trait BufRead: Read {
    /// The buffered bytes, after a read if there were none. They are empty at the end.
    fn fill_buf(&mut self) -> Result<&[u8]>;

    /// Drops the first `len` buffered bytes.
    fn consume(&mut self, len: usize);

    /// Appends the bytes up to and including `delimiter` to `bytes`, and returns their number.
    fn read_until(&mut self, delimiter: u8, bytes: &mut Vec<u8>) -> Result<usize> {
        let before = bytes.len();
        loop {
            let buffered = self.fill_buf()?;
            let found = buffered.iter().position(|&byte| byte == delimiter);
            let len = found.map_or(buffered.len(), |index| index + 1);
            bytes.extend_from_slice(&buffered[..len]);
            self.consume(len);
            if found.is_some() || len == 0 {
                return Ok(bytes.len() - before);
            }
        }
    }

    /// Appends the next line, with its newline, to `line`, and returns its length: 0 at the end.
    fn read_line(&mut self, line: &mut String) -> Result<usize> {
        append_text(line, |bytes| self.read_until(b'\n', bytes))
    }

    /// The remaining lines, without their `\n` or `\r\n`.
    fn lines(self) -> Lines<Self>
    where
        Self: Sized,
    {
        Lines(self)
    }
}

impl<B: BufRead + ?Sized> BufRead for &mut B {
    fn fill_buf(&mut self) -> Result<&[u8]> {
        (**self).fill_buf()
    }

    fn consume(&mut self, len: usize) {
        (**self).consume(len);
    }
}

/// The iterator of [`BufRead::lines`].
#[derive(Debug)]
pub struct Lines<B>(B);

impl<B: BufRead> Iterator for Lines<B> {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut line = String::new();
        let read = self.0.read_line(&mut line);
        if let Some(text) = line.strip_suffix('\n') {
            line.truncate(text.strip_suffix('\r').unwrap_or(text).len());
        }
        read.map(|len| (len != 0).then_some(line)).transpose()
    }
}

/// Adds a buffer to a reader.
#[derive(Debug)]
pub struct BufReader<R> {
    inner: R,
    buffer: Box<[u8]>,
    unread: Range<usize>,
}

impl<R: Read> BufReader<R> {
    /// A reader with a buffer of 8 KiB.
    pub fn new(inner: R) -> Self {
        Self::with_capacity(8 << 10, inner)
    }

    /// A reader with a buffer of `capacity` bytes.
    pub fn with_capacity(capacity: usize, inner: R) -> Self {
        Self { inner, buffer: vec![0; capacity].into(), unread: 0..0 }
    }
}

impl<R: Read> Read for BufReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        if self.unread.is_empty() && buffer.len() >= self.buffer.len() {
            return self.inner.read(buffer);
        }
        let len = self.fill_buf()?.read(buffer)?;
        self.consume(len);
        Ok(len)
    }

    fn read_to_end(&mut self, bytes: &mut Vec<u8>) -> Result<usize> {
        let buffered = &self.buffer[core::mem::take(&mut self.unread)];
        bytes.extend_from_slice(buffered);
        Ok(buffered.len() + self.inner.read_to_end(bytes)?)
    }
}

impl<R: Read> BufRead for BufReader<R> {
    fn fill_buf(&mut self) -> Result<&[u8]> {
        if self.unread.is_empty() {
            self.unread = 0..self.inner.read(&mut self.buffer)?;
        }
        Ok(&self.buffer[self.unread.clone()])
    }

    fn consume(&mut self, len: usize) {
        self.unread.start = self.unread.end.min(self.unread.start + len);
    }
}
