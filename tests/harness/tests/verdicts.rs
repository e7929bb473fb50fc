//! Tests that end the same way on the host and on a device.

use std::{cell::Cell, thread};

thread_local!(static USED: Cell<bool> = const { Cell::new(false) });

#[test]
fn a_passes() {
    assert!(!USED.replace(true));
    assert_eq!(thread::current().name(), Some("a_passes"));
    println!("from a test that passes");
}

#[test]
fn b_has_fresh_thread_locals() {
    assert!(!USED.replace(true));
}

#[test]
fn c_fails() {
    println!("to stdout");
    eprintln!("to stderr");
    assert_eq!(sample::double(2), 5);
}

#[test]
fn d_returns_an_error() -> Result<(), &'static str> {
    Err("no luck")
}

mod panics {
    #[test]
    #[should_panic]
    fn as_it_should() {
        panic!();
    }

    #[test]
    #[should_panic(expected = "two\nlines")]
    fn with_the_message() {
        panic!("in two\n{}", std::hint::black_box("lines"));
    }

    #[test]
    #[should_panic(expected = "this")]
    fn with_another_message() {
        panic!("that");
    }

    #[test]
    #[should_panic]
    fn not_at_all() {}
}

#[test]
#[ignore]
fn slow() {}

#[test]
#[ignore = "needs a network"]
#[should_panic]
fn with_a_reason() {
    panic!();
}
