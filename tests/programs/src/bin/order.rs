//! Says when each constructor, handler and destructor runs.

#![no_std]
#![no_main]

use core::ffi::CStr;

use gpu_rt::{ctor, dtor, env, grid, println, process};
use gpu_rt_test_programs::spin;

fn is_case(name: &str) -> bool {
    env::args().nth(1).is_some_and(|case| case == name)
}

#[ctor]
fn unprioritized() {
    println!("ctor");
}

#[ctor(priority = 1000)]
fn late() {
    println!("ctor 1000");
    if is_case("exit_in_ctor") {
        process::exit(9);
    }
}

#[ctor(priority = 200)]
fn early() {
    println!("ctor 200 on {} thread", grid::thread_count());
    process::atexit(older_handler);
    process::atexit(newer_handler);
}

/// An entry as C would make it, which takes the arguments.
#[used]
#[unsafe(link_section = ".init_array.00300")]
static RAW: unsafe extern "C" fn(i32, *const *const u8, *const *const u8) = {
    unsafe extern "C" fn raw(argc: i32, argv: *const *const u8, envp: *const *const u8) {
        // SAFETY: the runtime passes C's arguments, and the tests always name a case.
        let (case, end) =
            unsafe { (CStr::from_ptr((*argv.add(1)).cast()), *argv.add(argc as usize)) };
        assert!(end.is_null() && !envp.is_null());
        println!("ctor 300 with {argc} arguments, {case:?}");
    }
    raw
};

extern "C" fn older_handler() {
    println!("older handler");
}

extern "C" fn newer_handler() {
    println!("newer handler");
    if is_case("exit_in_handler") {
        process::exit(6);
    }
}

#[dtor(priority = 200)]
fn last() {
    println!("dtor 200");
}

#[dtor]
fn first() {
    println!("dtor");
}

#[dtor(priority = 1000)]
fn middle() {
    println!("dtor 1000");
}

#[gpu_rt::entry]
fn main() -> Result<u8, &'static str> {
    let index = grid::thread_index();
    match &*env::args().nth(1).unwrap_or_default() {
        "or" => Ok(if index % 100 == 99 { 1 << (index / 100 % 3) } else { 0 }),
        "error" => Err("no luck"),
        "exit_in_handler" => process::exit(5),
        "exit_from_all" => process::exit(7),
        // Whole warps compute, so that this also ends in lockstep.
        "exit_while_computing" if grid::thread_index_in_block() < 64 => spin(),
        "exit_while_computing" => process::exit(3),
        "panic" => panic!(),
        "abort" => process::abort(),
        _ => Ok(0),
    }
}
