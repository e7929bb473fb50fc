//! The runtime of a Rust program on a GPU.
//!
//! An ordinary program needs this crate only to use the whole device, through [`par`] or [`grid`].
//!
//! In a freestanding program, every thread of the grid runs `main`, and the exit code is the OR of
//! what they return. Constructors run before that and destructors after it, on one thread.
//!
//! ```
//! #![no_std]
//! #![no_main]
//!
//! use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
//! use gpu_rt::{grid, println};
//!
//! static SUM: AtomicUsize = AtomicUsize::new(0);
//!
//! #[gpu_rt::entry]
//! fn main() {
//!     let mine = (grid::thread_index()..1000).step_by(grid::thread_count());
//!     SUM.fetch_add(mine.sum(), Relaxed);
//! }
//!
//! #[gpu_rt::dtor]
//! fn report() {
//!     println!("{}", SUM.load(Relaxed));
//! #   assert_eq!(SUM.load(Relaxed), 499_500);
//! }
//! ```
//!
//! `cargo gpu-rt run --blocks 4 --threads 64` runs it on a GPU. A plain `cargo run` runs it on the
//! host as a grid of one thread, where the modules that bear `std`'s names are `std`'s own.
//!
//! # Differences from `std`
//!
//! - A panic does not unwind. It prints its message and ends the program with 101.
//! - Output is not buffered. [`print!`] and its relatives return before the host has done the
//!   write, so they are much faster than [`io::Write`], which waits for each result.
//! - One GPU thread is 7 to 45 times slower than a CPU core. The speed is in the grid.

#![no_std]
// A device is always built for by the one Rust release that gpu-rt supports.
#![cfg_attr(gpu, feature(freeze, specialization), allow(incomplete_features))]
#![cfg_attr(spirv, allow(dead_code, reason = "it has no host"))]
#![cfg_attr(all(gpu, target_arch = "nvptx64"), feature(asm_experimental_arch))]

extern crate alloc;
#[cfg(not(gpu))]
extern crate std;

pub use alloc::{borrow, boxed, collections, format, string, vec};

/// Marks the program's `main`, which every thread of the grid runs.
///
/// It takes no parameters, and returns `()`, an integer, an [`ExitCode`](process::ExitCode), or a
/// `Result` of one of those. An `Err` is printed and counts as 1. The attribute also installs the
/// panic handler and the global allocator.
pub use gpu_rt_macros::entry;

/// Marks a function that runs before `main`, on one thread.
///
/// With `#[ctor(priority = N)]`, from 0 to 65535, lower numbers run first. Constructors without a
/// priority run last.
pub use gpu_rt_macros::ctor;

/// Marks a function that runs on one thread when the program exits, after the
/// [`atexit`](process::atexit) handlers. A panic or an abort runs none.
///
/// The order is the reverse of [`ctor`]'s: those without a priority, then higher numbers first.
pub use gpu_rt_macros::dtor;

/// Declares a variable of which each block has a copy, in the device's shared memory.
///
/// The item is a `static` with no value, since nothing initializes it, and its type becomes
/// [`Shared<T>`](grid::Shared). It can be `pub`, for other crates. A slice has the size that
/// [`Launch::shared_bytes`](grid::Launch::shared_bytes) gives it, and all shared slices are views
/// of that same memory. A block can have 48 KiB in all.
///
/// ```
/// #[gpu_rt::shared]
/// pub static TILE: [f32; 256];
///
/// #[gpu_rt::shared]
/// static SCRATCH: [u32];
///
/// gpu_rt::grid::Launch::new(2, 32).shared_bytes(400).run(|| {
///     assert_eq!((TILE.len(), SCRATCH.len()), (256, 100));
/// })?;
/// # Ok::<(), gpu_rt::grid::LaunchError>(())
/// ```
pub use gpu_rt_macros::shared;

/// Exports a function as a kernel, which the host launches by its name.
///
/// It takes plain data ([`Pod`](grid::Pod)), `&[T]` and [`Disjoint<T>`](grid::Disjoint) of plain
/// data, and slices of atomic integers, in at most 240 bytes; a slice takes 16. Its threads can do
/// all that those of a [`Launch`](grid::Launch) can.
///
/// ```
/// use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
///
/// #[gpu_rt::kernel]
/// fn histogram(bytes: &[u8], counts: &[AtomicU32]) {
///     if let Some(&byte) = bytes.get(gpu_rt::grid::thread_index()) {
///         counts[usize::from(byte)].fetch_add(1, Relaxed);
///     }
/// }
/// ```
pub use gpu_rt_macros::kernel;

