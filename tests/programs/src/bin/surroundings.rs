//! Arguments, environment, standard input, clocks and indices.

#![no_std]
#![no_main]

use gpu_rt::{
    env, grid,
    io::{self, Read, Write},
    println,
    string::String,
    time::{Duration, Instant, SystemTime, UNIX_EPOCH},
    vec::Vec,
};
use gpu_rt_test_programs::cases;

cases![arguments, environment, lines, line_each, copy, clocks, indices];

fn arguments() {
    println!("{:?}", env::args_os().skip(2).collect::<Vec<_>>());
}

fn environment() {
    for name in ["PLAIN", "EMPTY", "BYTES", "ABSENT"] {
        println!("{:?}", env::var(name));
    }
    println!("{}", env::vars_os().filter(|(name, _)| *name == "PLAIN").count());
}

fn lines() {
    for line in io::stdin().lines() {
        println!("{:?}", line.map_err(|error| error.kind()));
    }
}

fn line_each() {
    let mut line = String::new();
    io::stdin().read_line(&mut line).unwrap();
    io::stdout().write_all(line.as_bytes()).unwrap();
}

fn copy() {
    let (mut first, mut rest) = ([0; 3], Vec::new());
    io::stdin().read_exact(&mut first).unwrap();
    io::stdin().read_to_end(&mut rest).unwrap();
    io::stdout().write_all(&first).unwrap();
    io::stdout().write_all(&rest).unwrap();
}

/// Prints the calendar time, and how far it moves while the steady clock counts 50 ms.
fn clocks() {
    let before = SystemTime::now();
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(50) {
        core::hint::spin_loop()
    }
    println!(
        "{} {}",
        before.duration_since(UNIX_EPOCH).unwrap().as_secs(),
        before.elapsed().unwrap().as_millis()
    );
}

fn indices() {
    assert_eq!(grid::lane_index(), grid::thread_index_in_block() % grid::lane_count());
    assert_eq!(grid::thread_count(), grid::block_count() * grid::threads_per_block());
    let (thread, block, size, blocks) =
        (grid::thread_id(), grid::block_id(), grid::block_size(), grid::grid_size());
    println!("{} {block} {thread} {blocks} {size}", grid::thread_index());
}
