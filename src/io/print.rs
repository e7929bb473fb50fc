//! Formats a whole message before it writes any, so that no other thread's output can tear it.

use alloc::vec::Vec;
use core::{
    fmt::{self, Arguments},
    mem::MaybeUninit,
};

use gpu_rt_abi::call::{STDERR, STDOUT};

use super::{Error, Result};
use crate::{channel, sys};

/// Most lines fit here, and need no heap.
const INLINE: usize = 256;

/// From this length on, a text is worth a call of `memcpy`.
const LONG: usize = 16;

type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// `inline` comes first, and so is aligned for the ring to load words.
#[repr(C)]
struct Message<'a> {
    inline: [MaybeUninit<u8>; INLINE],
    /// The bytes in `inline`, which follow those in `spilled`.
    len: usize,
    spilled: Vec<u8>,
    sink: Sink<'a>,
    result: Result<()>,
}

impl Message<'_> {
    #[inline(never)]
    fn append(&mut self, text: &str) -> fmt::Result {
        if let Some(room) = self.inline.get_mut(self.len..self.len + text.len()) {
            room.write_copy_of_slice(text.as_bytes());
            self.len += text.len();
            return Ok(());
        }
        self.result = self.spill(text.as_bytes());
        self.result.as_ref().map_or(Err(fmt::Error), |()| Ok(()))
    }

    #[inline(never)]
    fn encode(&mut self, character: char) -> fmt::Result {
        self.append(character.encode_utf8(&mut [0; 4]))
    }

    /// Moves the inline bytes and `more` to the heap. If that is full, the message goes out in
    /// pieces: torn output is better than lost output.
    #[cold]
    #[inline(never)]
    fn spill(&mut self, more: &[u8]) -> Result<()> {
        // SAFETY: `write_str` has initialized the first `len` bytes.
        let inline = unsafe { self.inline[..core::mem::take(&mut self.len)].assume_init_ref() };
        if self.spilled.try_reserve(inline.len() + more.len()).is_ok() {
            self.spilled.extend_from_slice(inline);
            self.spilled.extend_from_slice(more);
            return Ok(());
        }
        [&core::mem::take(&mut self.spilled), inline, more]
            .into_iter()
            .try_for_each(&mut *self.sink)
    }
}

// The two common cases call nothing and have no locals, so they have few registers to save.
impl fmt::Write for Message<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        match self.inline.get_mut(self.len..self.len + text.len()) {
            Some(room) if text.len() < LONG => {
                room.iter_mut().zip(text.bytes()).for_each(|(place, byte)| _ = place.write(byte));
                self.len += text.len();
                Ok(())
            }
            _ => self.append(text),
        }
    }

    /// Padding comes one character at a time.
    fn write_char(&mut self, character: char) -> fmt::Result {
        let len = self.len;
        match self.inline.get_mut(len) {
            Some(room) if character.is_ascii() => {
                room.write(character as u8);
                self.len = len + 1;
                Ok(())
            }
            _ => self.encode(character),
        }
    }
}

/// Hands the formatted `text` to `sink` in one piece.
#[inline(never)]
pub fn format(text: Arguments<'_>, sink: Sink<'_>) -> Result<()> {
    if let Some(text) = text.as_str() {
        return sink(text.as_bytes());
    }
    let inline = [MaybeUninit::uninit(); INLINE];
    let mut message = Message { inline, len: 0, spilled: Vec::new(), sink, result: Ok(()) };
    if fmt::write(&mut message, text).is_err() {
        message.result?;
        panic!("a formatting trait implementation returned an error when the stream did not");
    }
    if message.spilled.is_empty() {
        // SAFETY: `write_str` has initialized the first `len` bytes.
        return (message.sink)(unsafe { message.inline[..message.len].assume_init_ref() });
    }
    message.spill(&[])?;
    (message.sink)(&message.spilled)
}

#[track_caller]
fn print_to(descriptor: u32, name: &str, text: Arguments<'_>) {
    let sink = &mut |bytes: &[u8]| sys::print(descriptor, bytes).map_err(Error::from_raw_os_error);
    if let Err(error) = format(text, sink) {
        panic!("failed printing to {name}: {error}");
    }
}

#[doc(hidden)]
#[track_caller]
pub fn print(text: Arguments<'_>) {
    print_to(STDOUT, "stdout", text);
}

#[doc(hidden)]
#[track_caller]
pub fn eprint(text: Arguments<'_>) {
    print_to(STDERR, "stderr", text);
}

/// Prints to stderr even if the program has ended, and ignores a failure.
pub fn last_words(text: Arguments<'_>) {
    let _ = format(text, &mut |bytes| {
        channel::post_fatal_message(STDERR, bytes).map_err(Error::from_raw_os_error)
    });
}

/// Prints to stdout, in one piece.
///
/// # Panics
///
/// Panics if the write fails. This may return before the host has done the write. If it then fails,
/// the program ends with the status of a panic, and none of its later host calls takes effect.
#[macro_export]
macro_rules! print {
    ($($text:tt)*) => { $crate::__private::print(::core::format_args!($($text)*)) };
}

/// [`print!`] with a newline.
#[macro_export]
macro_rules! println {
    () => { $crate::print!("\n") };
    ($($text:tt)*) => { $crate::print!("{}\n", ::core::format_args!($($text)*)) };
}

/// [`print!`] to stderr.
#[macro_export]
macro_rules! eprint {
    ($($text:tt)*) => { $crate::__private::eprint(::core::format_args!($($text)*)) };
}

/// [`println!`] to stderr.
#[macro_export]
macro_rules! eprintln {
    () => { $crate::eprint!("\n") };
    ($($text:tt)*) => { $crate::eprint!("{}\n", ::core::format_args!($($text)*)) };
}
