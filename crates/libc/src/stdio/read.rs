//! Reading. One call takes its bytes in one piece, whatever other threads read.

use core::{
    mem::{self, MaybeUninit},
    ops::Range,
    ptr::{self, NonNull},
    slice,
    sync::atomic::Ordering::Relaxed,
};

use gpu_rt_abi::call::Op;

use super::{EOF, File, stdin};
use crate::{
    malloc::{Block, free, malloc, realloc},
    process::atexit,
};

/// The room before each read, for `ungetc`.
const PUSHBACK: usize = 16;
const CAPACITY: usize = 8 << 10;

/// What has been read ahead.
pub struct Input {
    /// [`CAPACITY`] bytes from `malloc`, from the first need on.
    buffer: Block,
    unread: Range<usize>,
    /// Whether [`return_unread_stdin`] is registered and has not run.
    has_exit_handler: bool,
}

// SAFETY: the buffer belongs to this value alone.
unsafe impl Send for Input {}

impl Input {
    pub const EMPTY: Self =
        Self { buffer: None, unread: PUSHBACK..PUSHBACK, has_exit_handler: false };

    pub fn unread(&self) -> &[u8] {
        // SAFETY: the range lies in the buffer, and a read or `ungetc` has filled it.
        self.buffer.map_or(&[], |buffer| unsafe {
            slice::from_raw_parts(buffer.as_ptr().add(self.unread.start), self.unread.len())
        })
    }

    pub fn consume(&mut self, len: usize) {
        self.unread.start = self.unread.end.min(self.unread.start + len);
    }

    /// The unread bytes, after a read if there were none. They are empty at the end or an error.
    #[inline]
    pub fn fill(&mut self, file: &File) -> &[u8] {
        if self.unread.is_empty() {
            let room = file.check(self.room());
            let len = room.map_or(0, |room| read(file, &mut room[PUSHBACK..]));
            self.unread = PUSHBACK..PUSHBACK + len;
            if ptr::eq(file, stdin) && !mem::replace(&mut self.has_exit_handler, true) {
                atexit(return_unread_stdin);
            }
        }
        self.unread()
    }

    pub fn release(&mut self) {
        // SAFETY: the buffer is from `malloc`, and is forgotten here.
        unsafe { free(mem::replace(self, Self::EMPTY).buffer) }
    }

    fn room(&mut self) -> Option<&mut [MaybeUninit<u8>; CAPACITY]> {
        self.buffer = self.buffer.or_else(|| malloc(CAPACITY));
        // SAFETY: the buffer is this long, and borrowed with `self`.
        Some(unsafe { self.buffer?.cast().as_mut() })
    }

    /// Hands `keep` the bytes up to and including `delimiter`, at most `limit`, with the number of
    /// those before them. Returns the number of all, unless `keep` fails or there are none.
    fn take_until(
        &mut self,
        file: &File,
        delimiter: u8,
        limit: usize,
        mut keep: impl FnMut(usize, &[u8]) -> Option<()>,
    ) -> Option<usize> {
        let mut total = 0;
        while total < limit {
            let unread = self.fill(file);
            let unread = &unread[..unread.len().min(limit - total)];
            let found = unread.iter().position(|&byte| byte == delimiter);
            let len = found.map_or(unread.len(), |index| index + 1);
            if len == 0 {
                return (total != 0).then_some(total);
            }
            keep(total, &unread[..len])?;
            self.consume(len);
            total += len;
            if found.is_some() {
                break;
            }
        }
        Some(total)
    }
}

/// Leaves the input that the program has not read to the next process. If a later exit handler reads
/// more, that registers this function again. A thread that is still reading keeps its buffer.
extern "C" fn return_unread_stdin() {
    stdin.input.try_with(|input| {
        input.has_exit_handler = false;
        stdin.return_unread_input(input);
    });
}

/// One read, unless the stream has ended. It gives 0 then, and at an error.
#[inline(never)]
fn read(file: &File, buffer: &mut [MaybeUninit<u8>]) -> usize {
    if file.has_ended.load(Relaxed) {
        return 0;
    }
    let len = file.check(file.request(Op::Read).receive(buffer)).map(<[u8]>::len);
    file.has_ended.store(len == Some(0), Relaxed);
    len.unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fread(
    to: *mut MaybeUninit<u8>,
    size: usize,
    count: usize,
    file: &File,
) -> usize {
    if size == 0 || count == 0 {
        return 0;
    }
    // SAFETY: the caller has room for the elements.
    let to = unsafe { slice::from_raw_parts_mut(to, size * count) };
    file.input.with(|input| {
        let mut total = 0;
        while let rest @ [_, ..] = &mut to[total..] {
            // A large read goes straight to its place, by the copy engine.
            let len = if input.unread().is_empty() && rest.len() >= CAPACITY {
                read(file, rest)
            } else {
                let unread = input.fill(file);
                let len = unread.len().min(rest.len());
                rest[..len].write_copy_of_slice(&unread[..len]);
                input.consume(len);
                len
            };
            if len == 0 {
                break;
            }
            total += len;
        }
        total / size
    })
}

#[unsafe(no_mangle)]
extern "C" fn fgetc(file: &File) -> i32 {
    file.input.with(|input| {
        let next = input.fill(file).first().map_or(EOF, |&byte| byte.into());
        input.consume(1);
        next
    })
}

#[unsafe(no_mangle)]
extern "C" fn getc(file: &File) -> i32 {
    fgetc(file)
}

#[unsafe(no_mangle)]
extern "C" fn getchar() -> i32 {
    fgetc(stdin)
}

#[unsafe(no_mangle)]
extern "C" fn ungetc(character: i32, file: &File) -> i32 {
    let pushed = file.input.with(|input| {
        let start = input.unread.start.checked_sub(1).filter(|_| character != EOF)?;
        let byte = *input.room()?[start].write(character as u8);
        input.unread.start = start;
        file.has_ended.store(false, Relaxed);
        Some(byte)
    });
    pushed.map_or(EOF, i32::from)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fgets(line: NonNull<u8>, size: i32, file: &File) -> Block {
    let limit = usize::try_from(size).ok()?.checked_sub(1)?;
    // SAFETY: the caller has room for `limit` bytes and a NUL.
    unsafe {
        let keep = |before, bytes: &[u8]| {
            line.add(before).as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            Some(())
        };
        let len = file.input.with(|input| input.take_until(file, b'\n', limit, keep))?;
        line.add(len).write(0);
    }
    Some(line)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getdelim(
    line: &mut Block,
    capacity: &mut MaybeUninit<usize>,
    delimiter: i32,
    file: &File,
) -> isize {
    // SAFETY: the caller's line is null, or is from `malloc` and comes with its capacity. It is
    // made to hold the bytes and a NUL before they are written.
    let mut keep = |before: usize, bytes: &[u8]| unsafe {
        let len = before + bytes.len();
        if line.is_none() || capacity.assume_init() <= len {
            let size = 2 * len;
            *line = Some(file.check(realloc(*line, size))?);
            capacity.write(size);
        }
        let start = (*line)?.as_ptr();
        start.add(before).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        start.add(len).write(0);
        Some(())
    };
    let len =
        file.input.with(|input| input.take_until(file, delimiter as u8, usize::MAX, &mut keep));
    len.map_or(-1, |len| len as isize)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getline(
    line: &mut Block,
    capacity: &mut MaybeUninit<usize>,
    file: &File,
) -> isize {
    // SAFETY: the caller keeps the same contract.
    unsafe { getdelim(line, capacity, b'\n'.into(), file) }
}
