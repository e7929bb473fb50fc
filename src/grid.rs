//! Grids: a grid has blocks, a block has threads, and a warp has lanes.
//!
//! A thread can ask where it is, meet its block at a [barrier](sync_block), use the block's
//! [shared variables](Shared) and work with its [warp]. That holds in a freestanding `main`, and in
//! a closure that a program has [launched](Launch) on a grid of its choice.
//!
//! In constructors and destructors the grid is one thread, unless `main` calls
//! [`exit`](crate::process::exit): the destructors then run on the thread that called it.

#[cfg(any(gpu, doc))]
pub(crate) mod device;
mod launch;
pub(crate) mod shared;
pub mod warp;

use core::fmt;

pub use bytemuck::Pod;

pub use self::{
    launch::{Disjoint, Extent, Launch, LaunchError},
    shared::{Counter, Elements, Shared},
};
use crate::sys;

/// A position or a size along the three axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim3 {
    /// The axis along which neighbouring threads lie.
    pub x: u32,
    /// The second axis.
    pub y: u32,
    /// The third axis.
    pub z: u32,
}

impl Dim3 {
    #[inline]
    fn read(register: extern "C" fn(u32) -> u32) -> Self {
        Self { x: register(0), y: register(1), z: register(2) }
    }

    #[inline]
    fn volume(self) -> usize {
        self.x as usize * self.y as usize * self.z as usize
    }

    #[inline]
    fn index_in(self, size: Self) -> usize {
        (self.z as usize * size.y as usize + self.y as usize) * size.x as usize + self.x as usize
    }
}

impl fmt::Display for Dim3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {}, {})", self.x, self.y, self.z)
    }
}

/// The thread's position in its block.
#[inline]
pub fn thread_id() -> Dim3 {
    Dim3::read(sys::thread_id)
}

/// The block's position in the grid.
#[inline]
pub fn block_id() -> Dim3 {
    Dim3::read(sys::block_id)
}

/// The threads along each axis of a block.
#[inline]
pub fn block_size() -> Dim3 {
    Dim3::read(sys::block_size)
}

/// The blocks along each axis of the grid.
#[inline]
pub fn grid_size() -> Dim3 {
    Dim3::read(sys::grid_size)
}

/// The thread's number in the whole grid, below [`thread_count`].
#[inline]
pub fn thread_index() -> usize {
    block_index() * threads_per_block() + thread_index_in_block()
}

/// The number of threads in the grid.
#[inline]
pub fn thread_count() -> usize {
    block_count() * threads_per_block()
}

/// The thread's number in its block, below [`threads_per_block`].
#[inline]
pub fn thread_index_in_block() -> usize {
    // A block has at most 1,024 threads; saying so keeps the arithmetic in 32 bits.
    thread_id().index_in(block_size()) as u32 as usize
}

/// The number of threads in a block.
#[inline]
pub fn threads_per_block() -> usize {
    block_size().volume() as u32 as usize
}

/// The block's number in the grid, below [`block_count`].
#[inline]
pub fn block_index() -> usize {
    block_id().index_in(grid_size())
}

/// The number of blocks in the grid.
#[inline]
pub fn block_count() -> usize {
    grid_size().volume()
}

/// The thread's number in its warp, below [`lane_count`].
#[inline]
pub fn lane_index() -> usize {
    sys::lane_id() as usize
}

/// The number of lanes in a full warp: 32 or 64 on a device, and 1 on the host.
#[inline]
pub fn lane_count() -> usize {
    sys::lane_count() as usize
}

/// Waits until every thread of the block is here, and shows each what the others have written.
///
/// Every thread of the block must reach this same call, by the same chain of calls. If one does not,
/// a GPU hangs or lets the others go on too early, and the CPU device faults.
#[inline(always)]
pub fn sync_block() {
    sys::sync_block();
}
