//! The device's end of the ring; `gpu_rt_abi::ring` has the format.
//!
//! The lanes that arrive together make one reservation. They build their words in a mirror in
//! device memory and then copy it out side by side, since the bus carries one wide store far
//! faster than many scattered ones.

use core::{
    ptr::{read_volatile, write_volatile},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use gpu_rt_abi::{
    call::Op,
    ring::{HEADER_WORDS, Header, WORD_BYTES, WORDS, lap, pack_word, words_for},
};

use crate::{ending::Backoff, handover, thread, warp::Lanes};

/// The position behind the last reservation.
static HEAD: AtomicU64 = AtomicU64::new(0);

/// The host's position when a thread last looked, which takes a trip over the bus.
static CONSUMED: AtomicU64 = AtomicU64::new(0);

/// Stands for a position when the program ended while the ring was full.
const ABANDONED: u64 = u64::MAX;

/// Appends a record whose body is `fixed` and then `bytes`, waiting while the ring is full.
#[inline(never)]
pub fn send(op: Op, descriptor: u32, fixed: &[u8], bytes: &[u8]) {
    let config = handover::config();
    let body_words = words_for(fixed.len()) + words_for(bytes.len());
    let lanes = Lanes::active();
    let alone = lanes.count() == 1;

    // Posted writes to one descriptor share a header, so the host handles a warp's lines as one.
    let mut header =
        Some(Header { op: op as u8, descriptor, writer: thread::warp_number(), body_words });
    let (mut before, mut total) = (0, HEADER_WORDS + body_words);
    if !alone {
        // A postable descriptor is far below 2²⁴, so the key tells posted writes apart.
        let differs = lanes.matching(descriptor << 8 | op as u32).count() != lanes.count();
        let joined = !lanes.any(differs || !op.is_posted());
        header = header.filter(|_| !joined || lanes.is_leader());
        (before, total) = lanes.scan(body_words + header.map_or(0, |_| HEADER_WORDS));
        if let Some(header) = header.as_mut().filter(|_| joined) {
            header.body_words = total - HEADER_WORDS;
        }
    }

    let start = lanes.read(if lanes.is_leader() { reserve(total) } else { 0 }, lanes.leader());
    if start == ABANDONED {
        thread::exit();
    }
    let ring = if alone { config.ring } else { config.mirror };
    let mut cursor = Cursor { ring, position: start + u64::from(before) };
    if let Some(header) = header {
        header.encode().into_iter().for_each(|word| cursor.put(word));
    }
    cursor.put_bytes(fixed);
    cursor.put_bytes(bytes);

    if !alone {
        lanes.sync();
        let mut offset = lanes.rank();
        while offset < total {
            let position = start + u64::from(offset);
            // SAFETY: both words are in this warp's reservation, and the sync shows the mirror's.
            unsafe {
                write_volatile(
                    word(config.ring, position),
                    read_volatile(word(config.mirror, position)),
                )
            };
            offset += lanes.count();
        }
    }
}

/// Claims `words` words, and returns their position once the host has read what was there.
fn reserve(words: u32) -> u64 {
    let mut consumed = CONSUMED.load(Relaxed);
    let start = HEAD.fetch_add(words.into(), Relaxed);
    let mut backoff = Backoff::new();
    while start + u64::from(words) > consumed + WORDS {
        if !backoff.pause() {
            return ABANDONED;
        }
        // SAFETY: the word is in the loader's memory, and only the host writes it.
        consumed = unsafe { read_volatile(&raw const (*handover::signals()).consumed) };
        CONSUMED.fetch_max(consumed, Relaxed);
    }
    start
}

fn word(ring: u64, position: u64) -> *mut u64 {
    (ring + position % WORDS * 8) as *mut u64
}

/// The next word of a reservation, in the ring or its mirror.
struct Cursor {
    ring: u64,
    position: u64,
}

impl Cursor {
    #[inline(always)]
    fn put(&mut self, value: u64) {
        // SAFETY: `send` has reserved as many words as it puts, so each has this one writer.
        unsafe { write_volatile(word(self.ring, self.position), value | lap(self.position)) };
        self.position += 1;
    }

    /// Loads whole words where it can, which takes far fewer instructions than bytes do.
    #[inline(always)]
    fn put_bytes(&mut self, mut bytes: &[u8]) {
        const BITS: u32 = 8 * WORD_BYTES as u32;
        // What has been loaded and not yet put, which is less than a payload.
        let (mut held, mut bits) = (0_u64, 0);
        while let Some((&byte, rest)) = bytes.split_first() {
            if bytes.len() >= 8 && bytes.as_ptr().cast::<u64>().is_aligned() {
                // SAFETY: the slice starts with an aligned word.
                let word = u64::from_le(unsafe { bytes.as_ptr().cast::<u64>().read() });
                self.put(pack_word((held | word << bits) & ((1 << BITS) - 1), WORD_BYTES));
                (held, bytes) = (word >> (BITS - bits), &bytes[8..]);
            } else {
                (held, bytes) = (held | u64::from(byte) << bits, rest);
            }
            bits += 8;
            if bits == BITS {
                self.put(pack_word(held, WORD_BYTES));
                (held, bits) = (0, 0);
            }
        }
        if bits != 0 {
            self.put(pack_word(held, bits as usize / 8));
        }
    }
}
