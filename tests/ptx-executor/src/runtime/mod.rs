//! The state of a running GPU: decoded code, threads, memory and images.

pub mod address;
pub mod call_stack;
pub mod code;
pub mod fault;
pub mod global_memory;
pub mod gpu;
pub mod image;
pub mod thread;
