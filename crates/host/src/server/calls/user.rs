//! The account that the loader runs under.

use std::{ffi::CStr, io, mem::MaybeUninit, path::PathBuf, ptr};

use super::as_path;

/// The account's home folder. `std` would look at `HOME` first, and the program has its own.
pub fn home() -> io::Result<PathBuf> {
    let (mut entry, mut found) = (MaybeUninit::uninit(), ptr::null_mut());
    let mut texts = vec![0; 16 << 10];
    // SAFETY: each pointer is to a live value, and the length is that of `texts`. An entry that
    // was found is initialized, and its strings are in `texts`.
    unsafe {
        let (room, len) = (texts.as_mut_ptr(), texts.len());
        libc::getpwuid_r(libc::getuid(), entry.as_mut_ptr(), room, len, &mut found);
        let home = found.as_ref().map(|entry| entry.pw_dir).filter(|home| !home.is_null());
        Ok(as_path(CStr::from_ptr(home.ok_or(io::ErrorKind::NotFound)?).to_bytes()).to_owned())
    }
}
