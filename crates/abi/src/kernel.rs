//! The parameters of a kernel that the host launches by name.
//!
//! It is a [region](crate::region) whose closure is its arguments, each in whole words: a value, or
//! the address and the length of a slice.

use core::fmt;

numbered! {
    /// How an argument is passed.
    pub enum Passing {
        /// As its bytes.
        Value = 0,
        /// As a slice that the kernel reads.
        Slice = 1,
        /// As a slice that the kernel may write.
        MutableSlice = 2,
    }
}

/// One parameter, as far as the host can check it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// How its argument is passed.
    pub passing: Passing,
    /// The bytes of the value, or of each item of the slice.
    pub size: usize,
}

impl Parameter {
    /// The number for the kernel's offload entry.
    pub const fn encode(self) -> u32 {
        (self.size as u32) << 2 | self.passing as u32
    }

    /// The parameter that has this number, if any has.
    pub fn decode(number: u32) -> Option<Self> {
        Some(Self { passing: Passing::from_number(number & 3)?, size: number as usize >> 2 })
    }

    /// The words that its argument takes.
    pub const fn words(self) -> usize {
        if let Passing::Value = self.passing { self.size.div_ceil(8) } else { 2 }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.passing {
            Passing::Value => write!(f, "a value of {} bytes", self.size),
            Passing::Slice => write!(f, "a slice of {}-byte items", self.size),
            Passing::MutableSlice => write!(f, "a mutable slice of {}-byte items", self.size),
        }
    }
}
