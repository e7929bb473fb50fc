//! What one thread does with a stretch of the items.

use core::ops::Range;

use super::{Indexed, Raw, Source, consume::Committed};

impl<S: Source> Committed<S> {
    /// # Safety
    ///
    /// The positions must be the caller's to take.
    #[inline(always)]
    pub unsafe fn items(
        &self,
        positions: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = S::Item> {
        // SAFETY: the caller vouches for the positions.
        positions.filter_map(|position| unsafe { self.take(position) })
    }
}

impl<S: Indexed<Item: Copy>> Committed<S> {
    /// Writes the running total of a stretch to the same positions of `totals`, and returns the last.
    ///
    /// # Safety
    ///
    /// The positions must be the caller's, to take and to write.
    #[inline(always)]
    pub(super) unsafe fn scan(
        &self,
        positions: Range<usize>,
        combine: &impl Fn(S::Item, S::Item) -> S::Item,
        totals: Raw<S::Item>,
    ) -> Option<S::Item> {
        positions.fold(None, |before, position| {
            // SAFETY: the caller vouches for the position.
            unsafe {
                let item = self.take(position)?;
                let total = before.map_or(item, |before| combine(before, item));
                totals.at(position).write(total);
                Some(total)
            }
        })
    }
}
