//! Writes that must complete, since the program will not see their count.

use std::{
    fs::File,
    io::{self, ErrorKind, Write},
    iter,
};

use rustix::event::{PollFd, PollFlags, poll};

/// Writes all of `bytes`, and waits whenever a non-blocking `file` is full.
pub fn write_all_blocking(mut file: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(count) => bytes = &bytes[count..],
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            // If `poll` fails, the next `write` reports the cause or leads here again.
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                let _ = poll(&mut [PollFd::new(file, PollFlags::OUT)], None);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Splits `bytes` into chunks of at most `max_len` bytes, each ending at its last newline if it has
/// one. So only a line that is longer than `max_len` is split.
pub fn split_at_lines(mut bytes: &[u8], max_len: usize) -> impl Iterator<Item = &[u8]> {
    iter::from_fn(move || {
        let len = match bytes.get(..max_len) {
            Some(chunk) if bytes.len() > max_len => {
                chunk.iter().rposition(|&byte| byte == b'\n').map_or(max_len, |index| index + 1)
            }
            _ => bytes.len(),
        };
        bytes.split_off(..len).filter(|chunk| !chunk.is_empty())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_line_is_split() {
        let chunks: Vec<_> = split_at_lines(b"a\nb\ncc\nlong line\nd\ne", 5).collect();
        assert_eq!(chunks, [&b"a\nb\n"[..], b"cc\n", b"long ", b"line\n", b"d\ne"]);
    }
}
