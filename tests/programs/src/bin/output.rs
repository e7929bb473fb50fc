//! Prints from many threads at once.

#![no_std]
#![no_main]

use core::sync::atomic::{
    AtomicBool,
    Ordering::{Acquire, Release},
};

use gpu_rt::{eprintln, fs, grid, print, println};
use gpu_rt_test_programs::{argument, cases, hash};

cases![lines, both_streams, long_lines, endless, no_newline, blocked, handed_over, counted];

/// Prints lines that say who printed them, in which round, and how long they are.
fn print_lines(longest: usize, stream: impl Fn(usize) -> bool) {
    let thread = grid::thread_index();
    for round in 0..argument(2).parse().unwrap() {
        let len = hash(thread * 1000 + round) % longest;
        if stream(thread + round) {
            println!("{thread} {round} {len} {:x<len$}", "");
        } else {
            eprintln!("{thread} {round} {len} {:x<len$}", "");
        }
    }
}

fn lines() {
    print_lines(80, |_| true);
}

fn both_streams() {
    print_lines(80, |turn| turn % 2 == 0);
}

/// Some fit the formatting buffer, some the ring, and some neither.
fn long_lines() {
    print_lines(9000, |_| true);
}

fn endless() {
    loop {
        println!("y");
    }
}

fn no_newline() {
    print!("no newline");
}

/// The first warp writes more than a pipe holds. The test reads none of it until the last thread,
/// which starts after that, has got through to a file and to stderr.
fn blocked() {
    static WRITTEN: AtomicBool = AtomicBool::new(false);
    if grid::thread_index() == 0 {
        (0..20_000).for_each(|line| println!("{line:099}"));
        WRITTEN.store(true, Release);
        eprintln!("after the lines");
    } else if grid::thread_index() == grid::thread_count() - 1 {
        while !WRITTEN.load(Acquire) {
            core::hint::spin_loop()
        }
        fs::write("passed", "").unwrap();
    }
}

/// A call sees a write that another thread posted before it.
fn handed_over() {
    static WRITTEN: AtomicBool = AtomicBool::new(false);
    if grid::thread_index() == 0 {
        print!("posted");
        WRITTEN.store(true, Release);
    } else if grid::thread_index() == grid::thread_count() - 1 {
        while !WRITTEN.load(Acquire) {
            core::hint::spin_loop()
        }
        assert_eq!(fs::read_to_string("log").unwrap(), "posted");
    }
}

/// Prints as many numbers as the argument says, with 31 digits each and no time spent on formatting.
fn counted() {
    let mut line = *b"0000000000000000000000000000000\n";
    for _ in 0..argument(2).parse::<u32>().unwrap() {
        // SAFETY: the line has only ASCII digits and a newline.
        print!("{}", unsafe { str::from_utf8_unchecked(&line) });
        for digit in line[..31].iter_mut().rev() {
            *digit = if *digit == b'9' { b'0' } else { *digit + 1 };
            if *digit != b'0' {
                break;
            }
        }
    }
}
