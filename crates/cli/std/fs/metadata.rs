//! What the host knows of a file.

use crate::{
    fmt, io,
    sys::{
        abi::{Status, Times, Timestamp},
        host::Request,
        time::{SystemTime, UNIX_EPOCH},
    },
};

const NANOSECONDS: i128 = 1_000_000_000;

#[derive(Clone)]
pub struct FileAttr(Status);

impl FileAttr {
    pub(super) fn fetch(request: Request<'_>) -> io::Result<Self> {
        request.fetch().map(Self)
    }

    pub fn size(&self) -> u64 {
        self.0.metadata.len
    }

    pub fn perm(&self) -> FilePermissions {
        FilePermissions { mode: self.0.metadata.mode }
    }

    pub fn file_type(&self) -> FileType {
        FileType::of(self.0.metadata.mode)
    }

    pub fn accessed(&self) -> io::Result<SystemTime> {
        time_of(self.0.times.accessed)
    }

    pub fn modified(&self) -> io::Result<SystemTime> {
        time_of(self.0.times.modified)
    }

    pub fn created(&self) -> io::Result<SystemTime> {
        time_of(self.0.created)
    }
}

fn time_of(Timestamp { seconds, nanoseconds }: Timestamp) -> io::Result<SystemTime> {
    if i128::from(nanoseconds) >= NANOSECONDS {
        return Err(io::const_error!(
            io::ErrorKind::Unsupported,
            "the file system does not record this time"
        ));
    }
    SystemTime::new(seconds, nanoseconds as i64)
}

fn stamp_of(time: SystemTime) -> Timestamp {
    let since_epoch = match time.sub_time(&UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i128,
        Err(before) => -(before.as_nanos() as i128),
    };
    Timestamp {
        seconds: since_epoch.div_euclid(NANOSECONDS) as i64,
        nanoseconds: since_epoch.rem_euclid(NANOSECONDS) as u64,
    }
}

#[derive(Clone, Copy, Debug)]
pub struct FileTimes(pub(super) Times);

impl Default for FileTimes {
    fn default() -> Self {
        Self(Times { accessed: Timestamp::NONE, modified: Timestamp::NONE })
    }
}

impl FileTimes {
    pub fn set_accessed(&mut self, time: SystemTime) {
        self.0.accessed = stamp_of(time);
    }

    pub fn set_modified(&mut self, time: SystemTime) {
        self.0.modified = stamp_of(time);
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct FilePermissions {
    pub(super) mode: u64,
}

impl FilePermissions {
    const WRITE_BITS: u64 = 0o222;

    pub fn readonly(&self) -> bool {
        self.mode & Self::WRITE_BITS == 0
    }

    pub fn set_readonly(&mut self, readonly: bool) {
        self.mode = self.mode & !Self::WRITE_BITS | if readonly { 0 } else { Self::WRITE_BITS };
    }
}

impl fmt::Debug for FilePermissions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FilePermissions {{ mode: {:#o} }}", self.mode)
    }
}

/// The type bits of a mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileType(u64);

impl FileType {
    pub(super) fn of(mode: u64) -> Self {
        Self(mode & 0o170_000)
    }

    pub fn is_dir(&self) -> bool {
        self.0 == 0o040_000
    }

    pub fn is_file(&self) -> bool {
        self.0 == 0o100_000
    }

    pub fn is_symlink(&self) -> bool {
        self.0 == 0o120_000
    }
}
