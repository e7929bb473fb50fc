//! The start-up contract. Each step prints a line, and the first argument says how `main` ends.

#![no_std]
#![no_main]

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gpu_rt::{env, grid, io, io::Write, process};

static THREADS: AtomicUsize = AtomicUsize::new(0);

fn say(line: &str) {
    io::stdout().write_all(line.as_bytes()).unwrap();
}

#[gpu_rt::ctor]
fn second() {
    say("second\n");
    assert!(env::args().nth(1).unwrap() != "early", "too early");
    process::atexit(handler);
}

#[gpu_rt::ctor(priority = 7)]
fn first() {
    say(&env::var("FIRST").unwrap());
}

#[gpu_rt::entry]
fn main() -> i32 {
    THREADS.fetch_add(grid::thread_index() + 1, Relaxed);
    let number: usize = env::args().nth(2).unwrap().parse().unwrap();
    match &*env::args().nth(1).unwrap() {
        "exit" if grid::thread_index() == 1 => process::exit(number as i32),
        "abort" => process::abort(),
        "index" => [1, 2, 3][number],
        "allocate" => core::hint::black_box(gpu_rt::vec![1_u8; number])[number - 1].into(),
        _ => (number << grid::block_index()) as i32,
    }
}

extern "C" fn handler() {
    say("handler\n");
}

#[gpu_rt::dtor]
fn last() {
    say(if THREADS.load(Relaxed) == 21 { "last, after six threads\n" } else { "last\n" });
}
