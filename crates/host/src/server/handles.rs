//! The program's open files, by descriptor. A descriptor is an index here, never the host's own.

use std::{
    collections::BTreeSet,
    fs::File,
    io,
    ops::ControlFlow,
    os::{
        fd::{IntoRawFd, OwnedFd},
        unix::fs::{FileTypeExt, MetadataExt},
    },
    sync::{Arc, OnceLock},
};

use gpu_rt_abi::{
    call::{Op, STDERR, STDIN},
    handover::POSTABLE_DESCRIPTORS,
};
use parking_lot::{Mutex, MutexGuard, RwLock};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::{OFlags, fcntl_getfl},
};

use super::output::{split_at_lines, write_all_blocking};
use crate::copier::Copier;

/// How many lost writes are reported.
const MOST_LOST: usize = 64;

/// Why writes to a handle must wait for the host. They are posted while there is no reason.
#[derive(Clone, Copy)]
pub enum Hold {
    /// It may block, or is not open for writing, or has failed, or is closed.
    ForGood = 1,
    /// Its backlog is long.
    Backlog = 2,
    /// Some of its records are parked.
    Parked = 4,
}

struct State {
    holds: u8,
    /// The error of a buffered write, until a flush or a close has returned it.
    kept_errno: Option<i32>,
}

pub struct Handle {
    pub file: File,
    name: String,
    /// Whether it is a regular file.
    pub is_file: bool,
    /// Whether other processes may write to the same file at an offset that this one shares.
    pub may_share_offset: bool,
    is_pipe: bool,
    /// Whether a write to it always finishes without another process doing anything.
    pub never_blocks: bool,
    /// Whether it can take writes that nobody waits for.
    takes_posts: bool,
    /// The device and inode that it is on.
    pub identity: (u64, u64),
    position: Mutex<()>,
    state: Mutex<State>,
    /// Where the device looks whether it may post.
    flag: Option<u64>,
    print_failure: Arc<OnceLock<String>>,
    copier: Arc<Copier>,
}

impl Handle {
    pub fn hold(&self, reason: Hold, held: bool) {
        let mut state = self.state.lock();
        let before = state.holds;
        state.holds = if held { before | reason as u8 } else { before & !(reason as u8) };
        if (before == 0) != (state.holds == 0)
            && let Some(flag) = self.flag
        {
            // This fails only after a fault, when no thread is left to read the flag.
            let _ = self.copier.upload(flag, &[u8::from(state.holds == 0)]);
        }
    }

    /// Does a posted write. It breaks if that is an [`Op::Print`] and has failed.
    pub fn write_posted(&self, op: Op, bytes: &[u8]) -> ControlFlow<()> {
        // Other processes may write to the same pipe, which keeps only `PIPE_BUF` bytes together.
        let max_len = if self.is_pipe { libc::PIPE_BUF } else { usize::MAX };
        let write = || {
            let _position = self.lock_position();
            split_at_lines(bytes, max_len)
                .try_for_each(|chunk| write_all_blocking(&self.file, chunk))
        };
        if op == Op::Post {
            let _ = self.write_keeping_error(write);
        } else if let Err(error) = write() {
            self.print_failure.get_or_init(|| format!("failed printing to {}: {error}", self.name));
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    /// Calls `write` for a buffered stream, and keeps its error for [`Self::take_kept_error`]. Until
    /// then, later calls fail with that error and write nothing, so the file gets no gap.
    pub fn write_keeping_error(&self, write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let kept_errno = self.state.lock().kept_errno;
        let result =
            kept_errno.map_or_else(write, |errno| Err(io::Error::from_raw_os_error(errno)));
        result.inspect_err(|error| {
            self.state.lock().kept_errno = Some(error.raw_os_error().unwrap_or(libc::EIO));
            self.hold(Hold::ForGood, true);
        })
    }

    /// Fails with the kept error of a buffered write, and clears it.
    pub fn take_kept_error(&self) -> io::Result<()> {
        let kept_errno = self.state.lock().kept_errno.take();
        kept_errno.map_or(Ok(()), |errno| Err(io::Error::from_raw_os_error(errno)))
    }

    /// Locks a regular file's offset, for a read or write that may take several system calls.
    pub fn lock_position(&self) -> Option<MutexGuard<'_, ()>> {
        self.is_file.then(|| self.position.lock())
    }

    /// Whether a write of `len` bytes finishes without another process doing anything. A pipe that
    /// is not full has space for `PIPE_BUF` bytes.
    pub fn can_write_now(&self, len: usize) -> bool {
        let is_ready = || {
            poll(&mut [PollFd::new(&self.file, PollFlags::OUT)], Some(&Timespec::default()))
                == Ok(1)
        };
        self.never_blocks || (self.is_pipe && len <= libc::PIPE_BUF && is_ready())
    }

    /// Closes the file, and returns the error that dropping it would discard, such as `EDQUOT`.
    fn close(self) -> io::Result<()> {
        // SAFETY: `into_raw_fd` gives up the descriptor, which is not used again.
        unsafe { rustix::io::try_close(self.file.into_raw_fd()) }.map_err(io::Error::from)
    }
}

pub struct Handles {
    table: RwLock<Vec<Option<Arc<Handle>>>>,
    /// The table's empty places.
    vacant: Mutex<BTreeSet<usize>>,
    /// The failures of which the program can no longer be told.
    lost: Mutex<Vec<String>>,
    print_failure: Arc<OnceLock<String>>,
    /// The device address of the `postable` flags, unless the image must not post.
    flags: Option<u64>,
    copier: Arc<Copier>,
}

impl Handles {
    pub fn new(copier: Arc<Copier>, flags: Option<u64>, stdio: [OwnedFd; 3]) -> io::Result<Self> {
        let handles = Self {
            table: RwLock::default(),
            vacant: Mutex::default(),
            lost: Mutex::default(),
            print_failure: Arc::default(),
            flags,
            copier,
        };
        for (stream, name) in stdio.into_iter().zip(["stdin", "stdout", "stderr"]) {
            handles.insert(stream.into(), name.into())?;
        }
        Ok(handles)
    }

