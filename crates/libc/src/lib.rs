//! The C library of gpu-rt.
//!
//! For a GPU, this crate is the library: C entry points on the runtime's heap and host channel.
//! Like `std`, it knows the runtime only by C symbols, so it links with whichever copy a program
//! has. The link step takes from it only what the program uses and does not define itself.
//!
//! For the host, it holds the headers, which `gpu-rt cc` gives to clang.
//!
//! Each entry point has the contract that the C standard gives it. Where a parameter's type can
//! state that, the function is safe; "the caller" of a `SAFETY` comment is C code that keeps it.

#![no_std]
#![cfg_attr(gpu, feature(thread_local))]

cfg_select! {
    gpu => {
        mod ctype;
        mod errno;
        mod host;
        mod lock;
        mod malloc;
        mod math;
        mod numbers;
        mod process;
        mod sort;
        mod stdio;
        mod string;
        mod text;
        mod time;
    }
    _ => {
        /// The name and the text of each header.
        pub const HEADERS: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/headers.rs"));
    }
}
