//! The host's end of the ring; `gpu_rt_abi::ring` has the format.

// `tests/model` stands in for `core` to check this file.
use core::{
    mem::offset_of,
    sync::atomic::{
        AtomicU64,
        Ordering::{Acquire, Relaxed, Release},
        fence,
    },
};

use gpu_rt_abi::{
    handover::{Ending, Signals},
    ring::{
        HEADER_WORDS, Header, MAX_BODY_WORDS, WORD_BYTES, WORDS, is_current, is_first, payload_len,
    },
};

use crate::device::Pinned;

pub struct Ring {
    memory: Pinned,
    signals: Pinned,
    /// The position of the next record.
    position: u64,
    /// The last record's body, with room for the whole of its last word.
    body: Box<[u8]>,
    /// Whether the words at the position are no record, and never will be.
    is_damaged: bool,
}

impl Ring {
    pub fn new(memory: Pinned, signals: Pinned) -> Self {
        Self {
            memory,
            signals,
            position: 0,
            body: vec![0; MAX_BODY_WORDS as usize * WORD_BYTES + 8].into(),
            is_damaged: false,
        }
    }

    fn signal(&self, offset: usize) -> &AtomicU64 {
        &self.signals.words()[offset / 8]
    }

    /// Takes the next record, if all of it has arrived.
    pub fn next(&mut self) -> Option<(Header, &[u8])> {
        let words = &self.memory.words()[..WORDS as usize];
        let word = |position: u64| {
            let word = words[(position % WORDS) as usize].load(Relaxed);
            is_current(word, position).then_some(word)
        };
        let header = Header::decode([word(self.position)?, word(self.position + 1)?]);
        let Some(header) = header.filter(|header| header.body_words <= MAX_BODY_WORDS) else {
            self.is_damaged = true;
            return None;
        };
        let start = self.position + u64::from(HEADER_WORDS);
        let end = start + u64::from(header.body_words);
        let mut len = 0;
        for position in start..end {
            let word = word(position)?;
            if is_first(word) {
                self.is_damaged = true;
                return None;
            }
            // Storing all eight bytes is one instruction, and the next word overwrites the tag.
            self.body[len..len + 8].copy_from_slice(&word.to_le_bytes());
            len += payload_len(word);
        }
        fence(Acquire);
        self.position = end;
        Some((header, &self.body[..len]))
    }

    /// Lets the device reuse the words that have been read.
    pub fn publish(&self) {
        self.signal(offset_of!(Signals, consumed)).store(self.position, Release);
    }

    pub fn ending(&self) -> Option<(Ending, i32)> {
        Ending::decode(self.signal(offset_of!(Signals, ending)).load(Acquire))
    }

    /// Whether the device has written what the runtime never does, so that no more can be served.
    pub fn is_damaged(&self) -> bool {
        let ending = self.signal(offset_of!(Signals, ending)).load(Relaxed);
        self.is_damaged || (ending != 0 && Ending::decode(ending).is_none())
    }

    /// Takes every whole record that is left, passing over the holes of threads that were stopped
    /// in the middle of one. No writer can be more than a lap ahead of what was last published.
    pub fn salvage(&mut self, mut take: impl FnMut(Header, &[u8])) {
        // A GPU may still be writing. With the end fixed first, no record is taken that its thread
        // began after one that was passed over.
        let words = &self.memory.words()[..WORDS as usize];
        let is_written = |&position: &u64| {
            is_current(words[(position % WORDS) as usize].load(Relaxed), position)
        };
        let Some(last) = (self.position..self.position + WORDS).rfind(is_written) else { return };
        while self.position < last {
            match self.next() {
                Some((header, body)) => take(header, body),
                None => self.position += 1,
            }
        }
    }
}
