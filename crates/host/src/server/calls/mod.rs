//! Performs the calls that have an answer. Nothing in a call is trusted.
//!
//! Wherever it can, a call is the function of the host's `std` that the program has called on the
//! device, so results and errors are those of a native run.

pub mod custom;
mod files;
mod folders;
mod sockets;
mod transfer;
mod user;

use std::{
    env,
    ffi::OsStr,
    fs,
    io::{self, IsTerminal},
    os::unix::{self, ffi::OsStrExt},
    path::{Path, PathBuf},
    process,
    time::UNIX_EPOCH,
};

use gpu_rt_abi::{call::Op, ring::Header};
use rustix::rand::{GetRandomFlags, getrandom};

use super::{errors, handles::Handle, reply::Caller};
use crate::copier::CHUNK;

/// Whether the call may take long enough that other callers should not wait for it.
pub fn may_block(caller: &Caller, header: Header, input: &[u8]) -> bool {
    let get_handle = || caller.host.handles.get(header.descriptor);
    let is_slow = || get_handle().is_ok_and(|handle| !handle.never_blocks);
    let is_large = caller.call.buffer_len > CHUNK as u64;
    match Op::from_number(header.op.into()) {
        Some(Op::Read) => is_large || is_slow(),
        Some(Op::Write | Op::WriteAll) => {
            let len = input.len().saturating_add(caller.call.buffer_len as usize);
            is_large || get_handle().is_ok_and(|handle| !handle.can_write_now(len))
        }
        // A driver may wait for running kernels while it maps memory, which must not stop the timeout.
        Some(Op::Grow) => true,
        // A socket may linger.
        Some(Op::Close) => is_slow(),
        Some(Op::Open | Op::Sync | Op::Lock | Op::Copy | Op::RemoveDirAll | Op::HomeDir) => true,
        Some(Op::Lookup | Op::Connect | Op::Accept | Op::Custom) => true,
        Some(Op::Send | Op::SendTo | Op::Receive | Op::ReceiveFrom) => true,
        _ => false,
    }
}

pub fn serve(caller: Caller, header: Header, input: &[u8]) {
    let result = perform(&caller, header, input);
    caller.reply(result);
}

