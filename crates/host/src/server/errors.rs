//! Turns an error into a number for the device, and that number into the error's text.

use std::io::{self, ErrorKind};

use parking_lot::Mutex;

/// The texts of the errors that `std` has made by itself. They are its constants and the
/// resolver's, so there are few; the limit holds whatever a program does.
static TEXTS: Mutex<Vec<String>> = Mutex::new(Vec::new());
const MOST_TEXTS: usize = 256;

/// An `errno` of the error's kind. If the error is not that `errno`, the high half is one more
/// than the index of its text.
pub fn encode(error: &io::Error) -> i64 {
    if let Some(errno) = error.raw_os_error() {
        return errno.into();
    }
    let errno = match error.kind() {
        ErrorKind::InvalidInput => libc::EINVAL,
        ErrorKind::NotFound => libc::ENOENT,
        ErrorKind::OutOfMemory => libc::ENOMEM,
        ErrorKind::TimedOut => libc::ETIMEDOUT,
        ErrorKind::Unsupported => libc::ENOSYS,
        ErrorKind::WouldBlock => libc::EWOULDBLOCK,
        _ => libc::EIO,
    };
    let (text, mut texts) = (error.to_string(), TEXTS.lock());
    if !texts.contains(&text) && texts.len() < MOST_TEXTS {
        texts.push(text.clone());
    }
    let number = texts.iter().position(|known| *known == text).map_or(0, |index| index + 1);
    (number as i64) << 32 | i64::from(errno)
}

/// The text of what [`encode`] gave, without the `errno` that `std` appends.
pub fn describe(code: u64) -> String {
    let index = ((code >> 32) as usize).wrapping_sub(1);
    TEXTS.lock().get(index).cloned().unwrap_or_else(|| {
        let text = io::Error::from_raw_os_error(code as i32).to_string();
        text.rsplit_once(" (os error").map_or(&*text, |(text, _)| text).to_owned()
    })
}
