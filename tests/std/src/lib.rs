//! Prints results in a form that is the same on any platform where `std` behaves the same.

use std::{fmt::Debug, io};

/// Prints an expression that gives an `io::Result`, and what it gives.
#[macro_export]
macro_rules! attempt {
    ($($call:expr;)*) => { $($crate::report(stringify!($call), $call);)* };
}

/// Prints an expression and its value.
#[macro_export]
macro_rules! show {
    ($($value:expr;)*) => { $(println!("{}: {:?}", stringify!($value), $value);)* };
}

pub fn report(call: &str, result: io::Result<impl Debug>) {
    match result {
        Ok(value) => println!("{call}: {value:?}"),
        Err(error) => report_error(call, error),
    }
}

#[inline(never)]
fn report_error(call: &str, error: io::Error) {
    println!("{call} fails: {:?}, {:?}, {error}", error.kind(), error.raw_os_error());
}

/// Bytes that repeat only after 251, so a piece in the wrong place shows.
pub fn pattern(len: usize) -> Vec<u8> {
    let mut bytes = Vec::from_iter(0..251).repeat(len.div_ceil(251));
    bytes.truncate(len);
    bytes
}
