//! The host's files.
//!
//! A large read or write goes by the copy engine, straight to or from its place in device memory.
//! [`read`] is the fastest way to load a file.

use alloc::{string::String, vec::Vec};
use core::fmt;

use gpu_rt_abi::call::{self, Op, OpenFlags, Whence, errno};

use crate::{
    channel::Request,
    io::{self, Descriptor, Error, Read, Seek, SeekFrom, Write},
    path::Path,
};

/// The whole contents of a file.
pub fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The whole contents of a UTF-8 file.
pub fn read_to_string(path: impl AsRef<Path>) -> io::Result<String> {
    let mut text = String::new();
    File::open(path)?.read_to_string(&mut text)?;
    Ok(text)
}

/// Creates or replaces a file.
pub fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> io::Result<()> {
    File::create(path)?.write_all(contents.as_ref())
}

/// What the host knows of the file at `path`, following links.
pub fn metadata(path: impl AsRef<Path>) -> io::Result<Metadata> {
    at(Op::PathMetadata, path.as_ref()).fetch().map(Metadata).map_err(Error::from_raw_os_error)
}

/// Removes a file.
pub fn remove_file(path: impl AsRef<Path>) -> io::Result<()> {
    io::call(at(Op::RemoveFile, path.as_ref())).map(drop)
}

fn at(op: Op, path: &Path) -> Request<'_> {
    Request::new(op).input(path.as_os_str().as_encoded_bytes())
}

/// An open file. Threads may share one through `&File`.
#[derive(Debug)]
pub struct File(Descriptor);

impl File {
    /// Opens a file for reading.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::options().read(true).open(path)
    }

    /// Creates or empties a file, and opens it for writing.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::options().write(true).create(true).truncate(true).open(path)
    }

    /// Options with nothing set.
    pub fn options() -> OpenOptions {
        OpenOptions::new()
    }

    /// What the host knows of the file.
    pub fn metadata(&self) -> io::Result<Metadata> {
        self.0.request(Op::Metadata).fetch().map(Metadata).map_err(Error::from_raw_os_error)
    }

    /// Cuts the file to `len` bytes, or extends it with zeros.
    pub fn set_len(&self, len: u64) -> io::Result<()> {
        io::call(self.0.request(Op::SetLen).args(len, 0)).map(drop)
    }

    /// Waits until all that has been written is on the file's storage.
    pub fn sync_all(&self) -> io::Result<()> {
        io::call(self.0.request(Op::Sync)).map(drop)
    }
}

impl Drop for File {
    fn drop(&mut self) {
        let _ = self.0.request(Op::Close).send();
    }
}

macro_rules! file_traits {
    ($($file:ty),*) => {$(
        io::write_to_descriptor!($file, file => file.0);

        impl Read for $file {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                self.0.read(buffer)
            }

            fn read_to_end(&mut self, bytes: &mut Vec<u8>) -> io::Result<usize> {
                let position = self.stream_position().unwrap_or(0);
                let expected = self.metadata()?.len().saturating_sub(position);
                self.0.read_to_end(bytes, expected as usize)
            }
        }

        impl Seek for $file {
            fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
                let too_far = |_| Error::from_raw_os_error(errno::INVALID);
                let (whence, offset) = match to {
                    SeekFrom::Start(offset) => (Whence::Start, offset.try_into().map_err(too_far)?),
                    SeekFrom::Current(offset) => (Whence::Current, offset),
                    SeekFrom::End(offset) => (Whence::End, offset),
                };
                io::call(self.0.request(Op::Seek).args(whence as u64, offset as u64))
            }
        }
    )*};
}
file_traits!(File, &File);

/// How to open a file.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions(OpenFlags);

macro_rules! options {
    ($($(#[$doc:meta])* $name:ident: $flag:ident,)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, $name: bool) -> &mut Self {
            self.0.set(OpenFlags::$flag, $name);
            self
        }
    )*};
}

impl OpenOptions {
    /// Options with nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    options! {
        /// Whether the file can be read.
        read: READ,
        /// Whether the file can be written.
        write: WRITE,
        /// Whether each write goes to the end of the file.
        append: APPEND,
        /// Whether the file is emptied.
        truncate: TRUNCATE,
        /// Whether a missing file is created.
        create: CREATE,
        /// Whether the file is created and must not exist.
        create_new: CREATE_NEW,
    }

    /// Opens the file at `path`.
    pub fn open(&self, path: impl AsRef<Path>) -> io::Result<File> {
        let descriptor = io::call(at(Op::Open, path.as_ref()).args(self.0.bits(), 0))?;
        Ok(File(Descriptor(descriptor as u32)))
    }
}

/// What the host knows of a file.
#[derive(Clone)]
pub struct Metadata(call::Metadata);

impl Metadata {
    const TYPE_BITS: u64 = 0o170_000;

    /// The length in bytes.
    #[expect(clippy::len_without_is_empty, reason = "`std` has no such method either")]
    pub fn len(&self) -> u64 {
        self.0.len
    }

    /// Whether it is a regular file.
    pub fn is_file(&self) -> bool {
        self.0.mode & Self::TYPE_BITS == 0o100_000
    }

    /// Whether it is a directory.
    pub fn is_dir(&self) -> bool {
        self.0.mode & Self::TYPE_BITS == 0o040_000
    }
}

impl fmt::Debug for Metadata {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
