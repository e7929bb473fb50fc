//! `bench_endings HOW`: prints a line, and then ends, or goes on for good, in the way named.

use std::{env, hint::black_box, process, thread, time::Duration};

fn compute() {
    while black_box(true) {}
}

fn park() {
    loop {
        thread::park();
    }
}

fn main() {
    let how = env::args().nth(1).expect("the argument is missing");
    match &*how {
        "idle-threads" => (0..64).for_each(|_| _ = thread::spawn(park)),
        "busy-thread" => _ = thread::spawn(compute),
        _ => {}
    }
    // The workers have started by then, so their start is no part of the end.
    thread::sleep(Duration::from_millis(300));
    println!("ready");
    match &*how {
        "return" | "idle-threads" | "busy-thread" => {}
        "exit" => process::exit(0),
        "panic" => panic!("on purpose"),
        "sleeping" => thread::sleep(Duration::MAX),
        "computing" => compute(),
        other => panic!("no way `{other}`"),
    }
}
