//! Prints the most frequent words of a UTF-8 file, in lower case, each after its count.
//! It does not normalize Unicode, so an `é` in two characters is not the one in one.
//!
//! ```console
//! $ cargo gpu-rt run --release --example words -- FILE [HOW_MANY]
//! ```

use std::{
    env, fs,
    process::ExitCode,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use gpu_rt::par::{self, prelude::*};

/// About the bytes that one thread reads.
const PIECE: usize = 64;

/// A place in a hash table that all threads share.
#[derive(Default)]
struct Slot {
    /// One more than where the word stands in the text, or 0.
    start: AtomicUsize,
    count: AtomicUsize,
}

fn main() -> ExitCode {
    count()
        .inspect_err(|error| eprintln!("words: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn count() -> Result<(), String> {
    let args: Vec<_> = env::args_os().skip(1).collect();
    let (name, wanted) = match &args[..] {
        [name] => Some((name, 20)),
        [name, number] => number.to_str().and_then(|number| Some((name, number.parse().ok()?))),
        _ => None,
    }
    .ok_or("usage: words FILE [HOW_MANY]")?;
    let bytes = &fs::read(name).map_err(|error| format!("{}: {error}", name.display()))?[..];

    let pieces = || par::iter(0..bytes.len().div_ceil(PIECE)).map(move |index| piece(bytes, index));
    if pieces().any(|piece| str::from_utf8(piece).is_err() || piece.contains(&0)) {
        return Err(format!("{}: this is not UTF-8 text", name.display()));
    }
    // SAFETY: its pieces are UTF-8. One thread would take long to check the whole.
    let text = unsafe { str::from_utf8_unchecked(bytes) };
    let pieces = || pieces().map(move |piece| &text[offset(text, piece)..][..piece.len()]);
    let word_at = move |start: usize| words(&text[start..]).next().unwrap_or_default();

    let total: usize = pieces().map(|piece| words(piece).count()).sum();
    let table: Vec<_> = par::iter(0..(total + total / 4 + 1).next_power_of_two())
        .map(|_| Slot::default())
        .collect();
    pieces().for_each(|piece| {
        for word in words(piece) {
            let hash = letters(word).fold(0, |hash, letter| {
                (hash ^ letter as usize).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
            });
            let is_home = |slot: &&Slot| match slot.start.compare_exchange(
                0,
                offset(text, word.as_bytes()) + 1,
                Relaxed,
                Relaxed,
            ) {
                Ok(_) => true,
                Err(other) => letters(word_at(other - 1)).eq(letters(word)),
            };
            let mut slots = (0..).map(|step| &table[hash.wrapping_add(step) & (table.len() - 1)]);
            slots.find(is_home).expect("the table has room").count.fetch_add(1, Relaxed);
        }
    });

    let entry = |slot: &Slot| {
        Some((slot.count.load(Relaxed), word_at(slot.start.load(Relaxed).checked_sub(1)?)))
    };
    let mut entries: Vec<_> = table.par_iter().filter_map(entry).collect();
    entries.par_sort_by(|a, b| b.0.cmp(&a.0).then_with(|| letters(a.1).cmp(letters(b.1))));
    for &(count, word) in entries.iter().take(wanted) {
        println!("{count} {}", String::from_iter(letters(word)));
    }
    Ok(())
}

/// Each piece starts at a space, if its bytes have one, and ends where the next starts.
fn piece(bytes: &[u8], index: usize) -> &[u8] {
    let (from, to) = (index * PIECE, bytes.len().min((index + 1) * PIECE));
    let is_start = |&at: &usize| at == 0 || bytes[at].is_ascii_whitespace();
    match (from..to).find(is_start) {
        Some(start) => &bytes[start..(to..bytes.len()).find(is_start).unwrap_or(bytes.len())],
        None => &bytes[..0],
    }
}

fn offset(text: &str, part: &[u8]) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    // An accent may be a character of its own, behind its letter.
    let is_accent = |letter| matches!(letter, '\u{300}'..='\u{36f}' | '\u{3099}' | '\u{309a}');
    text.split(move |letter: char| !letter.is_alphanumeric() && !is_accent(letter))
        .filter(|word| !word.is_empty())
}

fn letters(word: &str) -> impl Iterator<Item = char> {
    word.chars().flat_map(char::to_lowercase)
}
