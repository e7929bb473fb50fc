//! `<stdio.h>`. This file has the streams; the others read, write, format and scan.
//!
//! Output has no buffer on the device, so writing takes no lock: a buffered stream posts its writes
//! to the host, and an unbuffered one waits for each result. Input has a buffer, under a [`Lock`].

mod arguments;
mod floats;
mod format;
mod read;
mod scan;
mod variadic;
mod write;

use core::{
    mem::MaybeUninit,
    ptr::{self, NonNull},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use gpu_rt_abi::call::{self, Op, OpenFlags, Whence};

use self::read::Input;
pub use self::write::write_parts;
use crate::{
    errno,
    host::Request,
    lock::Lock,
    malloc::{free, malloc},
    text::Text,
};

const EOF: i32 = -1;

/// `_IONBF`, the last of the three modes of `setvbuf`.
const UNBUFFERED: i32 = 2;

/// C's `FILE`.
pub struct File {
    descriptor: u32,
    is_buffered: AtomicBool,
    has_ended: AtomicBool,
    has_failed: AtomicBool,
    input: Lock<Input>,
}

impl File {
    const fn new(descriptor: u32) -> Self {
        let (has_ended, has_failed) = (AtomicBool::new(false), AtomicBool::new(false));
        let is_buffered = AtomicBool::new(descriptor != call::STDERR);
        Self { descriptor, is_buffered, has_ended, has_failed, input: Lock::new(Input::EMPTY) }
    }

    fn is_buffered(&self) -> bool {
        // SAFETY: C allows `setvbuf` only before any other use of the stream, so no store races with
        // this load. An atomic load would cost each write a trip to the GPU's L2 cache.
        unsafe { *self.is_buffered.as_ptr() }
    }

    /// Moves the descriptor's offset back to the first byte that the program has not read, for the
    /// next reader of the same open file. A pipe has no offset, and keeps its buffer.
    fn return_unread_input(&self, input: &mut Input) {
        let (unread_len, saved_errno) = (input.unread().len(), errno::get());
        if unread_len != 0 {
            match self.seek(Whence::Current as u64, -(unread_len as i64)) {
                Some(_) => input.consume(unread_len),
                None => _ = errno::fail::<()>(saved_errno),
            }
        }
    }

    fn request(&self, op: Op) -> Request<'static> {
        Request::new(op).on(self.descriptor)
    }

    /// Notes a failure for `ferror`.
    fn check<T>(&self, result: Option<T>) -> Option<T> {
        if result.is_none() {
            self.has_failed.store(true, Relaxed);
        }
        result
    }

    fn seek(&self, whence: u64, offset: i64) -> Option<u64> {
        self.request(Op::Seek).args(whence, offset as u64).send()
    }
}

static STDIN: File = File::new(call::STDIN);
static STDOUT: File = File::new(call::STDOUT);
pub static STDERR: File = File::new(call::STDERR);

#[unsafe(no_mangle)]
static stdin: &File = &STDIN;
#[unsafe(no_mangle)]
static stdout: &File = &STDOUT;
#[unsafe(no_mangle)]
static stderr: &File = &STDERR;

/// 0, or -1 for a failure.
fn status<T>(result: Option<T>) -> i32 {
    result.map_or(EOF, |_| 0)
}

