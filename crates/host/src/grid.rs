//! The shape of a launch.

use bytemuck::{Pod, Zeroable};
use gpu_rt_abi::grid;

use crate::{Error, Result};

/// How many blocks a kernel has along each axis, and how many threads each block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Grid {
    pub(crate) blocks: [u32; 3],
    pub(crate) threads: [u32; 3],
}

impl Grid {
    /// One block of one thread.
    pub const SINGLE: Self = Self { blocks: [1; 3], threads: [1; 3] };

    /// A grid that every device can launch.
    pub fn new(blocks: [u32; 3], threads: [u32; 3]) -> Result<Self> {
        let [blocks, threads] = grid::check(blocks.map(u64::from), threads.map(u64::from))
            .map_err(|limit| Error::BadGrid(limit.to_string()))?;
        Ok(Self { blocks, threads })
    }

    /// The number of blocks.
    pub fn block_count(self) -> u64 {
        self.blocks.into_iter().map(u64::from).product()
    }

    /// The number of threads in a block.
    pub fn threads_per_block(self) -> u32 {
        self.threads.into_iter().product()
    }

    /// The number of threads in all.
    pub fn thread_count(self) -> u64 {
        self.block_count() * u64::from(self.threads_per_block())
    }
}
