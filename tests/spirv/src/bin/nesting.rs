//! Formats a value that formats another, as many levels deep as there are arguments.

#![no_std]
#![no_main]

use core::fmt;

struct Nested(usize);

impl fmt::Display for Nested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 { Ok(()) } else { write!(f, "({})", Nested(self.0 - 1)) }
    }
}

#[gpu_rt::entry]
fn main() {
    gpu_rt::println!("{}", Nested(gpu_rt::env::args_os().len() - 1));
}
