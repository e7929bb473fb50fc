//! The GPU that the CPU device imitates.

use std::num::{NonZeroU8, NonZeroU32};

/// How the lanes of a warp take turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Schedule {
    /// Each lane makes progress by itself, and lanes that can run together do, as on NVIDIA.
    #[default]
    Converged,
    /// The same, but lanes split and overtake each other at random, and blocks start out of order.
    Random,
    /// A warp has one program counter, as on AMD: a lane that waits for another of its warp hangs.
    Lockstep,
}

/// The settings of the CPU device.
#[derive(Clone, Copy, Debug)]
pub struct CpuModel {
    /// How the lanes of a warp take turns.
    pub schedule: Schedule,
    /// The seed of [`Schedule::Random`].
    pub seed: u64,
    /// Whether a warp has 64 lanes rather than 32.
    pub wide_warps: bool,
    /// How many blocks run at once. The others start only when one of those has finished.
    pub resident_blocks: NonZeroU32,
    /// How many threads of `std` can be alive at once. They are resident beside the blocks.
    pub workers: u16,
    /// How many kernels can run at once: the program's own, and those of workers. As many regions
    /// as workers' kernels can run beside them, and always one.
    pub kernels: NonZeroU8,
    /// Whether memory cannot be mapped during a kernel, so that the heap is one allocation.
    pub fixed_heap: bool,
}

impl Default for CpuModel {
    fn default() -> Self {
        let resident_blocks = NonZeroU32::new(8).expect("8 is not 0");
        Self {
            schedule: Schedule::default(),
            seed: 0,
            wide_warps: false,
            resident_blocks,
            workers: 2048,
            kernels: NonZeroU8::new(4).expect("4 is not 0"),
            fixed_heap: false,
        }
    }
}
