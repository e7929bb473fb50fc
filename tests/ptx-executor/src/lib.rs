//! A strict interpreter of PTX, so that tests execute the NVIDIA image where there is no GPU.
//!
//! | Module | Does |
//! | --- | --- |
//! | `syntax` | Splits PTX into declarations, and function bodies into statements |
//! | `link` | Resolves symbols across files, and lays out and initializes variables |
//! | `decode` | Turns a function, at its first call, into closures with resolved operands |
//! | `instructions` | Defines each instruction, after NVIDIA's PTX ISA manual |
//! | `runtime` | Holds threads and memory, and runs them on the CPU device's scheduler |
//!
//! What a GPU leaves undefined is a [`Fault`] where that can be detected. An unspecified value is
//! the least convenient one that hardware may give: arithmetic on a NaN loses its sign and payload,
//! and an integer division by zero sets all bits.

mod decode;
mod float_format;
mod instructions;
mod link;
mod runtime;
mod syntax;
mod types;

pub use crate::{
    link::{Kernel, Module},
    runtime::{
        fault::{Fault, FaultKind},
        global_memory::{Allocation, GlobalMemory},
        gpu::{Completion, Gpu, GpuConfig, LaunchConfig},
        image::{Image, Sampler},
    },
};
