//! What the benchmarks share.

#![allow(dead_code, unused_imports, reason = "each benchmark uses a part")]

mod device;
pub mod loader;
pub mod peer;
pub mod run;

use std::{
    array, env, iter,
    time::{Duration, Instant},
};

use anyhow::Result;

pub use self::{device::Device, peer::Peer};

/// The substring that selects cases by name. There is none under `cargo test --all-targets`,
/// which runs a benchmark too, but without `--bench`.
pub fn get_filter() -> Option<String> {
    let filter = env::args().skip(1).find(|arg| !arg.starts_with('-')).unwrap_or_default();
    env::args().any(|arg| arg == "--bench").then_some(filter)
}

/// The median of `times`, unless it is empty.
pub fn median(mut times: Vec<Duration>) -> Option<Duration> {
    times.sort_unstable();
    times.get(times.len() / 2).copied()
}

/// The wall-clock time that `work` takes.
pub fn measure_time(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let start = Instant::now();
    work().map(|()| start.elapsed())
}

/// Formats `byte_count` in the largest binary unit that divides it.
pub fn format_bytes(byte_count: usize) -> String {
    let unit = (byte_count.trailing_zeros() / 10).min(3);
    format!("{} {}", byte_count >> (10 * unit), ["B", "KiB", "MiB", "GiB"][unit as usize])
}

pub fn print_table<const COLUMNS: usize>(
    headings: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) {
    let lines: Vec<_> = iter::once(headings.map(String::from)).chain(rows).collect();
    let widths: [usize; COLUMNS] = array::from_fn(|column| {
        lines.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0)
    });
    for cells in &lines {
        let padded = iter::zip(cells, widths).map(|(cell, width)| format!("{cell:width$}  "));
        println!("{}", padded.collect::<String>().trim_end());
    }
    println!();
}
