//! The methods that start a region.
//!
//! All are inlined, down to the question whether the caller is parallel. In a region the link step
//! knows the answer, so a nested one is a plain loop that needs no runtime.

use alloc::vec::Vec;
use core::{
    cmp::Ordering,
    iter::{self, Product, Sum},
};

use super::{Enumerate, Indexed, Par, Raw, Source, backend};

/// A source whose positions are all committed, and which a back end must now take once each.
pub struct Committed<S>(S);

impl<S: Source> Committed<S> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.positions()
    }

    /// # Safety
    ///
    /// The position must be below the length, and not be taken again.
    #[inline(always)]
    pub unsafe fn take(&self, position: usize) -> Option<S::Item> {
        // SAFETY: all positions are committed.
        unsafe { super::source::take(&self.0, position) }
    }
}

/// Whether a reduction must combine its items in their order.
const IN_ORDER: bool = true;
const IN_ANY_ORDER: bool = false;

trait Addend {
    /// Whether `sum` may reorder values of this type, which lets a GPU coalesce its loads.
    const IS_COMMUTATIVE: bool;
}

// Only a device build has specialization. The host keeps the order of every reduction.
macro_rules! addends {
    ($($default:ident)?; $($number:ty)*) => {
        impl<T> Addend for T {
            $($default)? const IS_COMMUTATIVE: bool = false;
        }
        $(impl Addend for $number {
            const IS_COMMUTATIVE: bool = true;
        })*
    };
}
#[cfg(gpu)]
addends!(default; u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);
#[cfg(not(gpu))]
addends!(;);

impl<S: Source> Par<S> {
    #[inline(always)]
    fn commit(mut self) -> Committed<S> {
        self.0.commit(self.0.positions());
        Committed(self.0)
    }

    /// Calls `work` with each item, in no order.
    #[inline(always)]
    pub fn for_each(self, work: impl Fn(S::Item) + Sync) {
        backend::drain(self.map(work).commit());
    }

    /// The items in their order, as a `Vec` or anything that can be made of one.
    #[inline(always)]
    pub fn collect<C: From<Vec<S::Item>>>(self) -> C {
        if const { !S::IS_DENSE } {
            return backend::gather(self.commit()).into();
        }
        let len = self.0.positions();
        let mut items = Vec::with_capacity(len);
        let room = Raw(items.as_mut_ptr());
        // SAFETY: each index is below the capacity, and comes once.
        Par(Enumerate(self.0))
            .for_each(move |(index, item)| unsafe { <*mut _>::write(room.at(index), item) });
        // SAFETY: the source is dense, so all are written.
        unsafe { items.set_len(len) };
        items.into()
    }

    /// Combines the items in their order, grouped in some way: `combine` must be associative, and
    /// must change nothing when one side is the `identity`.
    #[inline(always)]
    pub fn reduce(
        self,
        identity: impl Fn() -> S::Item + Sync,
        combine: impl Fn(S::Item, S::Item) -> S::Item + Sync,
    ) -> S::Item {
        backend::fold::<IN_ORDER, _>(self.commit(), identity, combine)
    }

    /// [`Self::reduce`] with no identity, which gives nothing if there are no items.
    #[inline(always)]
    pub fn reduce_with(
        self,
        combine: impl Fn(S::Item, S::Item) -> S::Item + Sync,
    ) -> Option<S::Item> {
        self.fold_some::<IN_ORDER>(combine)
    }

    #[inline(always)]
    fn fold_some<const ORDER: bool>(
        self,
        combine: impl Fn(S::Item, S::Item) -> S::Item + Sync,
    ) -> Option<S::Item> {
        backend::fold::<ORDER, _>(
            self.map(Some).commit(),
            || None,
            move |left, right| match (left, right) {
                (Some(left), Some(right)) => Some(combine(left, right)),
                (left, right) => left.or(right),
            },
        )
    }

    /// Adds the items up: primitive numbers in any order, and other types in their order, so that a
    /// sum of `Result`s gives the first error.
    #[inline(always)]
    pub fn sum<T: Send + Sum<S::Item> + Sum<T>>(self) -> T {
        // Unlike `once`, an array does not test a reference for null.
        let terms = self.map(|item| [item].into_iter().sum()).commit();
        let zero = || iter::empty::<T>().sum();
        let add = |left: T, right: T| iter::once(left).chain(iter::once(right)).sum();
        if const { <T as Addend>::IS_COMMUTATIVE } {
            backend::fold::<IN_ANY_ORDER, _>(terms, zero, add)
        } else {
            backend::fold::<IN_ORDER, _>(terms, zero, add)
        }
    }

