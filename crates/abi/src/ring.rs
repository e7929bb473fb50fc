//! The ring that carries every message from the device to the host.
//!
//! Each 64-bit word holds up to seven bytes and a tag that says in which lap it was written. The
//! host takes a record once all of its words bear the current lap. So a writer needs no fence,
//! which costs more than the rest of a write, and after a fault the host can tell whole records
//! from holes.
//!
//! | Bits | Meaning |
//! | --- | --- |
//! | 63 | set in even laps, clear in odd ones |
//! | 62 | set in the first word of a record |
//! | 56–58 | the number of payload bytes in a body word |
//! | 0–55 | the payload, little-endian |

/// The number of words in the ring. The model check includes this file, and needs short laps.
pub const WORDS: u64 = if cfg!(test) { 8 } else { 1 << 19 };

/// The payload bytes in a full word.
pub const WORD_BYTES: usize = 7;

/// The words before a record's body.
pub const HEADER_WORDS: u32 = 2;

/// The most bytes that a write carries in the ring. A longer one goes by the copy engine.
pub const MAX_WRITE: usize = 4096;

/// The most bytes that a call carries in the ring: two paths.
pub const MAX_INPUT: usize = 2 * 4096;

/// The most words in a record's body: the longest write from each of 64 lanes.
pub const MAX_BODY_WORDS: u32 = 64 * words_for(MAX_WRITE);

const LAP: u64 = 1 << 63;
const FIRST: u64 = 1 << 62;

/// The number of body words that hold `bytes` bytes.
#[inline]
pub const fn words_for(bytes: usize) -> u32 {
    (bytes as u32).div_ceil(WORD_BYTES as u32)
}

/// The lap tag of the word at `position`, which counts from the start of the run.
#[inline]
pub const fn lap(position: u64) -> u64 {
    if position & WORDS == 0 { LAP } else { 0 }
}

/// Whether `word` was written for `position`, rather than a lap earlier.
#[inline]
pub const fn is_current(word: u64, position: u64) -> bool {
    word & LAP == lap(position)
}

/// Whether `word` is the first of a record.
#[inline]
pub const fn is_first(word: u64) -> bool {
    word & FIRST != 0
}

/// A body word, without its lap tag, that holds up to [`WORD_BYTES`] bytes.
#[inline]
pub fn pack(bytes: &[u8]) -> u64 {
    pack_word(bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)), bytes.len())
}

/// [`pack`] for the `len` low bytes of `payload`, whose others are zero.
#[inline]
pub const fn pack_word(payload: u64, len: usize) -> u64 {
    payload | (len as u64) << 56
}

/// The number of payload bytes in a body word.
#[inline]
pub const fn payload_len(word: u64) -> usize {
    (word >> 56 & 7) as usize
}

/// The start of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The number of an [`Op`](crate::call::Op).
    pub op: u8,
    /// The descriptor that the operation is on, if any.
    pub descriptor: u32,
    /// The warp that sent the record. The host keeps each writer's records in order.
    pub writer: u32,
    /// The number of words that follow the header, below 2²⁴.
    pub body_words: u32,
}

impl Header {
    /// The header's words, without their lap tags.
    #[inline]
    pub const fn encode(self) -> [u64; HEADER_WORDS as usize] {
        [
            FIRST | (self.body_words as u64) << 32 | self.writer as u64,
            (self.op as u64) << 32 | self.descriptor as u64,
        ]
    }

    /// The header in these words, unless they do not start a record.
    #[inline]
    pub const fn decode([first, second]: [u64; HEADER_WORDS as usize]) -> Option<Self> {
        if !is_first(first) || is_first(second) {
            return None;
        }
        Some(Self {
            op: (second >> 32) as u8,
            descriptor: second as u32,
            writer: first as u32,
            body_words: (first >> 32) as u32 & 0xff_ffff,
        })
    }
}
