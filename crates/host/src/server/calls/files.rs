//! Opening files, and all that can be done to one but reading and writing.

use std::{
    fs::{self, File, Permissions},
    io::{self, Seek, SeekFrom},
    os::{
        fd::OwnedFd,
        unix::fs::{MetadataExt, PermissionsExt},
    },
    path::Path,
    time::{SystemTime, UNIX_EPOCH},
};

use gpu_rt_abi::call::{Locking, Metadata, OpenFlags, Status, Times, Timestamp, Whence};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, futimens, utimensat};

use super::{Handle, as_path, invalid, uninterrupted, value, variant};
use crate::server::handles::Handles;

const NANOSECONDS: u64 = 1_000_000_000;

pub fn open(handles: &Handles, path: &Path, flags: u64) -> io::Result<u32> {
    let flags = OpenFlags::from_bits(flags).ok_or_else(invalid)?;
    let file = File::options()
        .read(flags.contains(OpenFlags::READ))
        .write(flags.contains(OpenFlags::WRITE))
        .append(flags.contains(OpenFlags::APPEND))
        .truncate(flags.contains(OpenFlags::TRUNCATE))
        .create(flags.contains(OpenFlags::CREATE))
        .create_new(flags.contains(OpenFlags::CREATE_NEW))
        .open(path)?;
    handles.insert(file, format!("`{}`", path.display()))
}

/// The descriptors of a new pipe's reader and writer.
pub fn pipe(handles: &Handles) -> io::Result<[u32; 2]> {
    let (reader, writer) = io::pipe()?;
    let insert = |end: OwnedFd| handles.insert(end.into(), "a pipe".into());
    Ok([insert(reader.into())?, insert(writer.into())?])
}

pub fn seek(mut file: &File, whence: u64, offset: u64) -> io::Result<u64> {
    file.seek(match variant(whence, Whence::from_number)? {
        Whence::Start => SeekFrom::Start(offset),
        Whence::Current => SeekFrom::Current(offset as i64),
        Whence::End => SeekFrom::End(offset as i64),
    })
}

pub fn sync(handle: &Handle, only_data: bool) -> io::Result<()> {
    if only_data { handle.file.sync_data() } else { handle.file.sync_all() }
}

pub fn lock(file: &File, how: u64) -> io::Result<()> {
    match variant(how, Locking::from_number)? {
        Locking::Exclusive => uninterrupted(|| file.lock()),
        Locking::Shared => uninterrupted(|| file.lock_shared()),
        Locking::TryExclusive => Ok(file.try_lock()?),
        Locking::TryShared => Ok(file.try_lock_shared()?),
        Locking::Unlock => file.unlock(),
    }
}

pub fn permissions(mode: u64) -> Permissions {
    Permissions::from_mode(mode as u32)
}

pub fn status(file: &fs::Metadata) -> Status {
    Status {
        metadata: Metadata { len: file.len(), mode: file.mode().into() },
        times: Times { accessed: stamp(file.accessed()), modified: stamp(file.modified()) },
        created: stamp(file.created()),
    }
}

fn stamp(time: io::Result<SystemTime>) -> Timestamp {
    let since_epoch = match time.map(|time| time.duration_since(UNIX_EPOCH)) {
        Ok(Ok(after)) => after.as_nanos() as i128,
        Ok(Err(before)) => -(before.duration().as_nanos() as i128),
        Err(_) => return Timestamp::NONE,
    };
    Timestamp {
        seconds: since_epoch.div_euclid(NANOSECONDS.into()) as i64,
        nanoseconds: since_epoch.rem_euclid(NANOSECONDS.into()) as u64,
    }
}

fn timestamps(input: &[u8]) -> io::Result<Timestamps> {
    let Times { accessed, modified } = value(input)?;
    let convert = |Timestamp { seconds, nanoseconds }| Timespec {
        tv_sec: seconds,
        tv_nsec: if nanoseconds < NANOSECONDS { nanoseconds as i64 } else { UTIME_OMIT },
    };
    Ok(Timestamps { last_access: convert(accessed), last_modification: convert(modified) })
}

pub fn set_times(file: &File, input: &[u8]) -> io::Result<()> {
    Ok(futimens(file, &timestamps(input)?)?)
}

pub fn set_path_times(input: &[u8], follow: bool) -> io::Result<()> {
    let (times, path) = input.split_at_checked(size_of::<Times>()).ok_or_else(invalid)?;
    let flags = if follow { AtFlags::empty() } else { AtFlags::SYMLINK_NOFOLLOW };
    Ok(utimensat(CWD, as_path(path), &timestamps(times)?, flags)?)
}