    pub fn insert(&self, file: File, name: String) -> io::Result<u32> {
        let (metadata, status_flags) = (file.metadata()?, fcntl_getfl(&file)?);
        let writable = status_flags.intersects(OFlags::WRONLY | OFlags::RDWR);
        let is_null =
            metadata.file_type().is_char_device() && metadata.rdev() == libc::makedev(1, 3);
        let never_blocks = metadata.is_file() || is_null;

        let mut table = self.table.write();
        let index = self.vacant.lock().pop_first().unwrap_or(table.len());
        // Only the standard streams have a backlog for writes that block.
        let is_standard = index <= STDERR as usize;
        let takes_posts = writable && index != STDIN as usize && (never_blocks || is_standard);
        let handle = Arc::new(Handle {
            file,
            name,
            is_file: metadata.is_file(),
            may_share_offset: is_standard || status_flags.contains(OFlags::APPEND),
            is_pipe: metadata.file_type().is_fifo(),
            never_blocks,
            takes_posts,
            identity: (metadata.dev(), metadata.ino()),
            position: Mutex::default(),
            state: Mutex::new(State { holds: Hold::ForGood as u8, kept_errno: None }),
            flag: self
                .flags
                .filter(|_| index < POSTABLE_DESCRIPTORS)
                .map(|flags| flags + index as u64),
            print_failure: self.print_failure.clone(),
            copier: self.copier.clone(),
        });
        if index == table.len() {
            table.push(None);
        }
        table[index] = Some(handle.clone());
        drop(table);
        handle.hold(Hold::ForGood, !takes_posts);
        Ok(index as u32)
    }

    /// A second descriptor for the same open file.
    pub fn duplicate(&self, handle: &Handle) -> io::Result<u32> {
        self.insert(handle.file.try_clone()?, handle.name.clone())
    }

    pub fn get(&self, descriptor: u32) -> io::Result<Arc<Handle>> {
        let handle = self.table.read().get(descriptor as usize).cloned().flatten();
        handle.ok_or(io::Error::from_raw_os_error(libc::EBADF))
    }

    /// The handle for a posted write. If the descriptor takes none, the write counts as lost.
    pub fn for_post(&self, descriptor: u32) -> Option<Arc<Handle>> {
        let handle = self.get(descriptor).ok().filter(|handle| handle.takes_posts);
        if handle.is_none() {
            self.lose(format!(
                "a write to descriptor {descriptor} failed: it is not open for that"
            ));
        }
        handle
    }

    pub fn lose(&self, failure: String) {
        let mut lost = self.lost.lock();
        if lost.len() < MOST_LOST && !lost.contains(&failure) {
            lost.push(failure);
        }
    }

    pub fn close(&self, descriptor: u32) -> io::Result<()> {
        let mut table = self.table.write();
        let handle = table.get_mut(descriptor as usize).and_then(Option::take);
        drop(table);
        let handle = handle.ok_or(io::Error::from_raw_os_error(libc::EBADF))?;
        // The flag goes first, so that it cannot overwrite that of the descriptor's next file.
        handle.hold(Hold::ForGood, true);
        // The dispatcher treats the standard streams' numbers specially, so no file reuses them.
        if descriptor > STDERR {
            self.vacant.lock().insert(descriptor as usize);
        }
        // If another thread's call is still using the file, it is closed when that call ends.
        let kept_error = handle.take_kept_error();
        kept_error.and(Arc::into_inner(handle).map_or(Ok(()), Handle::close))
    }

    /// [`Handle::take_kept_error`] for every descriptor. It returns the first error.
    pub fn take_kept_errors(&self) -> io::Result<()> {
        let table = self.table.read();
        table.iter().flatten().map(|handle| handle.take_kept_error()).fold(Ok(()), Result::and)
    }

    /// The message for the first [`Op::Print`] that has failed.
    pub fn get_print_failure(&self) -> Option<&String> {
        self.print_failure.get()
    }

    /// The messages for a failed print, and for posted writes that the host could not attempt.
    pub fn take_lost_writes(&self) -> Vec<String> {
        let lost = std::mem::take(&mut *self.lost.lock());
        self.get_print_failure().cloned().into_iter().chain(lost).collect()
    }
}
