//! Counts the lines, words and bytes of a file across the whole grid, as `LC_ALL=C wc` does.
//!
//! ```console
//! $ cargo gpu-rt run --release --example wc --blocks 1024 --threads 256 -- FILE
//! ```

#![no_std]
#![no_main]

use core::{
    ptr,
    sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed},
};

use gpu_rt::{boxed::Box, env, eprintln, ffi::OsString, fs, grid, println, process, vec::Vec};

/// Neighbouring threads take neighbouring pieces, so a warp reads one stretch of memory.
const PIECE: usize = 128;

struct Input {
    name: OsString,
    text: Vec<u8>,
}

static INPUT: AtomicPtr<Input> = AtomicPtr::new(ptr::null_mut());
static LINES: AtomicUsize = AtomicUsize::new(0);
static WORDS: AtomicUsize = AtomicUsize::new(0);

fn input() -> Option<&'static Input> {
    // SAFETY: `read` has leaked the input, and has finished before any other code runs.
    unsafe { INPUT.load(Relaxed).as_ref() }
}

#[gpu_rt::ctor]
fn read() {
    let mut args = env::args_os().skip(1);
    let (Some(name), None) = (args.next(), args.next()) else {
        eprintln!("usage: wc FILE");
        process::exit(2);
    };
    match fs::read(&name) {
        Ok(text) => INPUT.store(Box::into_raw(Box::new(Input { name, text })), Relaxed),
        Err(error) => {
            eprintln!("wc: {}: {error}", name.display());
            process::exit(1);
        }
    }
}

#[gpu_rt::entry]
fn main() {
    let Some(Input { text, .. }) = input() else { return };
    let (mut lines, mut words) = (0, 0);
    for start in (grid::thread_index() * PIECE..text.len()).step_by(grid::thread_count() * PIECE) {
        // Each piece counts the words that start in it.
        let mut in_word = false;
        let piece = &text[start..text.len().min(start + PIECE)];
        if piece.iter().any(|&byte| class(byte).is_some()) {
            in_word = text[..start].iter().rev().find_map(|&byte| class(byte)).unwrap_or(false);
        }
        for &byte in piece {
            let is_word = class(byte).unwrap_or(in_word);
            lines += usize::from(byte == b'\n');
            words += usize::from(is_word && !in_word);
            in_word = is_word;
        }
    }
    LINES.fetch_add(lines, Relaxed);
    WORDS.fetch_add(words, Relaxed);
}

/// Whether `byte` is part of a word or a space between words. In the C locale, a byte that is not
/// printable is neither: it starts no word and ends none.
fn class(byte: u8) -> Option<bool> {
    match byte {
        b'!'..=b'~' => Some(true),
        b' ' | b'\t'..=b'\r' => Some(false),
        _ => None,
    }
}

#[gpu_rt::dtor]
fn print() {
    // `exit` runs this too, when there is no input.
    if let Some(Input { name, text }) = input() {
        println!(
            "{} {} {} {}",
            LINES.load(Relaxed),
            WORDS.load(Relaxed),
            text.len(),
            name.display()
        );
    }
}
