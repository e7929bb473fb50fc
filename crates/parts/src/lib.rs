//! Compiling a program in parts, which the link step does with LLVM and the loader with NVIDIA's
//! driver.
//!
//! [`cut`] finds boundaries that an edit elsewhere does not move. A [`Workshop`] works on the parts
//! with all cores, and keeps the results.

mod cut;
pub mod ptx;
mod workshop;

use std::hash::Hash;

use xxhash_rust::xxh3::Xxh3;

pub use crate::{cut::cut, workshop::Workshop};

/// A hash that is the same in every run, and long enough to stand for `value`.
pub fn digest(value: impl Hash) -> u128 {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    hasher.digest128()
}
