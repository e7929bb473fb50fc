//! The parallel methods of slices.

use core::{cmp::Ordering, slice};

use super::{Indexed, Par, Raw, backend, source::generate};

/// The parallel methods of a slice.
pub trait ParallelSlice<T: Sync> {
    /// References to the items.
    fn par_iter<'a>(&'a self) -> Par<impl Indexed<Item = &'a T>>
    where
        T: 'a;

    /// Pieces of `size` items, of which the last may have fewer. Panics if `size` is 0.
    fn par_chunks<'a>(&'a self, size: usize) -> Par<impl Indexed<Item = &'a [T]>>
    where
        T: 'a;

    /// Each run of `size` neighbouring items. Panics if `size` is 0.
    fn par_windows<'a>(&'a self, size: usize) -> Par<impl Indexed<Item = &'a [T]>>
    where
        T: 'a;
}

impl<T: Sync> ParallelSlice<T> for [T] {
    #[inline(always)]
    fn par_iter<'a>(&'a self) -> Par<impl Indexed<Item = &'a T>>
    where
        T: 'a,
    {
        // SAFETY: the index is below the length.
        generate(self.len(), move |index| unsafe { self.get_unchecked(index) })
    }

    #[inline(always)]
    #[track_caller]
    fn par_chunks<'a>(&'a self, size: usize) -> Par<impl Indexed<Item = &'a [T]>>
    where
        T: 'a,
    {
        generate(self.chunks(size).len(), move |index| {
            // SAFETY: each chunk starts within the slice.
            let rest = unsafe { self.get_unchecked(index * size..) };
            &rest[..size.min(rest.len())]
        })
    }

    #[inline(always)]
    #[track_caller]
    fn par_windows<'a>(&'a self, size: usize) -> Par<impl Indexed<Item = &'a [T]>>
    where
        T: 'a,
    {
        // SAFETY: each window ends within the slice.
        generate(self.windows(size).len(), move |index| unsafe {
            self.get_unchecked(index..index + size)
        })
    }
}

/// The parallel methods of a mutable slice.
///
/// The sorts are stable, and take as much memory again as the slice has. If the order is not a
/// total one, they may panic, and otherwise leave the same items in some order.
pub trait ParallelSliceMut<T: Send> {
    /// Mutable references to the items.
    fn par_iter_mut<'a>(&'a mut self) -> Par<impl Indexed<Item = &'a mut T>>
    where
        T: 'a;

    /// Pieces of `size` items, of which the last may have fewer. Panics if `size` is 0.
    fn par_chunks_mut<'a>(&'a mut self, size: usize) -> Par<impl Indexed<Item = &'a mut [T]>>
    where
        T: 'a;

    /// Sorts the items. A device sorts integers by their digits, which is several times faster than
    /// by comparing.
    fn par_sort(&mut self)
    where
        T: Ord + Sync;

    /// Sorts the items by `compare`.
    fn par_sort_by(&mut self, compare: impl Fn(&T, &T) -> Ordering + Sync)
    where
        T: Sync;

    /// Sorts the items by their keys, which it computes for each comparison.
    #[inline(always)]
    fn par_sort_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K + Sync)
    where
        T: Sync,
    {
        self.par_sort_by(move |left, right| key(left).cmp(&key(right)));
    }
}

impl<T: Send> ParallelSliceMut<T> for [T] {
    #[inline(always)]
    fn par_iter_mut<'a>(&'a mut self) -> Par<impl Indexed<Item = &'a mut T>>
    where
        T: 'a,
    {
        let items = Raw(self.as_mut_ptr());
        // SAFETY: the index is below the length, and comes once.
        generate(self.len(), move |index| unsafe { &mut *items.at(index) })
    }

    #[inline(always)]
    #[track_caller]
    fn par_chunks_mut<'a>(&'a mut self, size: usize) -> Par<impl Indexed<Item = &'a mut [T]>>
    where
        T: 'a,
    {
        let (count, len, items) = (self.chunks(size).len(), self.len(), Raw(self.as_mut_ptr()));
        // SAFETY: the chunks lie within the slice and do not overlap, and each index comes once.
        generate(count, move |index| unsafe {
            slice::from_raw_parts_mut(items.at(index * size), size.min(len - index * size))
        })
    }

    #[inline(always)]
    fn par_sort(&mut self)
    where
        T: Ord + Sync,
    {
        backend::sort(self);
    }

    #[inline(always)]
    fn par_sort_by(&mut self, compare: impl Fn(&T, &T) -> Ordering + Sync)
    where
        T: Sync,
    {
        backend::sort_by(self, compare);
    }
}
