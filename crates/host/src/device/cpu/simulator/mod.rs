//! The process in which the CPU device runs an image.
//!
//! The [scheduler](super::scheduler) runs its [lanes](lane), which are coroutines. This file is the
//! thread that takes the loader's commands, and so also the copy engine.

mod backend;
mod fault;
mod lane;
mod stack;

use std::{
    env,
    fs::File,
    io::{self, Write},
    os::{
        fd::{AsFd, AsRawFd},
        unix::net::UnixStream,
    },
    process, ptr, slice,
    sync::{Arc, atomic::Ordering::Release},
};

use gpu_rt_abi::{
    cpu::{PRIVATE_BASE, PRIVATE_SIZE, STATIC_SHARED},
    region::Parameter,
};
use libloading::Library;
use memmap2::MmapRaw;
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};

use self::backend::{NativeBackend, Role};
use super::{
    Schedule,
    protocol::{self, Command, FAILED, Status, op},
    scheduler::{Launch, Machine, Settings},
};
use crate::{
    Grid,
    device::{GRANULE, Kernel},
};

/// The private stacks of all resident threads must fit their range.
pub const LARGEST_CALL_STACK: u64 = 2 << 20;

/// New device memory starts with this much rubbish, as a GPU's may.
const POISONED_BYTES: u64 = 256 << 10;

/// Takes over any program that has this library in it, if the loader has started it for that.
#[used]
#[unsafe(link_section = ".init_array")]
static TAKE_OVER: extern "C" fn() = {
    extern "C" fn take_over() {
        if env::var_os(protocol::ROLE).is_some() {
            // The loader has closed the socket, or has died.
            let _ = serve();
            fault::leave();
        }
    }
    take_over
};

fn serve() -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let shared: &MmapRaw =
        Box::leak(Box::new(MmapRaw::map_raw(&protocol::receive_file(&socket)?)?));
    let status = Status::of(shared);
    fault::install(status);
    let text = |[offset, len, ..]: [u64; 7]| {
        // SAFETY: the loader has written these bytes of the shared file, and is waiting.
        unsafe { slice::from_raw_parts(shared.as_ptr().add(offset as usize), len as usize) }
    };

    let Command { operands, .. } = protocol::receive(&socket)?;
    let machine = load(text(operands), operands, status)
        .unwrap_or_else(|error| fault::raise(format_args!("{error}")));
    protocol::send(&socket, shared.as_ptr() as u64)?;
    // SAFETY: the link step has defined the symbol as an aligned, constant word.
    let read = |address| unsafe { *(address as *const usize) };
    let static_shared = machine.backend.symbol(STATIC_SHARED.as_bytes()).map_or(0, read);
    let mut stack_size = 0;
    loop {
        let Command { op, operands, grid } = protocol::receive(&socket)?;
        let [first, second, third, fourth, fifth, sixth, _] = operands;
        let launch = |entry, role, arguments| {
            let shared_bytes = second as usize;
            // The loader ensures that a lone `main` and the workers leave capacity for the others.
            let occupies_slots = match role {
                Role::Program => grid != Grid::SINGLE,
                Role::Workers => {
                    status.worker_kernels.fetch_add(1, Release);
                    false
                }
                Role::Region { .. } => true,
            };
            let kernel =
                backend::Kernel { entry, role, arguments, static_shared, shared_bytes, stack_size };
            machine.launch(Launch { kernel, grid, occupies_slots });
            Some(0)
        };
        let answer = match op {
            op::SYMBOL => machine
                .backend
                .symbol(text(operands))
                .inspect_err(|error| status.explain(format_args!("{error}")))
                .ok(),
            op::RESERVE => reserve(first),
            op::BACK => back(first, second),
            op::COPY => Some(copy(first, second, third)),
            op::SET_STACK => Some(std::mem::replace(&mut stack_size, first)),
            op::LAUNCH => {
                let is_workers = first == Kernel::Workers as u64;
                let role = if is_workers { Role::Workers } else { Role::Program };
                let entry = machine
                    .backend
                    .symbol(Kernel::NAMES[first as usize].as_bytes())
                    .unwrap_or_else(|error| fault::raise(format_args!("{error}")));
                launch(entry, role, [third, fourth, fifth, sixth])
            }
            op::REGION => {
                let parameter = Box::new(protocol::receive::<Parameter>(&socket)?);
                let arguments = [(&raw const *parameter) as u64, 0, 0, 0];
                let role = Role::Region { queue: third as usize, _parameter: parameter };
                launch(first, role, arguments)
            }
            _ => None,
        };
        protocol::send(&socket, answer.unwrap_or(FAILED))?;
    }
}

fn load(
    image: &[u8],
    operands: [u64; 7],
    status: &'static Status,
) -> io::Result<Arc<Machine<NativeBackend>>> {
    let [_, _, schedule, seed, lanes, resident_blocks, _] = operands;
    let mut file =
        File::from(rustix::fs::memfd_create("gpu-rt-image", rustix::fs::MemfdFlags::empty())?);
    file.write_all(image)?;
    // By this path, which stays open, a debugger can read the image too.
    let path = format!("/proc/{}/fd/{}", process::id(), Box::leak(Box::new(file)).as_raw_fd());
    // SAFETY: running the image's code is what this process is for.
    let library = unsafe { Library::new(path) }.map_err(describe)?;
    stack::reserve_range()?;
    let schedules = [Schedule::Converged, Schedule::Random, Schedule::Lockstep];
    let schedule = schedules.into_iter().find(|&each| each as u64 == schedule).unwrap_or_default();
    let (lane_count, resident_blocks) = (lanes as u32, resident_blocks as u32);
    let settings = Settings { schedule, seed, lane_count, resident_blocks };
    Machine::start(NativeBackend { library, status }, settings)
}

/// The dynamic linker's own words.
fn describe(error: libloading::Error) -> io::Error {
    io::Error::other(
        std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string),
    )
}

fn reserve(size: u64) -> Option<u64> {
    // The slack aligns the range, and leaves unmapped memory on both sides of it.
    let len = size.checked_add(3 * GRANULE)? as usize;
    // SAFETY: the kernel chooses the place, so nothing is replaced.
    let start = unsafe {
        mm::mmap_anonymous(
            ptr::null_mut(),
            len,
            ProtFlags::empty(),
            MapFlags::PRIVATE | MapFlags::NORESERVE,
        )
    };
    Some((start.ok()? as u64 + 1).next_multiple_of(GRANULE))
}

fn back(address: u64, size: u64) -> Option<u64> {
    // SAFETY: the range is part of one that `reserve` made, and the program does not have it yet.
    unsafe {
        mm::mprotect(address as *mut _, size as usize, MprotectFlags::READ | MprotectFlags::WRITE)
            .ok()?;
        (address as *mut u8).write_bytes(0xa5, size.min(POISONED_BYTES) as usize);
    }
    Some(0)
}

fn copy(to: u64, from: u64, len: u64) -> u64 {
    if let Some(address) =
        [to, from].into_iter().find(|address| address.wrapping_sub(PRIVATE_BASE) < PRIVATE_SIZE)
    {
        fault::raise(format_args!("the copy engine was given the private address {address:#x}"));
    }
    // SAFETY: one end is pinned memory, and the other is what the program asked for. If that is
    // not its own, this process faults as a GPU would.
    unsafe { ptr::copy(from as *const u8, to as *mut u8, len as usize) };
    len
}
