//! The folder in which gpu-rt keeps what it can always make again.
//!
//! Its [root](place) has a subfolder for each kind of entry, and each entry has a [key] in its name.
//! An entry is a folder with a [seal], or else a file that checks itself and whose time of
//! modification is that of its last use. The least recently used ones are [evicted](bound).

mod bound;
mod place;
mod seal;
#[cfg(test)]
mod tests;

use std::{
    fs::{self, File},
    hash::Hash,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;
use xxhash_rust::xxh3::Xxh3;

use self::seal::Seal;
pub use self::{
    bound::{limit, usage},
    place::{folder, root},
    seal::FILE as SEAL,
};

/// The version of the cache's layout. Releases that differ in it share no entry.
const LAYOUT: u8 = 2;

/// How the name of an unfinished file or entry starts.
const DRAFT: &str = ".tmp";

/// With less free space than this, a failure is put down to the disk.
const NEARLY_FULL: u64 = 64 << 20;

const MOVE_IT: &str = "help: set GPU_RT_HOME to another folder";

/// A short name that changes whenever `inputs` do.
pub fn key(inputs: impl Hash) -> String {
    let mut hasher = Xxh3::new();
    (LAYOUT, inputs).hash(&mut hasher);
    format!("{:016x}", hasher.digest())
}

/// Whether a file of this name can be an entry or a draft. Nothing else is ever removed, since
/// `GPU_RT_HOME` may name a folder that has other uses.
fn is_entry(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    is_draft(path) || name.split(|byte| !byte.is_ascii_hexdigit()).any(|run| run.len() >= 16)
}

fn is_draft(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(DRAFT.as_bytes()))
}

/// Fails, with the reason, if no entry could be made.
pub fn check() -> Result<()> {
    let folder = folder("sysroots")?;
    draft_in(&folder).with_context(|| cannot_write(&folder))?;
    ensure!(!is_nearly_full(&folder), full(&folder));
    Ok(())
}

/// Changes whenever the file at `path` is replaced.
pub fn identity(path: &Path) -> Result<impl Hash + use<>> {
    let metadata = fs::metadata(path)?;
    Ok((metadata.len(), metadata.modified()?))
}

/// The entry `name` in `parent`, which `fill` makes if it is missing or damaged.
///
/// It appears whole or not at all, and of two processes that want it one waits for the other. It is
/// not evicted while this process lives, or any that it starts or becomes.
pub fn get_or_make(
    parent: &Path,
    name: &str,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let entry = parent.join(name);
    let seal = match Seal::of_intact(&entry) {
        Some(seal) => seal,
        None => {
            let _turn = Turn::take(&entry).with_context(|| cannot_write(parent))?;
            Seal::of_intact(&entry).map_or_else(|| make(parent, &entry, fill), Ok)?
        }
    };
    seal.hold_for_good();
    Ok(entry)
}

fn make(parent: &Path, entry: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<Seal> {
    let draft = draft_in(parent).with_context(|| cannot_write(parent))?;
    let seal = Seal::create(draft.path()).with_context(|| cannot_write(parent))?;
    fill(draft.path()).map_err(|error| blame_disk(error, parent))?;
    seal.close(draft.path()).with_context(|| cannot_write(parent))?;
    // Where the file system has no locks, another process may have been faster.
    if let Some(seal) = Seal::of_intact(entry) {
        return Ok(seal);
    }
    discard(entry);
    let seal = match fs::rename(draft.path(), entry) {
        Ok(()) => seal,
        Err(error) => Seal::of_intact(entry).ok_or(error).with_context(|| cannot_write(parent))?,
    };
    bound::enforce(parent.parent().unwrap_or(parent), limit()?);
    Ok(seal)
}

/// Lends the entry `name` in `parent` to `work`, which may change it, and for which others wait.
/// It is as the last such work has left it, or else empty.
pub fn with_workspace<T>(
    parent: &Path,
    name: &str,
    work: impl FnOnce(&Path) -> Result<T>,
) -> Result<T> {
    let entry = parent.join(name);
    let _turn = Turn::take(&entry).with_context(|| cannot_write(parent))?;
    let seal = Seal::of_intact(&entry).map_or_else(|| make(parent, &entry, |_| Ok(())), Ok)?;
    let result = work(&entry).map_err(|error| blame_disk(error, parent))?;
    seal.close(&entry).with_context(|| cannot_write(parent))?;
    Ok(result)
}

fn draft_in(parent: &Path) -> std::io::Result<TempDir> {
    let private = fs::Permissions::from_mode(0o700);
    tempfile::Builder::new().prefix(DRAFT).permissions(private).tempdir_in(parent)
}

/// Removes an entry, if it is there, so that no other process sees a part of it.
fn discard(entry: &Path) {
    if fs::remove_file(entry).is_err()
        && let Some(Ok(trash)) = entry.parent().map(draft_in)
    {
        let _ = fs::rename(entry, trash.path());
    }
    // On a full disk there may be no room for the trash.
    let _ = fs::remove_dir_all(entry);
}

fn cannot_write(folder: &Path) -> String {
    format!("cannot write to the cache in `{}` (GPU_RT_HOME moves it)", folder.display())
}

/// The tools that fill an entry each have their own words for a full disk, if any.
fn blame_disk(error: anyhow::Error, folder: &Path) -> anyhow::Error {
    // One entry may have been needed for another.
    if !is_nearly_full(folder) || format!("{error:#}").contains(MOVE_IT) {
        return error;
    }
    anyhow!("{}\nnote: that may be why this has failed: {error:#}", full(folder))
}

fn is_nearly_full(folder: &Path) -> bool {
    rustix::fs::statvfs(folder)
        .is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < NEARLY_FULL)
}

fn full(folder: &Path) -> String {
    format!("the disk of the cache, `{}`, is full\n{MOVE_IT}, or make room", folder.display())
}

/// One process's turn to make a file or a folder. Where the file system has no locks, all have it
/// at once, so what they make must still appear atomically.
pub struct Turn {
    path: PathBuf,
    _lock: File,
}

impl Turn {
    /// Waits until no other process has the turn for `path`.
    pub fn take(path: &Path) -> std::io::Result<Self> {
        let path = path.with_added_extension("lock");
        loop {
            let lock = File::create(&path)?;
            // The one before has removed the file that this one has waited for.
            if lock.lock().is_err() || seal::is_at(&lock, &path) {
                return Ok(Self { path, _lock: lock });
            }
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Writes a file so that no reader ever sees a part of it.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    write(path, bytes, 0o666)
}

/// The same for a program.
pub fn write_executable(path: &Path, bytes: &[u8]) -> Result<()> {
    write(path, bytes, 0o777)
}

fn write(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let write = || {
        let permissions = fs::Permissions::from_mode(mode);
        let mut draft = tempfile::Builder::new()
            .prefix(DRAFT)
            .permissions(permissions)
            .tempfile_in(path.parent().unwrap_or(path))?;
        draft.write_all(bytes)?;
        draft.persist(path)?;
        anyhow::Ok(())
    };
    write().with_context(|| format!("cannot write `{}`", path.display()))
}
