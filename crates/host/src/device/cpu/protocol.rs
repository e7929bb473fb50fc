//! What passes between the loader and the simulator's process.
//!
//! The loader sends a [`Command`] over a socket and waits for one number. The two also share a
//! file in memory, which starts with the [`Status`] and holds all pinned memory after it.

use std::{
    fs::File,
    io::{self, IoSlice, IoSliceMut, Read, Write},
    mem::MaybeUninit,
    os::{fd::AsFd, unix::net::UnixStream},
    sync::atomic::{
        AtomicU8, AtomicU64,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use bytemuck::{Pod, Zeroable};
use rustix::{
    cmsg_space,
    net::{
        self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
        SendAncillaryMessage, SendFlags,
    },
};

use crate::{Grid, device::REGION_QUEUES};

/// Set in the environment of a process that is to be the simulator.
pub const ROLE: &str = "GPU_RT_SIMULATOR";

/// The size of the shared file. It takes memory only where it is written.
pub const SHARED_SIZE: u64 = 4 << 30;

/// The answer to a command that did not work.
pub const FAILED: u64 = u64::MAX;

/// What a command asks for. "Text" is an offset and a length in the shared file.
pub mod op {
    /// Loads the image in the text, with a schedule, a seed, the lanes and the resident blocks.
    /// Answers with the simulator's address of the shared file.
    pub const LOAD: u64 = 0;
    /// Answers with the address of the symbol in the text.
    pub const SYMBOL: u64 = 1;
    /// Answers with the address of a new range of some size, with no memory behind it.
    pub const RESERVE: u64 = 2;
    /// Puts memory behind an address and a size.
    pub const BACK: u64 = 3;
    /// Copies to an address, from an address, a length.
    pub const COPY: u64 = 4;
    /// Launches a kernel's number with shared bytes and four arguments.
    pub const LAUNCH: u64 = 5;
    /// Sets the size of the private stacks, before the first launch.
    pub const SET_STACK: u64 = 6;
    /// Launches a region's address with shared bytes on a queue. Its parameter follows the command.
    pub const REGION: u64 = 7;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Command {
    pub op: u64,
    pub operands: [u64; 7],
    pub grid: Grid,
}

impl Command {
    pub fn new(op: u64, given: &[u64]) -> Self {
        let mut operands = [0; 7];
        operands[..given.len()].copy_from_slice(given);
        Self { op, operands, grid: Grid::SINGLE }
    }
}

pub fn send<T: Pod>(mut socket: &UnixStream, message: T) -> io::Result<()> {
    socket.write_all(bytemuck::bytes_of(&message))
}

pub fn receive<T: Pod>(mut socket: &UnixStream) -> io::Result<T> {
    let mut message = T::zeroed();
    socket.read_exact(bytemuck::bytes_of_mut(&mut message))?;
    Ok(message)
}

/// The first message: the shared file's descriptor.
pub fn send_file(socket: &UnixStream, file: &File) -> io::Result<()> {
    let (files, mut space) = ([file.as_fd()], [MaybeUninit::uninit(); cmsg_space!(ScmRights(1))]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&files));
    net::sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

pub fn receive_file(socket: &UnixStream) -> io::Result<File> {
    let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::empty())?;
    let file = match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut files)) => files.next(),
        _ => None,
    };
    file.map(File::from).ok_or_else(|| io::ErrorKind::InvalidData.into())
}

/// Written by the simulator and polled by the loader.
#[repr(C)]
pub struct Status {
    /// The number of kernels that have finished.
    pub finished: AtomicU64,
    /// The number of kernels of workers that have not, which are not counted above.
    pub worker_kernels: AtomicU64,
    /// For each queue, nonzero while it has a region, which is not counted above either. The loader
    /// sets it, so that a region which the simulator has not lived to see never finishes.
    pub regions: [AtomicU64; REGION_QUEUES],
    /// Nonzero if a thread ran into the guard page of its private stack.
    pub overflowed: AtomicU64,
    message_len: AtomicU64,
    message: [AtomicU8; 2048],
}

impl Status {
    pub fn of(shared: &memmap2::MmapRaw) -> &Self {
        // SAFETY: the mapping is aligned and larger than this, and any bytes are valid atomics.
        unsafe { &*shared.as_ptr().cast() }
    }

    /// Leaves the reason for a failure. It allocates nothing, so a signal handler may call it.
    pub fn explain(&self, reason: std::fmt::Arguments<'_>) {
        let mut text = io::Cursor::new([0; 2048]);
        // A reason that is too long is cut.
        let _ = text.write_fmt(reason);
        self.message
            .iter()
            .zip(text.get_ref())
            .for_each(|(place, &byte)| place.store(byte, Relaxed));
        self.message_len.store(text.position(), Release);
    }

    pub fn reason(&self) -> Option<String> {
        let len = self.message_len.load(Acquire) as usize;
        let bytes: Vec<_> = self.message.iter().take(len).map(|byte| byte.load(Relaxed)).collect();
        // It may quote the image, and a terminal must not act on that.
        (len != 0).then(|| String::from_utf8_lossy(&bytes).replace(char::is_control, "\u{fffd}"))
    }
}
