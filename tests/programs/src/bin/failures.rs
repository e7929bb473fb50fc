//! Ends badly, in each way that every device has.

#![no_std]
#![no_main]

use core::{
    fmt,
    hint::{black_box, spin_loop},
    sync::atomic::{
        AtomicBool,
        Ordering::{Acquire, Release},
    },
};

use gpu_rt::{boxed::Box, eprintln, fs, grid, println, process, vec::Vec};
use gpu_rt_test_programs::{argument, cases, spin};

cases![
    one_panics,
    all_panic,
    panic_in_panic,
    illegal_address,
    misaligned,
    recursion,
    large_local,
    endless,
    abort,
    full_heap,
    endless_behind_output
];

fn one_panics() {
    let table = [1, 2, 3];
    if grid::block_id().x == 2 && grid::thread_id().x == 5 {
        println!("before");
        black_box(table[black_box(7)]);
    }
}

fn all_panic() {
    panic!("thread {} gives up", grid::thread_index());
}

fn panic_in_panic() {
    panic!("{}", fmt::from_fn(|_| panic!("again")));
}

fn illegal_address() {
    (0..1000).for_each(|line| println!("{line}"));
    // SAFETY: none; the test is of the report.
    unsafe { black_box(0x1000 as *mut u32).write_volatile(1) };
}

fn misaligned() {
    static WORDS: [u64; 2] = [0; 2];
    // SAFETY: none; the test is of the report.
    println!("{}", unsafe { black_box(WORDS.as_ptr().byte_add(1)).read_volatile() });
}

/// Recurses as deep as the argument says, with nothing on the second stack.
fn recursion() {
    #[inline(never)]
    fn descend(depth: u32) -> u32 {
        if depth == 0 { 1 } else { descend(depth - 1).rotate_left(depth) ^ depth }
    }
    println!("before");
    println!("{}", descend(argument(2).parse().unwrap()) != 0);
}

fn large_local() {
    #[inline(never)]
    fn hold() -> u8 {
        let mut bytes = core::mem::MaybeUninit::<[u8; 9 << 20]>::uninit();
        black_box(&mut bytes);
        1
    }
    println!("before");
    // For AMD GPUs, rustc ignores the attribute.
    println!("{}", black_box(hold as fn() -> u8)());
}

fn endless() {
    println!("before");
    spin();
}

fn abort() {
    println!("before");
    process::abort();
}

fn full_heap() {
    println!("{}", black_box(&mut Vec::<u8>::new()).try_reserve(1 << 30).is_err());
    loop {
        black_box(Box::leak(Box::new([0_u64; 100])));
    }
}

/// Leaves more output than a pipe holds. The last thread, of another warp, then makes a file.
fn endless_behind_output() {
    static WRITTEN: AtomicBool = AtomicBool::new(false);
    if grid::thread_index() == 0 {
        (0..5000).for_each(|line| println!("{line:099}"));
        eprintln!("after the lines");
        WRITTEN.store(true, Release);
        spin();
    } else if grid::thread_index() == grid::thread_count() - 1 {
        while !WRITTEN.load(Acquire) {
            spin_loop()
        }
        fs::write("written", "").unwrap();
    }
}
