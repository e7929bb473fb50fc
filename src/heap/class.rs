//! Size classes: multiples of 16 bytes up to 64, then four for each doubling, up to 160 KiB.
//!
//! There is none of 128 KiB, which two pages hold as well. The next would waste a third of three.

use core::alloc::Layout;

use gpu_rt_abi::heap::PAGE_SIZE;

use super::config;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Class(u32);

impl Class {
    pub const COUNT: usize = 48;
    const LARGEST: usize = 160 << 10;

    /// The step of the sizes that has no class.
    const TWO_PAGES: u32 = 47;

    /// The class for `layout`, unless it needs whole pages.
    ///
    /// A size that is a multiple of a power of two gets a class whose size is one too, and slabs
    /// are aligned to their own size. So padding the size is enough to align the block.
    #[inline]
    pub fn of(layout: Layout) -> Option<Self> {
        let size = layout.pad_to_align().size();
        if size > Self::LARGEST {
            return None;
        }
        let last_byte = (size as u32).saturating_sub(1);
        let doubling = (last_byte | 64).ilog2();
        let step = (doubling - 6) * 4 + (last_byte >> (doubling - 2));
        (step != Self::TWO_PAGES).then_some(Self(step.min(Self::TWO_PAGES)))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u32).map(Self)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The bytes in a block.
    #[inline]
    pub fn size(self) -> u32 {
        let step = self.0 + u32::from(self.0 == Self::TWO_PAGES);
        if step < 4 { (step + 1) * 16 } else { (5 + step % 4) << (step / 4 + 3) }
    }

    /// The pages in a slab, a power of two.
    #[inline]
    pub fn slab_pages(self) -> u32 {
        // A grid's slab should serve several warps; a few threads should not tie up much memory.
        let blocks = if config().shard_count > 1 { 256 } else { 8 };
        (self.size() * blocks).div_ceil(PAGE_SIZE as u32).next_power_of_two().min(16)
    }

    /// The blocks in a slab: from 6 to 4,096.
    #[inline]
    pub fn capacity(self) -> u32 {
        self.block_at(self.slab_pages() * PAGE_SIZE as u32)
    }

    /// The number of the block at `offset` in its slab, or at the slab's end.
    #[inline]
    pub fn block_at(self, offset: u32) -> u32 {
        // A GPU has no division. A size is 1, 3, 5 or 7 times a power of two, and
        // a slab has at most 4,096 of that power, for which these reciprocals are exact.
        const RECIPROCALS: u64 = 0x8000 | 0x2aab << 16 | 0x199a << 32 | 0x124a << 48;
        let (size, shift) = (self.size(), self.size().trailing_zeros());
        let reciprocal = (RECIPROCALS >> ((size >> shift) / 2 * 16)) as u16;
        ((offset >> shift) * u32::from(reciprocal)) >> 15
    }
}
