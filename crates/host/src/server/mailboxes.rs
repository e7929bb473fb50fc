//! The host's end of the mailboxes, one for each slot; `gpu_rt_abi::call` has the format.

// `tests/model` stands in for `core` to check this file.
use core::sync::atomic::{
    AtomicU64,
    Ordering::{Relaxed, Release},
};

use gpu_rt_abi::call::{ANSWER_SIZE, Call, encode_answer};

use crate::{
    Result,
    device::{Device, Pinned},
};

const ANSWER_WORDS: usize = ANSWER_SIZE as usize / 8;

pub struct Mailboxes {
    memory: Pinned,
    words_each: usize,
    /// The mailboxes of that size. Those of regions follow, with room for an answer only.
    count: usize,
}

impl Mailboxes {
    pub fn new(device: &mut dyn Device, count: u64, size: u64, for_regions: u64) -> Result<Self> {
        let memory = device.allocate_pinned((count * size + for_regions * ANSWER_SIZE) as usize)?;
        Ok(Self { memory, words_each: size as usize / 8, count: count as usize })
    }

    pub fn device_address(&self) -> u64 {
        self.memory.device_address()
    }

    /// The words of a slot's answer, and those behind it. A slot that does not exist has none.
    fn of(&self, slot: u32) -> (&[AtomicU64], &[AtomicU64]) {
        let (roomy, bare) = self.memory.words().split_at(self.count * self.words_each);
        let mailbox = match (slot as usize).checked_sub(self.count) {
            None => roomy.chunks_exact(self.words_each).nth(slot as usize),
            Some(index) => bare.as_chunks::<ANSWER_WORDS>().0.get(index).map(|words| &words[..]),
        };
        mailbox.map(|words| words.split_at(ANSWER_WORDS)).unwrap_or_default()
    }

    /// How many there are.
    pub fn slots(&self) -> usize {
        self.count + (self.memory.words().len() - self.count * self.words_each) / ANSWER_WORDS
    }

    /// The most output that a slot's mailbox holds.
    pub fn room(&self, slot: u32) -> usize {
        size_of_val(self.of(slot).1)
    }

    /// Leaves as much of `bytes` as there is room for, ahead of the answer.
    pub fn put_output(&self, slot: u32, bytes: &[u8]) {
        for (place, chunk) in self.of(slot).1.iter().zip(bytes.chunks(8)) {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            place.store(u64::from_le_bytes(word), Relaxed);
        }
    }

    pub fn answer(&self, call: &Call, value: i64) {
        for (place, word) in self.of(call.slot).0.iter().zip(encode_answer(call.ticket, value)) {
            place.store(word, Release);
        }
    }
}
