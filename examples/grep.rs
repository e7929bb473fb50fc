//! Prints the lines of a file that have some text in them, as `LC_ALL=C grep -aF` does.
//!
//! ```console
//! $ cargo gpu-rt run --release --example grep -- TEXT FILE
//! ```

use std::{
    env, fs,
    io::{self, Write},
    ops::Range,
    process::ExitCode,
};

use gpu_rt::par::{self, prelude::*};

fn main() -> ExitCode {
    search().unwrap_or_else(|error| {
        eprintln!("grep: {error}");
        ExitCode::from(2)
    })
}

fn search() -> Result<ExitCode, String> {
    let args: Vec<_> = env::args_os().skip(1).collect();
    let [needle, name] = &args[..] else { return Err("usage: grep TEXT FILE".into()) };
    let needle = needle.as_encoded_bytes();
    if needle.contains(&b'\n') {
        return Err("the text to look for must be one line".into());
    }
    let text = &fs::read(name).map_err(|error| format!("{}: {error}", name.display()))?[..];

    // One thread looks at each byte, and the first match of a line stands for that line.
    let lines: Vec<_> = par::iter(0..text.len())
        .filter_map(move |at| line_of_first_match(text, needle, at))
        .collect();
    let ends = lines.par_iter().map(|line| line.len() + 1).scan(|a, b| a + b);
    let byte = |at: usize| {
        let index = ends.partition_point(|&end| end <= at);
        *text.get(lines[index].end + 1 + at - ends[index]).unwrap_or(&b'\n')
    };
    let output: Vec<u8> = par::iter(0..*ends.last().unwrap_or(&0)).map(byte).collect();

    let mut stdout = io::stdout();
    stdout
        .write_all(&output)
        .and_then(|()| stdout.flush())
        .map_err(|error| format!("cannot write: {error}"))?;
    Ok(if lines.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// The line, without its newline, if `at` is where its first match starts.
fn line_of_first_match(text: &[u8], needle: &[u8], at: usize) -> Option<Range<usize>> {
    let matches = |at: usize| {
        needle.len() <= text.len() - at && text[at..].iter().zip(needle).all(|(a, b)| a == b)
    };
    if !matches(at) {
        return None;
    }
    let start = match (0..at).rfind(|&before| text[before] == b'\n' || matches(before)) {
        Some(newline) if text[newline] == b'\n' => newline + 1,
        Some(_) => return None,
        None => 0,
    };
    Some(start..(at..text.len()).find(|&after| text[after] == b'\n').unwrap_or(text.len()))
}
