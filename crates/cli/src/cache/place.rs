//! Finds the cache, and keeps it to its user. What lies there is run, so nobody else may write it.

use std::{
    env,
    fs::{self, DirBuilder, Permissions},
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::{MOVE_IT, bound, discard, is_entry};

/// The subfolders, one for each kind of entry.
pub(super) const KINDS: [&str; 6] =
    ["bin", "compilers", "include", "parts", "runtimes", "sysroots"];

/// The bits of a mode that let others do anything, and those that let them write.
const OPEN: u32 = 0o077;
const WRITABLE: u32 = 0o022;

/// Where the cache is, or will be. `.cargo/rustc-wrapper` in the template has the same rule.
pub fn root() -> Result<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let caches = || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let root = variable("GPU_RT_HOME")
        .or_else(|| Some(caches()?.join("gpu-rt")))
        .context("there is no home folder for the cache\nhelp: set GPU_RT_HOME to a folder")?;
    Ok(std::path::absolute(root)?)
}

/// The cache's subfolder for a kind of entry, which is created if need be.
pub fn folder(kind: &str) -> Result<PathBuf> {
    let root = root()?;
    let folder = open(&root, kind)?;
    bound::enforce_now_and_then(&root, bound::limit()?);
    Ok(folder)
}

pub(super) fn open(root: &Path, kind: &str) -> Result<PathBuf> {
    assert!(KINDS.contains(&kind), "the cache's bound would not cover `{kind}`");
    let has_name = |path: &Path, names: &[&str]| {
        names.iter().any(|name| path.file_name() == Some(name.as_ref()))
    };
    make_private(root, |path| has_name(path, &KINDS) || has_name(path, &[bound::STAMP]))?;

    let folder = root.join(kind);
    // Another user's link could lead to any folder of ours.
    if let Ok(link) = folder.symlink_metadata() {
        check_owner(&folder, link.uid())?;
    }
    let is_ours = |path: &Path| is_entry(path) || has_name(path, &["gpu-rt", "gpu-rt.stamp"]);
    // A seal tells of an accident. Whoever could write here could also have forged one.
    if make_private(&folder, is_ours)? & WRITABLE != 0 {
        children(&folder).for_each(|entry| discard(&entry));
    }
    Ok(folder)
}

pub(super) fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|child| child.path())
}

/// Creates `folder`, or closes it to others if all in it `is_ours`. Returns the mode that it had.
fn make_private(folder: &Path, is_ours: impl Fn(&Path) -> bool) -> Result<u32> {
    let open =
        || DirBuilder::new().recursive(true).mode(0o700).create(folder).and(folder.metadata());
    let found = open().with_context(|| {
        format!("cannot create the cache in `{}` (GPU_RT_HOME moves it)", folder.display())
    })?;
    check_owner(folder, found.uid())?;
    if found.mode() & OPEN != 0 {
        if children(folder).all(|child| is_ours(&child)) {
            // A cache that is read-only will do as it is, if it passes the check below.
            let _ = fs::set_permissions(folder, Permissions::from_mode(found.mode() & 0o700));
        }
        ensure!(
            folder.metadata()?.mode() & WRITABLE == 0,
            "other users can write to the cache in `{}`\n{MOVE_IT}, or run `chmod go-w` on this one",
            folder.display()
        );
    }
    Ok(found.mode())
}

fn check_owner(folder: &Path, owner: u32) -> Result<()> {
    ensure!(
        owner == rustix::process::geteuid().as_raw(),
        "the cache in `{}` belongs to another user (number {owner})\n{MOVE_IT}",
        folder.display()
    );
    Ok(())
}
