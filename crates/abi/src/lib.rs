//! Everything that device code, the link step and the loader must agree on, defined once.
//!
//! Any change to a layout or a number in this crate needs a new [`VERSION`], and the loader must
//! go on running the images of every released one. So a version only adds to the one before.

#![no_std]

#[macro_use]
extern crate bitflags;

/// Declares a structure that crosses the channel as its bytes, any of which make a valid value.
macro_rules! plain {
    ($item:item) => {
        #[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        $item
    };
}

/// Declares a `u32` enum that can be read back from a number of unknown origin.
macro_rules! numbered {
    ($(#[$meta:meta])* pub enum $name:ident {
        $($(#[$doc:meta])* $variant:ident = $value:literal,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u32)]
        pub enum $name {
            $($(#[$doc])* $variant = $value,)*
        }

        impl $name {
            /// The variant that has this number, if there is one.
            #[inline]
            pub const fn from_number(number: u32) -> Option<Self> {
                match number {
                    $($value => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

pub mod bulk;
pub mod call;
pub mod cpu;
pub mod custom;
pub mod grid;
pub mod handover;
pub mod heap;
pub mod kernel;
pub mod offload;
pub mod region;
pub mod ring;
pub mod texture;

/// Spells the name of the global through which the loader hands over the host channel.
///
/// The name ends in the ABI version, so a loader can refuse an image from its symbols alone.
#[macro_export]
macro_rules! handover_symbol {
    () => {
        "__gpu_rt_abi_v3"
    };
}

/// The version of this ABI.
pub const VERSION: u32 = 3;

/// The oldest version that the loader runs. Its images use posted writes for calls that return a
/// result, so the loader makes none of their descriptors postable. They have no
/// [`ending`](handover::Handover::ending).
pub const MIN_VERSION: u32 = 2;

/// The name of the image's [`handover::Handover`].
pub const HANDOVER: &str = handover_symbol!();

/// [`HANDOVER`] without the version.
pub const HANDOVER_PREFIX: &str = "__gpu_rt_abi_v";

/// The name of the image's [`handover::TlsLayout`].
pub const TLS_LAYOUT: &str = "__gpu_rt_tls_layout";

/// The name of the image's [`handover::StackNeeds`], which older images lack.
pub const STACK_NEEDS: &str = "__gpu_rt_stack_needs";

/// The name of a variable that an image has if its `main` is `std`'s, which only one thread may run.
pub const PLAIN_MAIN: &str = "gpu_rt_plain_main";

/// A symbol that only a program built by `rustc --test` has.
pub const TEST_HARNESS: &str = "gpu_rt_test_harness";

/// The symbols that tell the loader about a program by being there.
pub const MARKERS: [&str; 2] = [PLAIN_MAIN, TEST_HARNESS];

/// The source of [`call`], for building the device's `std`.
pub const CALL_SOURCE: &str = include_str!("call.rs");

/// The kernels of the start-up contract, in the order of their launches.
pub const KERNELS: [&str; 3] = ["_begin", "_start", "_end"];

/// The kernel whose blocks run the threads of `std`. Only an image that spawns threads has it.
pub const WORKERS: &str = "__gpu_rt_workers";

/// The most threads in a block, on any device.
pub const MAX_BLOCK_THREADS: u32 = 1024;

/// The exit statuses that do not come from the program.
pub mod status {
    /// A thread panicked.
    pub const PANIC: u8 = 101;
    /// The time limit passed.
    pub const TIMEOUT: u8 = 124;
    /// gpu-rt itself failed, or could not deliver the program's output.
    pub const FAILURE: u8 = 125;
    /// The program aborted or overflowed a stack.
    pub const ABORT: u8 = 134;
    /// The device faulted.
    pub const FAULT: u8 = 139;
}
