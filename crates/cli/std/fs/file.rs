//! Open files.

use super::{FileAttr, FilePermissions, FileTimes, at};
use crate::{
    fmt,
    fs::TryLockError,
    io::{self, SeekFrom},
    ops::Deref,
    os::fd::AsRawFd,
    path::Path,
    sys::{
        abi::{Locking, Op, OpenFlags, Plain, Whence},
        fd::{FileDesc, wraps_descriptor},
    },
};

#[derive(Clone, Debug)]
pub struct OpenOptions(OpenFlags);

macro_rules! options {
    ($($name:ident: $flag:ident),*) => {$(
        pub fn $name(&mut self, on: bool) {
            self.0.set(OpenFlags::$flag, on);
        }
    )*};
}

impl OpenOptions {
    pub fn new() -> Self {
        Self(OpenFlags::default())
    }

    options!(read: READ, write: WRITE, append: APPEND, truncate: TRUNCATE);
    options!(create: CREATE, create_new: CREATE_NEW);
}

pub struct File(FileDesc);
wraps_descriptor!(File(FileDesc));

/// Reading and writing are the descriptor's.
impl Deref for File {
    type Target = FileDesc;

    fn deref(&self) -> &FileDesc {
        &self.0
    }
}

impl File {
    pub fn open(path: &Path, options: &OpenOptions) -> io::Result<Self> {
        FileDesc::create(at(Op::Open, path).args(options.0.0, 0)).map(Self)
    }

    pub fn duplicate(&self) -> io::Result<Self> {
        self.try_clone().map(Self)
    }

    pub fn file_attr(&self) -> io::Result<FileAttr> {
        FileAttr::fetch(self.request(Op::Metadata))
    }

    pub fn set_permissions(&self, permissions: FilePermissions) -> io::Result<()> {
        self.request(Op::SetMode).args(permissions.mode, 0).run()
    }

    pub fn set_times(&self, times: FileTimes) -> io::Result<()> {
        self.request(Op::SetTimes).input(times.0.as_bytes()).run()
    }

    pub fn truncate(&self, len: u64) -> io::Result<()> {
        self.request(Op::SetLen).args(len, 0).run()
    }

    pub fn flush(&self) -> io::Result<()> {
        Ok(())
    }

    pub fn fsync(&self) -> io::Result<()> {
        self.request(Op::Sync).run()
    }

    pub fn datasync(&self) -> io::Result<()> {
        self.request(Op::Sync).args(true.into(), 0).run()
    }

    pub fn seek(&self, to: SeekFrom) -> io::Result<u64> {
        let (whence, offset) = match to {
            SeekFrom::Start(offset) => (Whence::Start, offset),
            SeekFrom::Current(offset) => (Whence::Current, offset as u64),
            SeekFrom::End(offset) => (Whence::End, offset as u64),
        };
        self.request(Op::Seek).args(whence as u64, offset).send()
    }

    pub fn tell(&self) -> io::Result<u64> {
        self.seek(SeekFrom::Current(0))
    }

    /// Leaves finding the length to seeking, which also works for a block device.
    pub fn size(&self) -> Option<io::Result<u64>> {
        None
    }

    fn change_lock(&self, how: Locking) -> io::Result<()> {
        self.request(Op::Lock).args(how as u64, 0).run()
    }

    fn try_change_lock(&self, how: Locking) -> Result<(), TryLockError> {
        self.change_lock(how).map_err(|error| match error.kind() {
            io::ErrorKind::WouldBlock => TryLockError::WouldBlock,
            _ => TryLockError::Error(error),
        })
    }

    pub fn lock(&self) -> io::Result<()> {
        self.change_lock(Locking::Exclusive)
    }

    pub fn lock_shared(&self) -> io::Result<()> {
        self.change_lock(Locking::Shared)
    }

    pub fn try_lock(&self) -> Result<(), TryLockError> {
        self.try_change_lock(Locking::TryExclusive)
    }

    pub fn try_lock_shared(&self) -> Result<(), TryLockError> {
        self.try_change_lock(Locking::TryShared)
    }

    pub fn unlock(&self) -> io::Result<()> {
        self.change_lock(Locking::Unlock)
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("File").field("fd", &self.as_raw_fd()).finish()
    }
}
