//! How the positions of a source are dealt to a grid: each block gets one stretch.

use core::ops::Range;

use super::warp;
use crate::{arch, handover, region::BLOCK};

#[derive(Clone, Copy)]
pub struct Split {
    len: usize,
    per_block: usize,
}

impl Split {
    /// For a length above 0, in stretches that are multiples of `unit`, itself one of [`BLOCK`].
    #[inline]
    pub fn new(len: usize, unit: usize) -> Self {
        let blocks = (handover::regions().ample_blocks as usize).max(2);
        Self { len, per_block: len.div_ceil(blocks).next_multiple_of(unit) }
    }

    #[inline]
    pub fn blocks(self) -> usize {
        self.len.div_ceil(self.per_block)
    }

    #[inline]
    pub fn warps(self) -> usize {
        self.blocks() * warp::per_block()
    }

    /// The stretch of the caller's block, which is not empty.
    #[inline(always)]
    pub fn of_block(self) -> Range<usize> {
        let start = arch::block_id(0) as usize * self.per_block;
        start..start + self.per_block.min(self.len - start)
    }

    /// The part of that for the caller's warp, which may be.
    #[inline(always)]
    pub fn of_warp(self) -> Range<usize> {
        let (block, size) = (self.of_block(), self.per_block / warp::per_block());
        let at = |warp: usize| block.start + (warp * size).min(block.end - block.start);
        at(warp::in_block())..at(warp::in_block() + 1)
    }

    /// The caller's positions, if the threads of a block take its stretch side by side.
    #[inline(always)]
    pub fn of_thread(self) -> impl Iterator<Item = usize> {
        let (block, thread) = (self.of_block(), arch::thread_id(0) as usize);
        // A loop whose count is known gets unrolled, and then has several loads under way.
        let count = (block.end - block.start + (BLOCK - 1 - thread)) / BLOCK;
        (0..count).map(move |round| block.start + thread + round * BLOCK)
    }
}
