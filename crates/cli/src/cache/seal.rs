//! The file by which an entry is known to be whole, in use, and how large and how old.
//!
//! It has a hash of the entry's contents. Reading 130 MB of standard library for each crate would
//! be slow, so it also has a hash of what `stat` said of the files when they last matched. Any write
//! changes that, and so does the date: the contents are read again each day.
//!
//! Each user of the entry has a shared lock on the seal, and has set its time of modification.

use std::{
    fs::{self, File, Metadata},
    hash::Hash,
    io::{self, BufReader},
    mem,
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use rustix::io::{FdFlags, fcntl_setfd};
use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

/// The name of the seal in its entry.
pub const FILE: &str = ".seal";

/// A file that is younger could be written again without a change to its times.
const SETTLED: Duration = Duration::from_secs(2);

/// The places of the seal's fields.
const CONTENTS: u64 = 0;
const SIZE: u64 = 8;
const STATUS: u64 = 16;

pub struct Seal(File);

impl Seal {
    /// Marks a draft as being in use. Until it is [closed](Self::close), the seal matches nothing.
    pub fn create(draft: &Path) -> io::Result<Self> {
        let file = File::create_new(draft.join(FILE))?;
        let _ = file.lock_shared();
        Ok(Self(file))
    }

    /// Records what `entry` has now.
    pub fn close(&self, entry: &Path) -> io::Result<()> {
        let files = Files::of(entry)?;
        self.write(CONTENTS, files.contents()?)?;
        self.write(SIZE, files.size())
    }

    /// The seal of `entry`, whatever its state.
    pub fn open(entry: &Path) -> Option<Self> {
        let path = entry.join(FILE);
        let file = File::options().read(true).write(true).open(&path);
        file.or_else(|_| File::open(&path)).ok().map(Self)
    }

    /// Marks `entry` as being in use, if it is there and as it was made.
    pub fn of_intact(entry: &Path) -> Option<Self> {
        let seal = Self::open(entry)?;
        let _ = seal.0.lock_shared();
        // It may have been evicted while this waited.
        is_at(&seal.0, &entry.join(FILE)).then_some(())?;
        let files = Files::of(entry).ok()?;
        let status = files.status();
        if status.is_none() || status != seal.read(STATUS) {
            (files.contents().ok()? == seal.read(CONTENTS)?).then_some(())?;
            // A cache that is read-only is only slower.
            let _ = seal.write(STATUS, status.unwrap_or_default());
        }
        let _ = seal.0.set_modified(SystemTime::now());
        Some(seal)
    }

    /// Keeps the entry in use until this process has ended, and each that inherits from it.
    pub fn hold_for_good(self) {
        let _ = fcntl_setfd(&self.0, FdFlags::empty());
        mem::forget(self);
    }

    /// Keeps all others from using the entry, if none does.
    pub fn claim(&self) -> bool {
        self.0.try_lock().is_ok()
    }

    /// The entry's bytes on the disk, and the time of its last use.
    pub fn size_and_use(&self) -> Option<(u64, SystemTime)> {
        Some((self.read(SIZE)?, self.0.metadata().ok()?.modified().ok()?))
    }

    fn read(&self, field: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        self.0.read_exact_at(&mut bytes, field).ok().map(|()| u64::from_le_bytes(bytes))
    }

    fn write(&self, field: u64, value: u64) -> io::Result<()> {
        self.0.write_all_at(&value.to_le_bytes(), field)
    }
}

/// Whether `file` is still the one at `path`.
pub fn is_at(file: &File, path: &Path) -> bool {
    matches!((file.metadata(), path.metadata()), (Ok(open), Ok(named)) if open.ino() == named.ino())
}

/// The bytes that a file or a folder takes on the disk.
pub fn size_of(path: &Path) -> u64 {
    Files::of(path).map_or(0, |files| files.size())
}

/// The files and links of an entry, but for its seal.
struct Files<'a> {
    entry: &'a Path,
    list: Vec<(PathBuf, Metadata)>,
}

impl<'a> Files<'a> {
    fn of(entry: &'a Path) -> io::Result<Self> {
        let mut list = Vec::new();
        for file in WalkDir::new(entry).sort_by_file_name() {
            let file = file?;
            if !file.file_type().is_dir() && (file.depth(), file.file_name()) != (1, FILE.as_ref())
            {
                let metadata = fs::symlink_metadata(file.path())?;
                list.push((file.into_path(), metadata));
            }
        }
        Ok(Self { entry, list })
    }

    fn size(&self) -> u64 {
        self.list.iter().map(|(_, metadata)| metadata.len().max(metadata.blocks() * 512)).sum()
    }

    fn contents(&self) -> io::Result<u64> {
        let mut hasher = Xxh3::new();
        for (path, metadata) in &self.list {
            let is_program = metadata.mode() & 0o100 != 0;
            (path.strip_prefix(self.entry).ok(), metadata.len(), is_program).hash(&mut hasher);
            if metadata.is_file() {
                io::copy(&mut BufReader::with_capacity(1 << 16, File::open(path)?), &mut hasher)?;
            } else {
                fs::read_link(path)?.hash(&mut hasher);
            }
        }
        Ok(hasher.digest())
    }

    /// Nothing if a file has not settled.
    fn status(&self) -> Option<u64> {
        let now = SystemTime::UNIX_EPOCH.elapsed().ok()?;
        let mut hasher = Xxh3::new();
        (now.as_secs() / (24 * 60 * 60)).hash(&mut hasher);
        for (path, file) in &self.list {
            let changed = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec() as u32);
            (changed + SETTLED < now).then_some(())?;
            (path, file.ino(), file.len(), changed).hash(&mut hasher);
        }
        Some(hasher.digest())
    }
}
