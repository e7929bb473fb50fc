//! A `no_std` crate with unit tests.

#![no_std]

/// Twice `number`.
///
/// ```
/// assert_eq!(sample::double(2), 4);
/// ```
pub fn double(number: u32) -> u32 {
    number * 2
}

#[test]
fn doubles() {
    assert_eq!(double(21), 42);
}
