//! The loader's end of the ring, against writers that stop anywhere, and against a broken device.

use std::{
    io::{self, Read, Seek},
    sync::{Arc, Mutex},
};

use gpu_rt_abi::{
    call::{Call, Op, STDIN, STDOUT},
    handover::Ending,
    ring::{self, Header, WORDS},
};
use gpu_rt_fuzz::server::{Channel, memory_file, record, with_process};
use gpu_rt_host::{End, Outcome};

const POST: u8 = Op::Post as u8;

/// Returns the outcome and all of stdout.
fn run(program: impl FnMut(&Channel<'_>) -> bool + Send + 'static) -> (Outcome, Vec<u8>) {
    let (mut file, mut stdout) = (memory_file(b""), Vec::new());
    let outcome = with_process(file.try_clone().unwrap().into(), program, |process| process.run());
    file.rewind().and_then(|()| file.read_to_end(&mut stdout)).unwrap();
    (outcome.unwrap(), stdout)
}

/// A record whose place is reserved, and the words of it that have not arrived.
struct Unfinished {
    number: usize,
    end: u64,
    words: Vec<(u64, u64)>,
}

/// Has writers store their words in any order, until they have reserved `laps` of the ring. With
/// `is_cut`, the program then aborts with their last records unfinished.
fn check_random_writers(seed: u64, laps: f64, is_cut: bool) {
    // Each record's bytes, in the order of the reservations, and whether it is whole.
    let log = Arc::new(Mutex::new(Vec::<(Vec<u8>, bool)>::new()));
    let (mut random, shared, mut head) = (fastrand::Rng::with_seed(seed), log.clone(), 0);
    let mut writers: [Option<Unfinished>; 9] = Default::default();
    let (outcome, stdout) = run(move |channel| {
        let (mut log, room) = (shared.lock().unwrap(), channel.consumed() + WORDS);
        let last = (laps * WORDS as f64) as u64;
        for _ in 0..random.usize(..60_000) {
            let writer = random.usize(..writers.len());
            match &mut writers[writer] {
                _ if is_cut && head >= last => break,
                None if head < last => {
                    let longest = *random.choice(&[8, 100, ring::MAX_WRITE]).unwrap();
                    let mut bytes = vec![0; random.usize(..=longest)];
                    random.fill(&mut bytes);
                    let words = record(POST, STDOUT, writer as u32, &bytes);
                    let mut words: Vec<_> = (head..).zip(words).collect();
                    random.shuffle(&mut words);
                    head += words.len() as u64;
                    writers[writer] = Some(Unfinished { number: log.len(), end: head, words });
                    log.push((bytes, false));
                }
                Some(Unfinished { number, end, words }) if *end <= room => {
                    words.pop().into_iter().for_each(|(at, word)| channel.put(at, word));
                    if words.is_empty() {
                        log[*number].1 = true;
                        writers[writer] = None;
                    }
                }
                _ => {}
            }
        }
        if is_cut && head >= last {
            channel.announce(Ending::Abort.encode(0));
        }
        head >= last && (is_cut || writers.iter().all(Option::is_none))
    });
    let log = log.lock().unwrap();
    let whole: Vec<_> = log.iter().filter(|record| record.1).map(|record| &*record.0).collect();
    assert_eq!(whole.len() < log.len(), is_cut);
    assert_eq!(outcome.end, if is_cut { End::Abort } else { End::Exit(0) });
    assert!(stdout == whole.concat(), "with seed {seed}");
}

#[test]
fn nothing_is_lost_torn_or_reordered_over_several_laps() {
    check_random_writers(1, 3.1, false);
}

#[test]
fn after_an_abort_exactly_the_whole_records_arrive() {
    (0..12).for_each(|seed| check_random_writers(seed, 0.02, true));
    check_random_writers(12, 1.001, true);
}

/// Runs a program that writes a line and then `words`, and that finishes only if it `returns`.
fn run_words(words: &[u64], returns: bool) -> Outcome {
    let mut words = [&record(POST, STDOUT, 0, b"before\n"), words].concat();
    let (outcome, stdout) = run(move |channel| {
        (0..).zip(words.drain(..)).for_each(|(position, word)| channel.put(position, word));
        returns
    });
    assert_eq!(stdout, b"before\n");
    outcome
}

#[track_caller]
fn check_damaged(outcome: Outcome) {
    assert!(outcome.status() == 139 && outcome.messages()[0].contains("overwritten its channel"));
}

#[test]
fn what_is_no_record_is_a_fault_and_no_hang() {
    let header = |body_words| Header { op: POST, descriptor: STDOUT, writer: 0, body_words };
    let from_nobody = Call { slot: 10_000, ..Call::default() };
    for words in [
        vec![0, 0],
        header(ring::MAX_BODY_WORDS + 1).encode().into(),
        [header(2).encode(), header(0).encode()].concat(),
        record(Op::Now as u8, 0, 0, b"too short for a call"),
        record(Op::Now as u8, 0, 0, bytemuck::bytes_of(&from_nobody)),
    ] {
        [false, true].into_iter().for_each(|returns| check_damaged(run_words(&words, returns)));
    }
    let unknown_ending = |channel: &Channel<'_>| {
        channel.announce(u64::MAX);
        false
    };
    check_damaged(run(unknown_ending).0);
}

#[test]
fn a_write_that_is_posted_where_none_may_be_fails_the_run() {
    for descriptor in [STDIN, 3, u32::MAX] {
        let outcome = run_words(&record(POST, descriptor, 0, b"lost"), true);
        assert_eq!(outcome.status(), 125);
        assert!(outcome.messages()[0].contains(&format!("a write to descriptor {descriptor}")));
    }
}

#[test]
fn a_device_that_never_waits_for_a_reader_is_made_to() {
    let (reader, writer) = io::pipe().unwrap();
    let (words, mut reader) = (record(Op::Print as u8, STDOUT, 0, &[0; 200_000]), Some(reader));
    let mut head = 0;
    let flood = move |channel: &Channel<'_>| {
        // The loader serves between any two of these calls.
        let (before, room) = (head, channel.consumed() + WORDS);
        assert!(head * 7 < 80 << 20, "the loader keeps all that it is sent");
        while reader.is_some() && head + words.len() as u64 <= room {
            (head..).zip(&words).for_each(|(position, &word)| channel.put(position, word));
            head += words.len() as u64;
        }
        reader.take_if(|_| head == before);
        reader.is_none()
    };
    let outcome = with_process(writer.into(), flood, |process| process.run()).unwrap();
    assert!(outcome.lost_writes[0].contains("Broken pipe"), "{outcome:?}");
}
