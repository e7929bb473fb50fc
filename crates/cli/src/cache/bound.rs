//! Keeps the cache below its limit, by evicting what has gone unused for the longest.

use std::{
    env,
    fs::File,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Result, anyhow};

use super::{
    discard, is_draft, is_entry,
    place::{KINDS, children},
    seal::{self, Seal},
};
use crate::values;

const VARIABLE: &str = "GPU_RT_CACHE_SIZE";
const DEFAULT: u64 = 4 << 30;

/// The file in the root that has the time of the last look at the cache's size.
pub(super) const STAMP: &str = "trimmed";

/// How often that is due. A new entry with a seal does not wait for it.
const INTERVAL: Duration = Duration::from_secs(10 * 60);

/// A draft that is older, and not in use, was left by a process that was killed.
const ABANDONED: Duration = Duration::from_secs(10 * 60);

/// The most bytes that the cache keeps.
pub fn limit() -> Result<u64> {
    let Some(text) = env::var_os(VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(DEFAULT);
    };
    values::size(&text.to_string_lossy())
        .map_err(|problem| anyhow!("{VARIABLE} is `{}`: {problem}", text.display()))
}

/// The bytes that the cache in `root` has.
pub fn usage(root: &Path) -> u64 {
    entries(root).iter().map(|entry| entry.size).sum()
}

struct Entry {
    path: PathBuf,
    size: u64,
    used: SystemTime,
}

fn entries(root: &Path) -> Vec<Entry> {
    let describe = |path: PathBuf| {
        let metadata = path.symlink_metadata().ok()?;
        let seal = metadata.is_dir().then(|| Seal::open(&path)).flatten();
        let (size, used) = match seal.and_then(|seal| seal.size_and_use()) {
            Some(sealed) => sealed,
            None => (seal::size_of(&path), metadata.modified().ok()?),
        };
        Some(Entry { path, size, used })
    };
    let paths = KINDS.iter().flat_map(|kind| children(&root.join(kind)));
    // A lock's file is empty, and another process may be waiting for it.
    let paths = paths.filter(|path| is_entry(path) && path.extension() != Some("lock".as_ref()));
    paths.filter_map(describe).collect()
}

/// Evicts entries until the rest fit in `limit` or are in use.
pub(super) fn enforce(root: &Path, limit: u64) {
    let mut entries = entries(root);
    entries.sort_by_key(|entry| entry.used);
    let mut total: u64 = entries.iter().map(|entry| entry.size).sum();
    for Entry { path, size, used } in entries {
        let is_due = match is_draft(&path) {
            true => used.elapsed().is_ok_and(|age| age > ABANDONED),
            false => total > limit,
        };
        let seal = is_due.then(|| Seal::open(&path)).flatten();
        if is_due && seal.as_ref().is_none_or(Seal::claim) {
            discard(&path);
            total -= size;
        }
    }
}

/// [`enforce`] at the cost of one `stat`, on all but a few calls.
pub(super) fn enforce_now_and_then(root: &Path, limit: u64) {
    let stamp = root.join(STAMP);
    let last = stamp.metadata().and_then(|stamp| stamp.modified());
    // The clock of a file server may be ahead.
    let age = last.map(|last| last.elapsed().unwrap_or_else(|ahead| ahead.duration()));
    if !age.is_ok_and(|age| age < INTERVAL)
        && File::create(stamp).and_then(|stamp| stamp.set_modified(SystemTime::now())).is_ok()
    {
        enforce(root, limit);
    }
}
