//! The ring's records and the host calls in them, served by the real loader in a jail.

mod device;
mod jail;

use std::{
    fs::File,
    io::{Seek, Write},
    os::fd::OwnedFd,
    sync::{LazyLock, atomic::Ordering::Relaxed},
    time::Duration,
};

use gpu_rt_abi::{
    WORKERS, bulk,
    call::{Call, Op, STDIN, STDOUT, decode_answer},
    ring::{self, Header, WORD_BYTES},
};
use gpu_rt_host::{Config, CpuModel, End, Error, Grid, Image, Outcome, Process};
use rustix::fs::{MemfdFlags, memfd_create};

pub use self::device::Channel;
use self::device::{BUFFERS, ILLEGAL_ADDRESS, Scripted};

/// The threads of the grid, and so the calls that can wait at once.
const SLOTS: u32 = 32;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// It has a region, workers and the kernel for long moves.
static IMAGE: LazyLock<Image> = LazyLock::new(|| {
    let kernels = format!(".entry {WORKERS}()\n.entry {}()\n", bulk::KERNEL);
    // Only an image of the current version may post writes.
    let ptx = String::from_utf8(crate::bundle::released("sm_70")).unwrap();
    let ptx = ptx.replace("__gpu_rt_abi_v2", gpu_rt_abi::HANDOVER) + &kernels;
    Image::new("image".into(), ptx.into()).unwrap()
});

/// A file that has `contents`, and no path.
pub fn memory_file(contents: &[u8]) -> File {
    let mut file = File::from(memfd_create("stream", MemfdFlags::CLOEXEC).unwrap());
    file.write_all(contents).and_then(|()| file.rewind()).unwrap();
    file
}

/// Serves a `_start` that is `program`, and gives `drive` the process to run.
pub fn with_process<T: Send + 'static>(
    stdout: OwnedFd,
    program: impl FnMut(&Channel<'_>) -> bool + Send + 'static,
    drive: impl FnOnce(&mut Process) -> T + Send + 'static,
) -> T {
    jail::run(move || {
        let config = Config {
            args: Vec::new(),
            env: Vec::new(),
            stdio: [memory_file(&[b'x'; 300]).into(), stdout, memory_file(b"").into()],
            grid: Grid::new([1; 3], [SLOTS, 1, 1]).unwrap(),
            heap_size: None,
            stack_size: None,
            timeout: Some(PATIENCE),
            cpu: CpuModel::default(),
        };
        drive(&mut Process::on_device(Box::new(Scripted::new(program)), &IMAGE, config).unwrap())
    })
}

/// A record's words, without their lap tags.
pub fn record(op: u8, descriptor: u32, writer: u32, body: &[u8]) -> Vec<u64> {
    let header = Header { op, descriptor, writer, body_words: ring::words_for(body.len()) };
    header.encode().into_iter().chain(body.chunks(WORD_BYTES).map(ring::pack)).collect()
}

/// In the input, a request is this and then `input_len` bytes.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, packed)]
struct Request {
    op: u8,
    descriptor: u8,
    input_len: u8,
    args: [u64; 2],
    buffer: u64,
    buffer_len: u64,
}

/// What the input's first byte says of the rest: that it is words of the ring rather than requests,
/// and that the program ends afterwards.
const RAW: u8 = 1;
const ENDS: u8 = 0xf0;

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let request = |op: u8, descriptor: u32, input: &[u8]| {
        let (descriptor, input_len) = (descriptor as u8, input.len() as u8);
        let buffer_len = if op == Op::Read as u8 { BUFFERS } else { 64 };
        let request = Request { op, descriptor, input_len, buffer_len, ..Request::default() };
        [&[0], bytemuck::bytes_of(&request), input].concat()
    };
    let ops = (0..=u8::MAX).filter(|&op| Op::from_number(op.into()).is_some());
    // This input is a grid, two times and a path.
    let ones = [1_u32; 8].map(u32::to_le_bytes);
    let mut seeds: Vec<_> = ops.map(|op| request(op, STDOUT, ones.as_flattened())).collect();
    seeds.push(request(Op::Read as u8, STDIN, b""));
    seeds.push(request(Op::Connect as u8, STDIN, &[0; 28]));
    let call = Call { ticket: 1, ..Call::default() };
    let words = [
        record(Op::Post as u8, STDOUT, 0, b"two words"),
        record(Op::Flush as u8, STDOUT, 1, bytemuck::bytes_of(&call)),
    ];
    let raw = |mode| [&[mode], bytemuck::cast_slice(&words.concat())].concat();
    [seeds, vec![raw(RAW), raw(RAW | ENDS)]].concat()
}

/// The words of the requests in `input`, and the slots that wait for an answer.
fn requests(mut input: &[u8]) -> (Vec<u64>, Vec<u32>) {
    let (mut words, mut callers) = (Vec::new(), Vec::new());
    for slot in 0..SLOTS {
        let Some(head) = input.split_off(..size_of::<Request>()) else { break };
        let Request { op, descriptor, input_len, args, buffer, buffer_len } =
            bytemuck::pod_read_unaligned(head);
        let own = input.split_off(..input.len().min(input_len.into())).unwrap_or_default();
        let call = Call { slot, ticket: 1, args, buffer, buffer_len };
        let is_posted = Op::from_number(op.into()).is_some_and(Op::is_posted);
        let fixed = if is_posted { &[] } else { bytemuck::bytes_of(&call) };
        words.extend(record(op, (descriptor as i8) as u32, slot % 3, &[fixed, own].concat()));
        callers.extend((!fixed.is_empty()).then_some(slot));
    }
    (words, callers)
}

/// Every whole call is answered, and whatever else is in the ring, the loader comes to an end.
pub(crate) fn check(input: &[u8]) -> bool {
    let Some((&mode, input)) = input.split_first() else { return false };
    let (mut words, callers) = match mode & RAW {
        0 => requests(input),
        _ => (input.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect(), Vec::new()),
    };
    let program = move |channel: &Channel<'_>| {
        (0..).zip(words.drain(..)).for_each(|(position, word)| channel.put(position, word));
        callers.iter().all(|&slot| {
            decode_answer(1, [0, 1].map(|word| channel.answer(slot)[word].load(Relaxed))).is_some()
        })
    };
    // An end takes a look at the whole ring, which is slow.
    let drive = move |process: &mut Process| match mode & ENDS {
        ENDS => process.run().map(|outcome| outcome.end),
        _ => process.call_main().map(End::Exit),
    };
    match with_process(memory_file(b"").into(), program, drive) {
        Ok(End::Exit(_)) => true,
        Ok(End::Fault(reason)) | Err(Error::Ended(Outcome { end: End::Fault(reason), .. }))
            if mode & RAW != 0 || reason == ILLEGAL_ADDRESS =>
        {
            false
        }
        other => panic!("{other:?}"),
    }
}
