//! Both ends of the host channel, with a ring of eight words and warps of one lane.
//!
//! Loom never lets a load see a later store, so this cannot show that the host must publish its
//! position with a release.

#![allow(dead_code, reason = "the models use only a part of each file")]

extern crate alloc;
extern crate gpu_rt_abi as real_abi;
extern crate gpu_rt_model as core;
extern crate self as gpu_rt_abi;

#[path = "../../../../src/channel/mod.rs"]
mod channel;
#[path = "../../../../src/ending.rs"]
mod ending;
#[path = "../../../../crates/host/src/server/ring.rs"]
mod host_ring;
#[path = "../../../../crates/host/src/server/mailboxes.rs"]
mod mailboxes;
#[path = "../../../../crates/abi/src/ring.rs"]
mod ring;
mod surroundings;
#[path = "../../../../src/warp.rs"]
mod warp;

use core::{
    pause,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use real_abi::{
    call::{self, Call, Op, STDOUT},
    custom,
    handover::Ending,
};

use crate::{channel::Request, host_ring::Ring, ring::Header, surroundings::*};

/// Waits for a record, and frees its words.
fn take(ring: &mut Ring) -> (Header, Vec<u8>) {
    loop {
        if let Some((header, body)) = ring.next() {
            let body = body.to_vec();
            ring.publish();
            return (header, body);
        }
        pause();
    }
}

fn take_call(ring: &mut Ring) -> Call {
    bytemuck::pod_read_unaligned(&take(ring).1)
}

/// Three records take eleven words, so the last waits for room and wraps around.
#[test]
fn records_are_whole_and_each_writers_are_in_order() {
    const TEXTS: [&[&[u8]]; 2] = [&[b"two words", b"one"], &[b"two others"]];
    core::check(|| {
        let (mut ring, _) = connect();
        let writers = [0, 1].map(|slot| {
            spawn_device(slot, move || {
                TEXTS[slot as usize].iter().for_each(|text| channel::print(STDOUT, text).unwrap());
            })
        });
        let mut arrived = [Vec::new(), Vec::new()];
        for _ in 0..3 {
            let (header, body) = take(&mut ring);
            assert_eq!((header.op, header.descriptor), (Op::Print as u8, STDOUT));
            arrived[header.writer as usize].push(body);
        }
        assert_eq!(arrived, TEXTS);
        writers.into_iter().for_each(|writer| writer.join().unwrap());
        assert!(ring.next().is_none());
    });
}

#[test]
fn an_answer_is_whole_and_is_that_of_the_latest_call() {
    const ANSWERS: [u64; 2] = [0x1111_1111_2222_2222, 0x3333_3333_4444_4444];
    core::check(|| {
        let (mut ring, mailboxes) = connect();
        let caller = spawn_device(0, || {
            ANSWERS.iter().for_each(|&answer| assert_eq!(Request::new(Op::Now).send(), Ok(answer)));
        });
        ANSWERS.iter().for_each(|&answer| mailboxes.answer(&take_call(&mut ring), answer as i64));
        caller.join().unwrap();
    });
}

#[test]
fn output_is_in_the_mailbox_before_its_answer() {
    let needed = core::needed_orderings(|| {
        let (mut ring, mailboxes) = connect();
        let caller = spawn_device(0, || {
            assert_eq!(Request::new(Op::Random).fetch(), Ok(*b"ten bytes!"));
        });
        let call = take_call(&mut ring);
        mailboxes.put_output(call.slot, b"ten bytes!");
        mailboxes.answer(&call, 10);
        caller.join().unwrap();
    });
    assert_eq!(
        needed,
        ["mailboxes.rs: place.store(word, Release);", "mod.rs: arch::system_fence();"]
    );
}

#[test]
fn the_copy_engine_sees_a_buffer_as_its_caller_left_it() {
    static BUFFER: [u8; ring::MAX_WRITE + 1] = [0; _];
    /// Stands for the buffer's contents.
    static CONTENTS: AtomicU64 = AtomicU64::new(0);
    let needed = core::needed_orderings(|| {
        let (mut ring, mailboxes) = connect();
        let caller = spawn_device(0, || {
            CONTENTS.store(7, Relaxed);
            channel::print(STDOUT, &BUFFER).unwrap();
        });
        let call = take_call(&mut ring);
        assert_eq!((call.buffer, CONTENTS.load(Relaxed)), (BUFFER.as_ptr() as u64, 7));
        mailboxes.answer(&call, 0);
        caller.join().unwrap();
    });
    assert_eq!(needed, ["ring.rs: fence(Acquire);", "mod.rs: arch::system_fence();"]);
}

#[test]
fn what_was_written_before_the_end_is_there_when_the_host_learns_of_it() {
    let needed = core::needed_orderings(|| {
        let (mut ring, _) = connect();
        let program = spawn_device(0, || {
            channel::print(STDOUT, b"last").unwrap();
            ending::announce(Ending::Exit, 3);
        });
        while ring.ending().is_none() {
            pause();
        }
        let mut rest = Vec::new();
        ring.salvage(|_, body| rest.push(body.to_vec()));
        assert_eq!((ring.ending(), &rest[..]), (Some((Ending::Exit, 3)), &[b"last".to_vec()][..]));
        program.join().unwrap();
    });
    assert_eq!(needed.len(), 2, "{needed:?}");
    assert!(needed[0].ends_with(".load(Acquire))") && needed[1].ends_with("system_fence();"));
}
