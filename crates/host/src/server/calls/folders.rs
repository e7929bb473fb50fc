//! Listing folders. The descriptor holds the position, so a listing needs no other state.

use std::{
    fs::{self, File},
    io,
    mem::MaybeUninit,
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use rustix::{
    fs::{FileType, Mode, OFlags, RawDir, openat},
    io::Errno,
};

use crate::{copier::CHUNK, server::handles::Handles};

pub fn open(handles: &Handles, path: &Path) -> io::Result<u32> {
    let folder = File::options().read(true).custom_flags(libc::O_DIRECTORY).open(path)?;
    handles.insert(folder, format!("`{}`", path.display()))
}

/// The next entries, in at most `limit` bytes. They fit because the kernel's form is longer.
pub fn read(folder: &File, limit: u64) -> io::Result<Vec<u8>> {
    let mut buffer = vec![MaybeUninit::uninit(); limit.min(CHUNK as u64) as usize];
    let mut entries = RawDir::new(folder, &mut buffer);
    let mut output = Vec::new();
    while output.is_empty() || !entries.is_buffer_empty() {
        let entry = match entries.next() {
            // A folder that has been removed has no more entries.
            None | Some(Err(Errno::NOENT)) => break,
            Some(entry) => entry?,
        };
        if !matches!(entry.file_name().to_bytes(), b"." | b"..") {
            output.push(match entry.file_type() {
                FileType::Unknown => 0,
                known => (known.as_raw_mode() >> 8) as u8,
            });
            output.extend(entry.file_name().to_bytes_with_nul());
        }
    }
    Ok(output)
}

/// The metadata of the entry called `name` itself, even if it is a link.
pub fn entry(folder: &File, name: &Path) -> io::Result<fs::Metadata> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    File::from(openat(folder, name, flags, Mode::empty())?).metadata()
}
