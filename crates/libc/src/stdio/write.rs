//! Writing. What one call writes comes out in one piece.

use core::{mem::MaybeUninit, num::NonZero, slice};

use gpu_rt_abi::{
    call::{Op, errno::EIO},
    ring::MAX_WRITE,
};

use super::{
    EOF, File, STDERR,
    arguments::Arguments,
    format::{Window, format},
    status, stdout,
};
use crate::{
    errno, host,
    malloc::{free, malloc},
    text::Text,
};

/// Most messages fit here, and need no heap.
const INLINE: usize = 256;

/// Returns how many of `bytes` are written, or for a buffered stream accepted. A count below their
/// length means an error.
fn write_counted(file: &File, bytes: &[u8]) -> usize {
    if file.is_buffered() && bytes.len() <= MAX_WRITE {
        file.check(host::post(file.descriptor, bytes)).map_or(0, |()| bytes.len())
    } else {
        write_and_wait(file, bytes)
    }
}

#[inline(never)]
fn write_and_wait(file: &File, bytes: &[u8]) -> usize {
    let mut total = 0;
    while let Some(remaining @ [_, ..]) = bytes.get(total..) {
        let count = file.request(Op::Write).send_with(remaining);
        match file.check(count.and_then(|count| NonZero::new(count).or_else(|| errno::fail(EIO)))) {
            Some(count) => total += count.get() as usize,
            None => break,
        }
    }
    total
}

fn write(file: &File, bytes: &[u8]) -> Option<()> {
    (write_counted(file, bytes) == bytes.len()).then_some(())
}

/// Writes what `compose` puts out, and returns its length.
///
/// A long message is composed again, on the heap. If that is full, it goes out in pieces: torn
/// output is better than lost output.
#[inline]
fn write_composed(file: &File, compose: impl Fn(&mut Window<'_>)) -> Option<usize> {
    let mut inline = [MaybeUninit::uninit(); INLINE];
    let (mut buffer, mut block, mut written) = (&mut inline[..], None, 0);
    let result = loop {
        let mut window = Window::new(buffer, written);
        compose(&mut window);
        let (len, shown) = (window.len(), window.shown());
        if block.is_none() && written == 0 && shown.len() < len {
            block = malloc(len);
            if let Some(block) = block {
                // SAFETY: the block is new, and this long.
                buffer = unsafe { slice::from_raw_parts_mut(block.as_ptr().cast(), len) };
                continue;
            }
        }
        written += shown.len();
        let result = write(file, shown);
        if result.is_none() || written >= len {
            break result;
        }
    };
    if block.is_some() {
        // SAFETY: the block is from `malloc`, and its last use is above.
        unsafe { free(block) };
    }
    result.map(|()| written)
}

#[inline(never)]
pub fn write_parts(file: &File, parts: &[&[u8]]) -> Option<usize> {
    write_composed(file, |window| parts.iter().for_each(|part| window.put(part)))
}

/// The result of a `printf`.
fn count(len: Option<usize>) -> i32 {
    len.and_then(|len| len.try_into().ok().or_else(|| errno::fail(errno::OVERFLOW))).unwrap_or(-1)
}

#[inline(never)]
#[unsafe(no_mangle)]
pub extern "C" fn vfprintf(file: &File, template: Text, arguments: Arguments<'_>) -> i32 {
    count(write_composed(file, |window| format(window, template, arguments.clone())))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vsnprintf(
    to: *mut u8,
    size: usize,
    template: Text,
    arguments: Arguments<'_>,
) -> i32 {
    // SAFETY: the caller has room for `size` bytes, or for as many as come out and a NUL.
    unsafe {
        let mut window = Window::from_raw(to, size.saturating_sub(1));
        format(&mut window, template, arguments);
        if size != 0 {
            to.add(window.shown().len()).write(0);
        }
        count(Some(window.len()))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fwrite(from: *const u8, size: usize, count: usize, file: &File) -> usize {
    if size == 0 || count == 0 {
        return 0;
    }
    // SAFETY: the caller passes this many elements.
    write_counted(file, unsafe { slice::from_raw_parts(from, size * count) }) / size
}

#[unsafe(no_mangle)]
extern "C" fn fputs(text: Text, file: &File) -> i32 {
    status(write(file, text.bytes()))
}

#[unsafe(no_mangle)]
extern "C" fn puts(text: Text) -> i32 {
    count(write_parts(stdout, &[text.bytes(), b"\n"]))
}

#[unsafe(no_mangle)]
extern "C" fn fputc(character: i32, file: &File) -> i32 {
    write(file, &[character as u8]).map_or(EOF, |()| character & 0xff)
}

#[unsafe(no_mangle)]
extern "C" fn putc(character: i32, file: &File) -> i32 {
    fputc(character, file)
}

#[unsafe(no_mangle)]
extern "C" fn putchar(character: i32) -> i32 {
    fputc(character, stdout)
}

#[unsafe(no_mangle)]
extern "C" fn perror(label: Option<Text>) {
    let label = label.as_ref().map_or(&[][..], Text::bytes);
    let mut buffer = [MaybeUninit::uninit(); errno::TEXT_SIZE];
    let reason = errno::describe(errno::get(), &mut buffer);
    write_parts(&STDERR, &[label, if label.is_empty() { b"" } else { b": " }, reason, b"\n"]);
}
