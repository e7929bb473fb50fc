//! The methods that make other items of a source's.

use super::{Indexed, IntoParallelIterator, Par, Source, source::take};

impl<S: Source> Par<S> {
    /// What `change` makes of each item.
    #[inline(always)]
    pub fn map<T: Send, F: Fn(S::Item) -> T + Sync>(self, change: F) -> Par<Map<S, F>> {
        Par(Map(self.0, change))
    }

    /// What `change` makes of each item, where that is something.
    #[inline(always)]
    pub fn filter_map<T: Send, F: Fn(S::Item) -> Option<T> + Sync>(
        self,
        change: F,
    ) -> Par<FilterMap<S, F>> {
        Par(FilterMap(self.0, change))
    }

    /// The items that `keep` says yes to.
    #[inline(always)]
    pub fn filter(
        self,
        keep: impl Fn(&S::Item) -> bool + Sync,
    ) -> Par<impl Source<Item = S::Item>> {
        self.filter_map(move |item| keep(&item).then_some(item))
    }
}

impl<'a, T: 'a + Send, S: Source<Item = &'a T>> Par<S> {
    /// Copies of the items.
    #[inline(always)]
    pub fn copied(self) -> Par<Map<S, impl Fn(&'a T) -> T + Sync>>
    where
        T: Copy,
    {
        self.map(|item| *item)
    }

    /// Clones of the items.
    #[inline(always)]
    pub fn cloned(self) -> Par<Map<S, impl Fn(&'a T) -> T + Sync>>
    where
        T: Clone,
    {
        self.map(|item| item.clone())
    }
}

impl<S: Source> Par<S> {
    /// Each item with its index.
    #[inline(always)]
    pub fn enumerate(self) -> Par<Enumerate<S>>
    where
        S: Indexed,
    {
        Par(Enumerate(self.0))
    }

    /// Each item with that of `other` at the same index, as far as both have items.
    #[inline(always)]
    pub fn zip<O: IntoParallelIterator>(self, other: O) -> Par<Zip<S, impl Indexed<Item = O::Item>>>
    where
        S: Indexed,
    {
        Par(Zip(self.0, other.into_par_iter().0))
    }
}

/// The source of [`Par::map`].
pub struct Map<S, F>(S, F);

/// The source of [`Par::filter_map`].
pub struct FilterMap<S, F>(S, F);

/// The source of [`Par::enumerate`].
pub struct Enumerate<S>(pub(super) S);

/// The source of [`Par::zip`].
pub struct Zip<A, B>(A, B);

/// The rest of a source that has the positions of the one in its first field.
macro_rules! adapter {
    (|$this:ident, $position:ident, $item:ident| $result:expr) => {
        const MAY_SKIP: bool = S::MAY_SKIP;

        #[inline(always)]
        fn positions(&self) -> usize {
            self.0.positions()
        }

        #[inline(always)]
        fn commit(&mut self, len: usize) {
            self.0.commit(len);
        }

        #[inline(always)]
        unsafe fn take(&self, $position: usize) -> Option<Self::Item> {
            // SAFETY: the caller keeps the same contract.
            let ($this, $item) = (self, unsafe { take(&self.0, $position) }?);
            $result
        }
    };
}

// SAFETY: it has an item wherever its source has.
unsafe impl<S: Source, T: Send, F: Fn(S::Item) -> T + Sync> Source for Map<S, F> {
    type Item = T;
    const IS_DENSE: bool = S::IS_DENSE;
    adapter!(|this, position, item| Some((this.1)(item)));
}

// SAFETY: as above.
unsafe impl<S: Indexed, T: Send, F: Fn(S::Item) -> T + Sync> Indexed for Map<S, F> {}

// SAFETY: it does not claim to be dense.
unsafe impl<S: Source, T: Send, F: Fn(S::Item) -> Option<T> + Sync> Source for FilterMap<S, F> {
    type Item = T;
    const IS_DENSE: bool = false;
    adapter!(|this, position, item| (this.1)(item));
}

// SAFETY: it has an item wherever its source has.
unsafe impl<S: Source> Source for Enumerate<S> {
    type Item = (usize, S::Item);
    const IS_DENSE: bool = S::IS_DENSE;
    adapter!(|_this, position, item| Some((position, item)));
}

// SAFETY: as above.
unsafe impl<S: Indexed> Indexed for Enumerate<S> {}

// SAFETY: both sources are dense.
unsafe impl<A: Indexed, B: Indexed> Source for Zip<A, B> {
    type Item = (A::Item, B::Item);
    const IS_DENSE: bool = true;
    const MAY_SKIP: bool = A::MAY_SKIP && B::MAY_SKIP;

    #[inline(always)]
    fn positions(&self) -> usize {
        self.0.positions().min(self.1.positions())
    }

    #[inline(always)]
    fn commit(&mut self, len: usize) {
        self.0.commit(len);
        self.1.commit(len);
    }

    #[inline(always)]
    unsafe fn take(&self, position: usize) -> Option<Self::Item> {
        // SAFETY: the caller keeps the same contract.
        unsafe { Some((take(&self.0, position)?, take(&self.1, position)?)) }
    }
}

// SAFETY: as above.
unsafe impl<A: Indexed, B: Indexed> Indexed for Zip<A, B> {}