#[unsafe(no_mangle)]
extern "C" fn fopen(path: Text, mode: Text) -> Option<NonNull<File>> {
    let has = |letter| mode.bytes().contains(&letter);
    let mut flags = match mode.peek() {
        b'r' => OpenFlags::READ,
        b'w' => OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE,
        b'a' => OpenFlags::APPEND | OpenFlags::CREATE,
        _ => return errno::fail(errno::INVALID),
    };
    if has(b'+') {
        flags |= OpenFlags::READ | OpenFlags::WRITE;
    }
    flags.set(OpenFlags::CREATE_NEW, has(b'x') && mode.peek() != b'r');

    let block = malloc(size_of::<File>())?;
    let Some(descriptor) = Request::new(Op::Open).input(path.bytes()).args(flags.bits(), 0).send()
    else {
        // SAFETY: the block is from `malloc`, and nothing else has it.
        unsafe { free(Some(block)) };
        return None;
    };
    let file = File::new(descriptor as u32);
    if mode.peek() == b'a' && !has(b'+') {
        // Only `ftell` shows this, so it may fail, as it does on a pipe.
        file.seek(Whence::End as u64, 0);
    }
    // SAFETY: the block is new, and has the size and the alignment of a `File`.
    unsafe { block.cast().write(file) };
    Some(block.cast())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fclose(stream: NonNull<File>) -> i32 {
    // SAFETY: the caller passes an open stream.
    let file = unsafe { stream.as_ref() };
    file.input.with(|input| {
        if ptr::eq(file, stdin) {
            file.return_unread_input(input);
        }
        input.release();
    });
    let closed = file.request(Op::Close).send();
    if ![stdin, stdout, stderr].into_iter().any(|standard| ptr::eq(standard, file)) {
        // SAFETY: `fopen` has allocated the stream, and the caller gives it up.
        unsafe { free(Some(stream.cast())) };
    }
    status(closed)
}

#[unsafe(no_mangle)]
extern "C" fn fflush(file: Option<&File>) -> i32 {
    let Some(file) = file else {
        return status(stdout.request(Op::FlushPosted).args(1, 0).send());
    };
    file.input.try_with(|input| file.return_unread_input(input));
    status(file.check(file.request(Op::FlushPosted).send()))
}

#[unsafe(no_mangle)]
extern "C" fn fseek(file: &File, offset: i64, whence: i32) -> i32 {
    status(file.input.with(|input| {
        let ahead = if whence == Whence::Current as i32 { input.unread().len() } else { 0 };
        file.seek(whence as u64, offset.saturating_sub(ahead as i64))?;
        input.consume(input.unread().len());
        file.has_ended.store(false, Relaxed);
        Some(())
    }))
}

#[unsafe(no_mangle)]
extern "C" fn ftell(file: &File) -> i64 {
    file.input.with(|input| {
        file.seek(Whence::Current as u64, 0)
            .map_or(-1, |at| at as i64 - input.unread().len() as i64)
    })
}

#[unsafe(no_mangle)]
extern "C" fn fgetpos(file: &File, position: &mut MaybeUninit<i64>) -> i32 {
    (*position.write(ftell(file))).min(0) as i32
}

#[unsafe(no_mangle)]
extern "C" fn fsetpos(file: &File, position: &i64) -> i32 {
    fseek(file, *position, Whence::Start as i32)
}

#[unsafe(no_mangle)]
extern "C" fn rewind(file: &File) {
    fsetpos(file, &0);
    clearerr(file);
}

#[unsafe(no_mangle)]
extern "C" fn feof(file: &File) -> i32 {
    file.has_ended.load(Relaxed).into()
}

#[unsafe(no_mangle)]
extern "C" fn ferror(file: &File) -> i32 {
    file.has_failed.load(Relaxed).into()
}

#[unsafe(no_mangle)]
extern "C" fn clearerr(file: &File) {
    file.has_ended.store(false, Relaxed);
    if file.has_failed.swap(false, Relaxed) && file.is_buffered() {
        // The host fails the stream's writes until it has returned the error that it keeps.
        let saved_errno = errno::get();
        file.request(Op::FlushPosted).send();
        errno::fail::<()>(saved_errno);
    }
}

/// Output appears at least as soon as any of the three modes promises.
#[unsafe(no_mangle)]
extern "C" fn setvbuf(file: &File, _buffer: *mut u8, mode: i32, _size: usize) -> i32 {
    if !(0..=UNBUFFERED).contains(&mode) {
        return EOF;
    }
    file.is_buffered.store(mode != UNBUFFERED, Relaxed);
    0
}

#[unsafe(no_mangle)]
extern "C" fn setbuf(file: &File, buffer: *mut u8) {
    file.is_buffered.store(!buffer.is_null(), Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn remove(path: Text) -> i32 {
    let attempt = |op| Request::new(op).input(path.bytes()).send();
    let is_folder = || errno::get() == errno::IS_FOLDER;
    status(attempt(Op::RemoveFile).or_else(|| is_folder().then(|| attempt(Op::RemoveDir))?))
}

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn rename(from: Text, to: Text) -> i32 {
    let (from, to) = (from.bytes(), to.bytes());
    let mut paths = [MaybeUninit::uninit(); gpu_rt_abi::ring::MAX_INPUT];
    let Some(paths) = paths.get_mut(..from.len() + to.len()) else {
        return status::<()>(errno::fail(call::errno::NAME_TOO_LONG));
    };
    paths[..from.len()].write_copy_of_slice(from);
    paths[from.len()..].write_copy_of_slice(to);
    // SAFETY: the two copies have filled the slice.
    let paths = unsafe { paths.assume_init_ref() };
    status(Request::new(Op::Rename).input(paths).args(from.len() as u64, 0).send())
}
