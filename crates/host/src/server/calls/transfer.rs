//! Moves bytes between a descriptor and the caller's buffer.

use std::{
    io::{self, Read, Seek, SeekFrom, Write},
    os::unix::fs::FileExt,
};

use super::{Caller, Handle, uninterrupted};
use crate::{copier::CHUNK, server::output::write_all_blocking};

/// The most bytes that one `write` system call transfers on Linux.
const MAX_WRITE_LEN: u64 = 0x7fff_f000;

/// Writes the input, or with no input the caller's buffer, as one `write` system call would.
pub fn write(caller: &Caller, handle: &Handle, input: &[u8]) -> io::Result<u64> {
    let mut total = 0;
    let result = for_each_chunk(caller, handle, input, MAX_WRITE_LEN, |chunk| {
        let count = uninterrupted(|| (&handle.file).write(chunk))?;
        total += count as u64;
        // A short write ends the call. Its count is the result, or this error if nothing was written.
        if count == chunk.len() { Ok(()) } else { Err(io::ErrorKind::WriteZero.into()) }
    });
    // After some bytes are written, an error is left for the next call to meet.
    if total == 0 { result.map(|()| 0) } else { Ok(total) }
}

/// Writes all of the input, or with no input all of the caller's buffer.
pub fn write_all(
    caller: &Caller,
    handle: &Handle,
    input: &[u8],
    keeps_error: bool,
) -> io::Result<()> {
    let write = || {
        for_each_chunk(caller, handle, input, u64::MAX, |chunk| {
            write_all_blocking(&handle.file, chunk)
        })
    };
    if keeps_error { handle.write_keeping_error(write) } else { write() }
}

/// Passes `write_chunk` the input, or with no input at most `max_len` bytes of the caller's buffer.
/// The pinned buffers are not held meanwhile, since a write may block.
fn for_each_chunk(
    caller: &Caller,
    handle: &Handle,
    input: &[u8],
    max_len: u64,
    mut write_chunk: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let _position = handle.lock_position();
    let len = caller.call.buffer_len.min(max_len);
    if len == 0 {
        return write_chunk(input);
    }
    // Another process could write between two system calls, and so into the middle of an append.
    let must_be_whole = handle.is_file && handle.may_share_offset;
    let chunk_len = len.min(if must_be_whole { MAX_WRITE_LEN } else { CHUNK as u64 });
    let mut buffer: Vec<u8> = bytemuck::allocation::try_zeroed_vec(chunk_len as usize)
        .map_err(|()| io::Error::from_raw_os_error(libc::ENOMEM))?;
    for offset in (0..len).step_by(chunk_len as usize) {
        let chunk = &mut buffer[..(len - offset).min(chunk_len) as usize];
        caller.host.copier.download_parallel(caller.call.buffer.wrapping_add(offset), chunk)?;
        write_chunk(chunk)?;
    }
    Ok(())
}

pub fn read(caller: &Caller, handle: &Handle) -> io::Result<u64> {
    let (mut file, wanted) = (&handle.file, caller.call.buffer_len);
    let _position = handle.lock_position();
    if handle.is_file && wanted > CHUNK as u64 {
        let start = file.stream_position()?;
        let len = wanted.min(file.metadata()?.len().saturating_sub(start)) as usize;
        let fill = |offset: usize, buffer: &mut [u8]| file.read_at(buffer, start + offset as u64);
        let len = caller.host.copier.upload_parallel(caller.call.buffer, len, fill)?;
        // A few bytes belong in the mailbox, and a file in /proc has bytes but no length.
        if len > caller.room() {
            file.seek(SeekFrom::Start(start + len as u64))?;
            return Ok(len as u64);
        }
    }
    let mut buffer = caller.chunk();
    let len = uninterrupted(|| file.read(&mut buffer))?;
    caller.output(&buffer[..len])
}
