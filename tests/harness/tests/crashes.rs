//! Tests that would take libtest down with them, each followed by one that must still run.

use std::{hint::black_box, process, sync::Mutex};

static LOCK: Mutex<()> = Mutex::new(());

#[test]
fn a_faults() {
    println!("before the fault");
    // SAFETY: none; the test is of the report.
    unsafe { black_box(0x1000 as *mut u32).write_volatile(1) };
}

#[test]
fn b_loops() {
    println!("before the loop");
    loop {
        black_box(());
    }
}

#[test]
fn c_exits() {
    process::exit(0);
}

#[test]
fn d_overflows() {
    fn descend(depth: u64) -> u64 {
        if black_box(true) { descend(depth + 1).rotate_left(1) ^ depth } else { 0 }
    }
    descend(0);
}

#[test]
#[should_panic]
fn e_aborts() {
    process::abort();
}

#[test]
fn f_panics_with_the_lock() {
    let _guard = LOCK.lock();
    panic!();
}

#[test]
fn g_passes() {
    assert!(LOCK.try_lock().is_ok());
}
