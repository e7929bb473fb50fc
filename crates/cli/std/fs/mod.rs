//! The host's file system. Each function is one call, which the host's own `std` performs.

mod dir;
mod file;
mod metadata;

pub use self::{
    dir::{DirBuilder, DirEntry, ReadDir, readdir},
    file::{File, OpenOptions},
    metadata::{FileAttr, FilePermissions, FileTimes, FileType},
};
pub use super::common::Dir;
use crate::{
    io,
    path::{Path, PathBuf},
    sys::{
        abi::{Op, Plain},
        host::Request,
    },
};

fn at(op: Op, path: &Path) -> Request<'_> {
    Request::new(op).path(path)
}

fn between(op: Op, from: &Path, to: &Path) -> io::Result<u64> {
    let paths = [from, to].map(|path| path.as_os_str().as_encoded_bytes());
    Request::new(op).args(paths[0].len() as u64, 0).input(&paths.concat()).send()
}

pub fn stat(path: &Path) -> io::Result<FileAttr> {
    FileAttr::fetch(at(Op::PathMetadata, path))
}

pub fn lstat(path: &Path) -> io::Result<FileAttr> {
    FileAttr::fetch(at(Op::LinkMetadata, path))
}

pub fn exists(path: &Path) -> io::Result<bool> {
    at(Op::Exists, path).send().map(|exists| exists != 0)
}

pub fn set_perm(path: &Path, permissions: FilePermissions) -> io::Result<()> {
    at(Op::SetPathMode, path).args(permissions.mode, 0).run()
}

/// The host has no call for this unstable function.
pub fn set_perm_nofollow(_path: &Path, _permissions: FilePermissions) -> io::Result<()> {
    crate::sys::unsupported()
}

fn set_path_times(path: &Path, times: FileTimes, follow: bool) -> io::Result<()> {
    let input = [times.0.as_bytes(), path.as_os_str().as_encoded_bytes()].concat();
    Request::new(Op::SetPathTimes).args(follow.into(), 0).input(&input).run()
}

pub fn set_times(path: &Path, times: FileTimes) -> io::Result<()> {
    set_path_times(path, times, true)
}

pub fn set_times_nofollow(path: &Path, times: FileTimes) -> io::Result<()> {
    set_path_times(path, times, false)
}

pub fn unlink(path: &Path) -> io::Result<()> {
    at(Op::RemoveFile, path).run()
}

pub fn rmdir(path: &Path) -> io::Result<()> {
    at(Op::RemoveDir, path).run()
}

pub fn remove_dir_all(path: &Path) -> io::Result<()> {
    at(Op::RemoveDirAll, path).run()
}

pub fn readlink(path: &Path) -> io::Result<PathBuf> {
    at(Op::ReadLink, path).read_path()
}

pub fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    at(Op::Canonicalize, path).read_path()
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    between(Op::Rename, from, to).map(drop)
}

pub fn copy(from: &Path, to: &Path) -> io::Result<u64> {
    between(Op::Copy, from, to)
}

pub fn link(original: &Path, link: &Path) -> io::Result<()> {
    between(Op::HardLink, original, link).map(drop)
}

pub fn symlink(original: &Path, link: &Path) -> io::Result<()> {
    between(Op::Symlink, original, link).map(drop)
}
