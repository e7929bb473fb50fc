//! A short way to stdout, on which the same bytes come out at the same times.
//!
//! A lock makes a GPU thread wait for its stores and forget its cache, and a line's pieces are too
//! small for all that `LineWriter` does with each.

use super::{StderrLock, Stdout, StdoutLock, StdoutRaw, handle_ebadf, stderr, stdout};
use crate::{
    cell::RefCell,
    fmt::{self, Arguments},
    io::{self, LineWriter, Write},
    sync::atomic::{AtomicU8, Ordering::Relaxed},
    sys::{abi::STDERR, host},
};

const BEFORE_MAIN: u8 = 0;
const ALONE: u8 = 1;
const SHARED: u8 = 2;

/// Whether the main thread is all that runs, outside regions.
static STATE: AtomicU8 = AtomicU8::new(BEFORE_MAIN);

/// The lock, which the main thread keeps while it is alone. Taking it again then only counts.
///
/// That thread alone writes this, and empties it before any other can run code that reads it.
static mut KEPT: Option<(Stdout, StdoutLock<'static>)> = None;

/// Stdout, if the caller has kept its lock.
#[inline]
pub fn kept() -> Option<Stdout> {
    // SAFETY: no write is under way, by the rule of the static.
    unsafe { (*&raw const KEPT).as_ref().map(|(out, _)| Stdout { inner: out.inner }) }
}

/// Stdout for a caller that is not parallel, which keeps its lock if it is alone.
fn keep() -> Stdout {
    kept().unwrap_or_else(|| {
        let out = stdout();
        if STATE.load(Relaxed) == ALONE {
            // SAFETY: no other thread runs.
            unsafe { KEPT = Some((Stdout { inner: out.inner }, out.lock())) };
        }
        out
    })
}

/// Called before `main`. A constructor may have spawned a thread, and `main` may have run before.
pub fn begin() {
    let _ = STATE.compare_exchange(BEFORE_MAIN, ALONE, Relaxed, Relaxed);
}

/// Gives the lock up for the threads of a region, which end before the caller goes on.
pub fn lend() {
    if kept().is_some() {
        // SAFETY: the caller is the thread that has kept it, and is still alone.
        unsafe { KEPT = None };
    }
}

/// Gives it up for good: a thread is about to start, or `main` is over.
pub fn share() {
    STATE.store(SHARED, Relaxed);
    lend();
}

/// Whether stdout's buffer is being written for a `print!`. Stdout's lock guards this.
static mut IS_PRINTING: bool = false;

/// Whether the current write to stdout may be posted.
///
/// # Safety
///
/// The caller must hold stdout's lock.
#[inline]
pub unsafe fn is_printing() -> bool {
    // SAFETY: the caller holds the lock that guards the static.
    unsafe { IS_PRINTING }
}

/// Stdout for `print!`, whose failure is a panic. So its writes need not wait for their results.
pub struct StdoutPrinter;

impl Write for StdoutPrinter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        keep().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        keep().flush()
    }

    fn write_fmt(&mut self, text: Arguments<'_>) -> io::Result<()> {
        write_fmt(&keep().lock(), text, true)
    }
}

/// The same for stderr and `eprint!`. It holds stderr's lock.
pub struct StderrPrinter(StderrLock<'static>);

impl StderrPrinter {
    pub fn lock() -> Self {
        Self(stderr().lock())
    }
}

impl Write for StderrPrinter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        handle_ebadf(host::print(STDERR as _, bytes), || Ok(bytes.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

struct Line<'a> {
    is_print: bool,
    writer: &'a RefCell<LineWriter<StdoutRaw>>,
    result: io::Result<()>,
}

impl Line<'_> {
    /// Buffers `bytes`, if that is all that the writer would do with them.
    #[inline(always)]
    fn append(&mut self, bytes: &[u8]) -> bool {
        // SAFETY: the reference is dropped at once. `std` borrows the writer only mutably, so then
        // nothing borrows it, and nothing else runs until this returns.
        let buffer = unsafe {
            if self.writer.try_borrow_unguarded().is_err() {
                return false;
            }
            (*self.writer.as_ptr()).buffer_mut()
        };
        let len = buffer.len();
        let has_line = len != 0 && buffer[len - 1] == b'\n';
        let room = buffer.spare_capacity_mut();
        if has_line || bytes.len() >= room.len() {
            return false;
        }
        for (place, &byte) in room.iter_mut().zip(bytes) {
            if byte == b'\n' {
                return false;
            }
            place.write(byte);
        }
        // SAFETY: the loop has written these.
        unsafe { buffer.set_len(len + bytes.len()) };
        true
    }

    #[inline(never)]
    fn write(&mut self, text: &str) -> fmt::Result {
        let mut writer = self.writer.borrow_mut();
        // The flag is clear between the pieces, where a `Display` may do a checked write of its own.
        // SAFETY: a `Line` exists only while stdout's lock is held.
        let set_printing = |is_printing| unsafe { IS_PRINTING = is_printing };
        set_printing(self.is_print);
        let result = writer.write_all(text.as_bytes());
        set_printing(false);
        result.map_err(|error| {
            self.result = Err(error);
            fmt::Error
        })
    }

    #[inline(never)]
    fn encode(&mut self, character: char) -> fmt::Result {
        self.write(character.encode_utf8(&mut [0; 4]))
    }
}

/// From this length on, a text is searched and copied faster by words.
const LONG: usize = 32;

impl fmt::Write for Line<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if text.len() < LONG && self.append(text.as_bytes()) { Ok(()) } else { self.write(text) }
    }

    /// Padding comes one character at a time.
    fn write_char(&mut self, character: char) -> fmt::Result {
        let is_done = character.is_ascii() && self.append(&[character as u8]);
        if is_done { Ok(()) } else { self.encode(character) }
    }
}

pub fn write_fmt(lock: &StdoutLock<'_>, text: Arguments<'_>, is_print: bool) -> io::Result<()> {
    let mut line = Line { is_print, writer: &lock.inner, result: Ok(()) };
    if fmt::write(&mut line, text).is_err() {
        line.result?;
        panic!(
            "a formatting trait implementation returned an error when the underlying stream did not"
        );
    }
    Ok(())
}