    /// Multiplies the items, in their order.
    #[inline(always)]
    pub fn product<T: Send + Product<S::Item> + Product<T>>(self) -> T {
        self.map(|item| [item].into_iter().product()).reduce(
            || iter::empty::<T>().product(),
            |left, right| iter::once(left).chain(iter::once(right)).product(),
        )
    }

    /// The number of items, each of which is computed.
    #[inline(always)]
    pub fn count(self) -> usize {
        self.map(|_| 1_usize).sum()
    }

    /// Whether `test` holds for any item. Once it has, the other items may be skipped, unless they
    /// come from a vector and must be dropped.
    #[inline(always)]
    pub fn any(self, test: impl Fn(S::Item) -> bool + Sync) -> bool {
        let results = self.map(test).commit();
        if const { S::MAY_SKIP } {
            return backend::any(results);
        }
        backend::fold::<IN_ANY_ORDER, _>(results, || false, |left, right| left | right)
    }

    /// Whether `test` holds for every item. It stops early, as [`Self::any`] does.
    #[inline(always)]
    pub fn all(self, test: impl Fn(S::Item) -> bool + Sync) -> bool {
        !self.any(move |item| !test(item))
    }

    /// The one item that is left when `keeps_earlier` chooses from pairs, which it gets in order.
    #[inline(always)]
    fn choose(self, keeps_earlier: impl Fn(&S::Item, &S::Item) -> bool + Sync) -> Option<S::Item> {
        let chosen = Par(Enumerate(self.0)).fold_some::<IN_ANY_ORDER>(move |one, other| {
            let (earlier, later) = if one.0 < other.0 { (one, other) } else { (other, one) };
            if keeps_earlier(&earlier.1, &later.1) { earlier } else { later }
        });
        chosen.map(|(_, item)| item)
    }

    /// The first of the items that are least by `compare`.
    #[inline(always)]
    pub fn min_by(
        self,
        compare: impl Fn(&S::Item, &S::Item) -> Ordering + Sync,
    ) -> Option<S::Item> {
        self.choose(move |earlier, later| compare(earlier, later).is_le())
    }

    /// The last of the items that are greatest by `compare`.
    #[inline(always)]
    pub fn max_by(
        self,
        compare: impl Fn(&S::Item, &S::Item) -> Ordering + Sync,
    ) -> Option<S::Item> {
        self.choose(move |earlier, later| compare(earlier, later).is_gt())
    }

    /// The first of the least items.
    #[inline(always)]
    pub fn min(self) -> Option<S::Item>
    where
        S::Item: Ord,
    {
        self.min_by(|left, right| left.cmp(right))
    }

    /// The last of the greatest items.
    #[inline(always)]
    pub fn max(self) -> Option<S::Item>
    where
        S::Item: Ord,
    {
        self.max_by(|left, right| left.cmp(right))
    }

    /// The first of the items whose key is least.
    #[inline(always)]
    pub fn min_by_key<K: Ord + Send>(self, key: impl Fn(&S::Item) -> K + Sync) -> Option<S::Item> {
        let keyed = self.map(move |item| (key(&item), item));
        keyed.min_by(|left, right| left.0.cmp(&right.0)).map(|(_, item)| item)
    }

    /// The last of the items whose key is greatest.
    #[inline(always)]
    pub fn max_by_key<K: Ord + Send>(self, key: impl Fn(&S::Item) -> K + Sync) -> Option<S::Item> {
        let keyed = self.map(move |item| (key(&item), item));
        keyed.max_by(|left, right| left.0.cmp(&right.0)).map(|(_, item)| item)
    }

    /// For each item, what comes of combining it with all before it, in their order and grouped in
    /// some way: `combine` must be associative.
    ///
    /// ```
    /// assert_eq!(gpu_rt::par::iter(1..=5).scan(|a, b| a + b), [1, 3, 6, 10, 15]);
    /// ```
    #[inline(always)]
    pub fn scan(self, combine: impl Fn(S::Item, S::Item) -> S::Item + Sync) -> Vec<S::Item>
    where
        S: Indexed<Item: Copy>,
    {
        let len = self.0.positions();
        let mut totals = Vec::with_capacity(len);
        // SAFETY: there is room for a total of each item, and the back end writes all of them.
        unsafe {
            backend::scan(self.commit(), combine, Raw(totals.as_mut_ptr()));
            totals.set_len(len);
        }
        totals
    }
}
