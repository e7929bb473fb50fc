//! The standard streams.

use alloc::{string::String, vec::Vec};
use core::{
    cell::UnsafeCell,
    sync::atomic::{
        AtomicBool,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use gpu_rt_abi::call::{STDERR, STDIN, STDOUT};

use super::{BufRead, BufReader, Descriptor, Read, Result, write_to_descriptor};
use crate::warp::Lanes;

/// The standard output.
#[derive(Debug)]
pub struct Stdout(());

/// The standard error stream.
#[derive(Debug)]
pub struct Stderr(());

/// The standard input. Its buffer is shared: each line goes, whole, to one thread.
#[derive(Debug)]
pub struct Stdin(());

/// A handle to the standard output.
pub fn stdout() -> Stdout {
    Stdout(())
}

/// A handle to the standard error stream.
pub fn stderr() -> Stderr {
    Stderr(())
}

/// A handle to the standard input.
pub fn stdin() -> Stdin {
    Stdin(())
}

write_to_descriptor!(Stdout, _ => Descriptor(STDOUT));
write_to_descriptor!(Stderr, _ => Descriptor(STDERR));

struct RawStdin;

impl Read for RawStdin {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        Descriptor(STDIN).read(buffer)
    }

    fn read_to_end(&mut self, bytes: &mut Vec<u8>) -> Result<usize> {
        Descriptor(STDIN).read_to_end(bytes, 0)
    }
}

struct Shared {
    locked: AtomicBool,
    reader: UnsafeCell<Option<BufReader<RawStdin>>>,
}

// SAFETY: `with_reader` touches the reader only while it holds the lock.
unsafe impl Sync for Shared {}

/// Runs `read` under the lock. There is no guard to hand out, since a lane that held one while
/// another lane of its wave wanted it would hang an AMD GPU.
fn with_reader<T>(mut read: impl FnMut(&mut BufReader<RawStdin>) -> T) -> T {
    static SHARED: Shared =
        Shared { locked: AtomicBool::new(false), reader: UnsafeCell::new(None) };

    Lanes::active().retry(|| {
        if SHARED.locked.load(Relaxed) || SHARED.locked.swap(true, Acquire) {
            return None;
        }
        // SAFETY: this thread holds the lock.
        let reader = unsafe { &mut *SHARED.reader.get() };
        let result = read(reader.get_or_insert_with(|| BufReader::new(RawStdin)));
        SHARED.locked.store(false, Release);
        Some(result)
    })
}

impl Stdin {
    /// Appends the next line, with its newline, to `line`, and returns its length: 0 at the end.
    pub fn read_line(&self, line: &mut String) -> Result<usize> {
        with_reader(|reader| reader.read_line(line))
    }

    /// The remaining lines, without their `\n` or `\r\n`.
    pub fn lines(self) -> impl Iterator<Item = Result<String>> {
        core::iter::from_fn(|| with_reader(|reader| reader.lines().next()))
    }
}

impl Read for Stdin {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        with_reader(|reader| reader.read(buffer))
    }

    fn read_to_end(&mut self, bytes: &mut Vec<u8>) -> Result<usize> {
        with_reader(|reader| reader.read_to_end(bytes))
    }
}