/// Exports a `static` that the host can read and write. Its type becomes [`host::Global`].
///
/// ```
/// use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
///
/// #[gpu_rt::global]
/// static HITS: AtomicU64 = AtomicU64::new(0);
///
/// HITS.fetch_add(1, Relaxed);
/// ```
pub use gpu_rt_macros::global;

/// Exports a `static` that the host can write, and the device only reads. Its type becomes
/// [`host::Constant`]. On NVIDIA it lies in constant memory, so a program can have 64 KiB in all.
///
/// ```
/// #[gpu_rt::constant]
/// static WEIGHTS: [f32; 3] = [0.25, 0.5, 0.25];
///
/// assert_eq!(WEIGHTS.get(1), 0.5);
/// ```
pub use gpu_rt_macros::constant;

/// Exports a `static` that host and device both reach with no copy. Its type becomes
/// [`host::Managed`].
///
/// ```
/// #[gpu_rt::managed]
/// static LIMITS: [u32; 2] = [1, 9];
///
/// assert_eq!(LIMITS[1], 9);
/// ```
pub use gpu_rt_macros::managed;

/// Declares a `static` whose value the host must supply before the program starts. Its type becomes
/// [`host::External`].
///
/// ```
/// #[gpu_rt::external]
/// static SEED: u64;
/// ```
pub use gpu_rt_macros::external;

/// Declares a [`host::Texture`], to which the host binds an array. With `#[texture(normalized)]`,
/// its coordinates go from 0 to 1.
///
/// ```
/// use gpu_rt::host::Texture;
///
/// #[gpu_rt::texture(normalized)]
/// static PICTURE: Texture<[u8; 4], 2>;
///
/// assert_eq!(PICTURE.size(), [0, 0]);
/// ```
pub use gpu_rt_macros::texture;

/// Declares a [`host::Surface`], to which the host binds an array.
///
/// ```
/// use gpu_rt::host::Surface;
///
/// #[gpu_rt::surface]
/// static VOLUME: Surface<f32, 3>;
/// ```
pub use gpu_rt_macros::surface;

pub mod grid;
pub mod host;
pub mod par;
pub mod process;

cfg_select! {
    any(gpu, doc) => {
        pub mod env;
        pub mod ffi;
        pub mod fs;
        pub mod io;
        pub mod path;
        pub mod time;

        mod arch;
        mod bits;
        mod bulk;
        mod channel;
        mod ending;
        mod exit;
        mod handover;
        mod heap;
        mod init;
        mod panic;
        mod region;
        #[cfg(spirv)]
        mod spirv;
        mod system;
        mod thread;
        mod warp;

        /// What [`grid`] and [`process`] need from a device; `native` is the host's counterpart.
        mod sys {
            pub(crate) use crate::arch::{
                block_id, block_size, grid_size, lane_count, lane_id, thread_id,
            };
            pub(crate) use crate::grid::device::{ballot, dynamic_shared, launch, settle, shuffle, sync_block, sync_warp};
            pub(crate) use crate::channel::custom::call as custom_call;
            pub(crate) use crate::exit::atexit;
            #[cfg(spirv)]
            pub(crate) use crate::spirv::{abort, exit, print, write};
            #[cfg(not(spirv))]
            pub(crate) use crate::{channel::{print, write}, exit::{abort, exit}};
        }
    }
    _ => {
        mod native;
        pub use std::{env, eprint, eprintln, ffi, fs, io, path, print, println, time};

        use native as sys;
    }
}

/// The examples of the manual.
#[cfg(doctest)]
#[doc = include_str!("../docs/getting-started.md")]
#[doc = include_str!("../docs/parallel.md")]
#[doc = include_str!("../docs/embedding.md")]
mod manual {}

/// What the macros expand to. Not a stable interface.
#[doc(hidden)]
pub mod __private {
    #[cfg(not(any(gpu, doc)))]
    pub use std::thread_local;

    pub use gpu_rt_abi::{
        offload::{Flags, Kind},
        region::Parameter,
    };

    pub use crate::grid::shared::{Dynamic, Place};
    #[cfg(spirv)]
    pub use crate::spirv::{Heap, panic};
    #[cfg(any(gpu, doc))]
    pub use crate::{
        grid::device::shared_variable,
        host::{
            arguments::{parameter, run_kernel, signature},
            entry::Export,
        },
        io::print::{eprint, print},
    };
    #[cfg(all(any(gpu, doc), not(spirv)))]
    pub use crate::{heap::Heap, panic::panic};

    pub fn report(result: impl crate::process::Termination) -> i32 {
        result.report()
    }
}
