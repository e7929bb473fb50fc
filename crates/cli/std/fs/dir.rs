//! Making and listing folders.

use super::{FileAttr, FileType, at};
use crate::{
    ffi::{CStr, OsStr, OsString},
    fmt, io,
    os::hermit::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
    sys::{abi::Op, fd::FileDesc},
};

/// The bytes of entries that one call fetches.
const BATCH: usize = 8 << 10;

#[derive(Debug)]
pub struct DirBuilder(());

impl DirBuilder {
    pub fn new() -> Self {
        Self(())
    }

    pub fn mkdir(&self, path: &Path) -> io::Result<()> {
        at(Op::CreateDir, path).run()
    }
}

/// An open folder, through which its entries are found even after it has moved.
struct Folder {
    descriptor: FileDesc,
    path: PathBuf,
}

pub struct ReadDir {
    folder: Arc<Folder>,
    batch: Vec<u8>,
    taken: usize,
    /// An error ends the listing, or a loop that skips errors would never end.
    has_failed: bool,
}

pub fn readdir(path: &Path) -> io::Result<ReadDir> {
    let descriptor = FileDesc::create(at(Op::OpenDir, path))?;
    let folder = Arc::new(Folder { descriptor, path: path.to_owned() });
    Ok(ReadDir { folder, batch: Vec::new(), taken: 0, has_failed: false })
}

impl Iterator for ReadDir {
    type Item = io::Result<DirEntry>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.taken == self.batch.len() && !self.has_failed {
            match self.folder.descriptor.request(Op::ReadDir).read_up_to(BATCH) {
                Ok(batch) => (self.batch, self.taken) = (batch, 0),
                Err(error) => {
                    self.has_failed = true;
                    return Some(Err(error));
                }
            }
        }
        let (&kind, rest) = self.batch[self.taken..].split_first()?;
        let name = CStr::from_bytes_until_nul(rest).ok()?.to_bytes();
        self.taken += name.len() + 2;
        Some(Ok(DirEntry {
            folder: self.folder.clone(),
            name: OsStr::from_bytes(name).to_owned(),
            file_type: (kind != 0).then(|| FileType::of(u64::from(kind) << 8)),
        }))
    }
}

impl fmt::Debug for ReadDir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.folder.path.fmt(f)
    }
}

pub struct DirEntry {
    folder: Arc<Folder>,
    name: OsString,
    /// Not every file system lists it.
    file_type: Option<FileType>,
}

impl DirEntry {
    pub fn path(&self) -> PathBuf {
        self.folder.path.join(&self.name)
    }

    pub fn file_name(&self) -> OsString {
        self.name.clone()
    }

    pub fn metadata(&self) -> io::Result<FileAttr> {
        FileAttr::fetch(self.folder.descriptor.request(Op::EntryMetadata).path(self.name.as_ref()))
    }

    pub fn file_type(&self) -> io::Result<FileType> {
        self.file_type.map_or_else(|| Ok(self.metadata()?.file_type()), Ok)
    }
}