fn perform(caller: &Caller, header: Header, input: &[u8]) -> io::Result<u64> {
    let host = &caller.host;
    let [first, second] = caller.call.args;
    let handle = || host.handles.get(header.descriptor);
    let path = as_path(input);
    let paths = || {
        let (from, to) = input.split_at_checked(first as usize).ok_or_else(invalid)?;
        io::Result::Ok((as_path(from), as_path(to)))
    };
    let done = |result: io::Result<()>| result.map(|()| 0);
    let output_path = |path: PathBuf| caller.output(path.as_os_str().as_bytes());
    let output_status = |file: fs::Metadata| caller.output_value(files::status(&file));

    match Op::from_number(header.op.into()).ok_or_else(invalid)? {
        // The dispatcher serves these.
        Op::Post | Op::Print | Op::Region | Op::Bulk => Err(invalid()),
        Op::Write => transfer::write(caller, &*handle()?, input),
        Op::WriteAll => done(transfer::write_all(caller, &*handle()?, input, first != 0)),
        Op::Flush => Ok(0),
        Op::FlushPosted if first != 0 => done(host.handles.take_kept_errors()),
        Op::FlushPosted => done(handle()?.take_kept_error()),
        Op::Read => transfer::read(caller, &*handle()?),
        Op::Close => done(host.handles.close(header.descriptor)),
        Op::Duplicate => host.handles.duplicate(&*handle()?).map(u64::from),
        Op::IsTerminal => Ok(handle()?.file.is_terminal().into()),
        Op::Pipe => caller.output_value(files::pipe(&host.handles)?),

        Op::Open => files::open(&host.handles, path, first).map(u64::from),
        Op::Seek => files::seek(&handle()?.file, first, second),
        Op::Metadata => output_status(handle()?.file.metadata()?),
        Op::SetLen => done(handle()?.file.set_len(first)),
        Op::SetMode => done(handle()?.file.set_permissions(files::permissions(first))),
        Op::SetTimes => done(files::set_times(&handle()?.file, input)),
        Op::Sync => done(files::sync(&*handle()?, first != 0)),
        Op::Lock => done(files::lock(&handle()?.file, first)),

        Op::OpenDir => folders::open(&host.handles, path).map(u64::from),
        Op::ReadDir => caller.output(&folders::read(&handle()?.file, caller.call.buffer_len)?),
        Op::EntryMetadata => output_status(folders::entry(&handle()?.file, path)?),

        Op::PathMetadata => output_status(fs::metadata(path)?),
        Op::LinkMetadata => output_status(fs::symlink_metadata(path)?),
        Op::Exists => fs::exists(path).map(u64::from),
        Op::SetPathMode => done(fs::set_permissions(path, files::permissions(first))),
        Op::SetPathTimes => done(files::set_path_times(input, first != 0)),
        Op::CreateDir => done(fs::create_dir(path)),
        Op::RemoveFile => done(fs::remove_file(path)),
        Op::RemoveDir => done(fs::remove_dir(path)),
        Op::RemoveDirAll => done(fs::remove_dir_all(path)),
        Op::ReadLink => output_path(fs::read_link(path)?),
        Op::Canonicalize => output_path(fs::canonicalize(path)?),
        Op::Rename => done(paths().and_then(|(from, to)| fs::rename(from, to))),
        Op::Copy => paths().and_then(|(from, to)| fs::copy(from, to)),
        Op::HardLink => done(paths().and_then(|(from, to)| fs::hard_link(from, to))),
        Op::Symlink => done(paths().and_then(|(from, to)| unix::fs::symlink(from, to))),

        Op::Lookup => caller.output(bytemuck::cast_slice(&sockets::lookup(input, first)?)),
        Op::Connect => sockets::connect(&host.handles, input, first).map(u64::from),
        Op::Listen => sockets::listen(&host.handles, input).map(u64::from),
        Op::Bind => sockets::bind(&host.handles, input).map(u64::from),
        Op::Accept => caller.output_value(sockets::accept(&host.handles, &*handle()?)?),
        Op::Shutdown => done(sockets::shutdown(&*handle()?, first != 0, second != 0)),
        Op::SetPeer => done(sockets::set_peer(&*handle()?, input)),
        Op::Send => sockets::send(caller, &*handle()?, input),
        Op::SendTo => sockets::send_to(caller, &*handle()?, input),
        Op::Receive => sockets::receive(caller, &*handle()?, first != 0),
        Op::ReceiveFrom => sockets::receive_from(caller, &*handle()?, first != 0),
        Op::LocalAddress => caller.output_value(sockets::local_address(&*handle()?)?),
        Op::PeerAddress => caller.output_value(sockets::peer_address(&*handle()?)?),
        Op::GetOption => sockets::option(&*handle()?, first),
        Op::SetOption => done(sockets::set_option(&*handle()?, first, second)),
        Op::Membership => done(sockets::membership(&*handle()?, input, first != 0, second)),

        Op::CurrentDir => output_path(env::current_dir()?),
        Op::SetCurrentDir => done(env::set_current_dir(path)),
        Op::HomeDir => output_path(user::home()?),
        Op::ProcessId => Ok(process::id().into()),
        Op::Random => {
            let mut bytes = caller.chunk();
            let len = uninterrupted(|| Ok(getrandom(&mut bytes[..], GetRandomFlags::empty())?))?;
            caller.output(&bytes[..len])
        }
        Op::Now => Ok(UNIX_EPOCH.elapsed().map_err(|_| invalid())?.as_nanos() as u64),
        Op::Describe => caller.output(errors::describe(first).as_bytes()),
        Op::Grow => host.heap.grow(first),
        Op::Custom => custom::perform(caller, input),
        Op::Workers => host.workers.ensure(first),
    }
}

fn invalid() -> io::Error {
    io::Error::from_raw_os_error(libc::EINVAL)
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// The variant of one of the ABI's enums that an argument stands for.
fn variant<T>(number: u64, from_number: fn(u32) -> Option<T>) -> io::Result<T> {
    u32::try_from(number).ok().and_then(from_number).ok_or_else(invalid)
}

/// The value that is the whole of `input`.
fn value<T: bytemuck::Pod>(input: &[u8]) -> io::Result<T> {
    bytemuck::try_pod_read_unaligned(input).map_err(|_| invalid())
}

/// Repeats a system call that a signal has cut short. The loader's signals are not the program's.
fn uninterrupted<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
