//! Where items come from.

use alloc::vec::Vec;
use core::{
    mem,
    ops::{Range, RangeInclusive},
};

use super::{Par, ParallelSlice, ParallelSliceMut};

/// What a [`Par`] takes its items from. Only this crate implements it.
///
/// # Safety
///
/// If `IS_DENSE`, each position must have an item.
pub unsafe trait Source: Sync {
    /// The type of the items.
    type Item: Send;

    #[doc(hidden)]
    const IS_DENSE: bool;

    /// Whether a committed position may be left untaken, with no item leaking.
    #[doc(hidden)]
    const MAY_SKIP: bool;

    /// The number of positions, each of which has an item or none.
    #[doc(hidden)]
    fn positions(&self) -> usize;

    /// Learns that the first `len` positions will be taken, and no others.
    #[doc(hidden)]
    fn commit(&mut self, len: usize);

    /// # Safety
    ///
    /// The position must be among those that were committed, and not be taken again.
    #[doc(hidden)]
    unsafe fn take(&self, position: usize) -> Option<Self::Item>;
}

/// [`Source::take`], with no test left of what a dense source always has. In a kernel, LLVM has
/// forgotten that a reference is not null.
///
/// # Safety
///
/// As for that method.
#[inline(always)]
pub(super) unsafe fn take<S: Source>(source: &S, position: usize) -> Option<S::Item> {
    // SAFETY: the caller keeps the contract, and the source its own.
    unsafe {
        let item = source.take(position);
        if const { S::IS_DENSE } { Some(item.unwrap_unchecked()) } else { item }
    }
}

/// A source that has not been filtered, so that each item's index is known.
///
/// # Safety
///
/// It must be dense.
#[diagnostic::on_unimplemented(
    message = "the items have been filtered, so their indices are not known",
    note = "call this before `filter`, or `collect` the items first"
)]
pub unsafe trait Indexed: Source {}

/// The items that a function makes of their indices. It gets each at most once.
struct Generate<F>(usize, F);

#[inline(always)]
pub(super) fn generate<T: Send, F: Fn(usize) -> T + Sync>(
    len: usize,
    item: F,
) -> Par<impl Indexed<Item = T>> {
    Par(Generate(len, item))
}

// SAFETY: `take` always has an item.
unsafe impl<T: Send, F: Fn(usize) -> T + Sync> Source for Generate<F> {
    type Item = T;
    const IS_DENSE: bool = true;
    const MAY_SKIP: bool = true;

    #[inline(always)]
    fn positions(&self) -> usize {
        self.0
    }

    #[inline(always)]
    fn commit(&mut self, _: usize) {}

    #[inline(always)]
    unsafe fn take(&self, position: usize) -> Option<T> {
        Some((self.1)(position))
    }
}

// SAFETY: as above.
unsafe impl<T: Send, F: Fn(usize) -> T + Sync> Indexed for Generate<F> {}

/// The items of a vector, which no longer counts them once they are committed.
struct Owned<T>(Vec<T>, usize);

// SAFETY: each item moves to one thread.
unsafe impl<T: Send> Sync for Owned<T> {}

// SAFETY: `take` always has an item.
unsafe impl<T: Send> Source for Owned<T> {
    type Item = T;
    const IS_DENSE: bool = true;
    const MAY_SKIP: bool = !mem::needs_drop::<T>();

    #[inline(always)]
    fn positions(&self) -> usize {
        self.1
    }

    #[inline(always)]
    fn commit(&mut self, len: usize) {
        self.0.truncate(len);
        // SAFETY: no item is left to be initialized.
        unsafe { self.0.set_len(0) };
    }

    #[inline(always)]
    unsafe fn take(&self, position: usize) -> Option<T> {
        // SAFETY: the item is in the vector's memory, and is read once.
        Some(unsafe { self.0.as_ptr().add(position).read() })
    }
}

// SAFETY: as above.
unsafe impl<T: Send> Indexed for Owned<T> {}

/// What has items to work on in parallel: ranges of integers, vectors, and references to slices,
/// arrays and vectors.
pub trait IntoParallelIterator {
    /// The type of the items.
    type Item: Send;

    /// The items.
    fn into_par_iter(self) -> Par<impl Indexed<Item = Self::Item>>;
}

macro_rules! into_par_iter {
    ($([$($generics:tt)*] $type:ty => $item:ty: |$this:ident| $items:expr;)*) => {$(
        impl<$($generics)*> IntoParallelIterator for $type {
            type Item = $item;

            #[inline(always)]
            fn into_par_iter(self) -> Par<impl Indexed<Item = $item>> {
                let $this = self;
                $items
            }
        }
    )*};
}

into_par_iter! {
    [S: Indexed] Par<S> => S::Item: |items| items;
    [T: Send] Vec<T> => T: |items| {
        let len = items.len();
        Par(Owned(items, len))
    };
    ['a, T: Sync] &'a [T] => &'a T: |items| items.par_iter();
    ['a, T: Sync] &'a Vec<T> => &'a T: |items| items.par_iter();
    ['a, T: Sync, const N: usize] &'a [T; N] => &'a T: |items| items.par_iter();
    ['a, T: Send] &'a mut [T] => &'a mut T: |items| items.par_iter_mut();
    ['a, T: Send] &'a mut Vec<T> => &'a mut T: |items| items.par_iter_mut();
    ['a, T: Send, const N: usize] &'a mut [T; N] => &'a mut T: |items| items.par_iter_mut();
    [T: Integer] Range<T> => T: |range| count_up(range.start, range.end.wide() - range.start.wide());
    [T: Integer] RangeInclusive<T> => T: |range| {
        let len = if range.is_empty() { 0 } else { range.end().wide() - range.start().wide() + 1 };
        count_up(*range.start(), len)
    };
}

#[inline(always)]
fn count_up<T: Integer>(start: T, len: i128) -> Par<impl Indexed<Item = T>> {
    let len = usize::try_from(len.max(0)).expect("a parallel range has fewer than 2⁶⁴ items");
    generate(len, move |index| start.plus(index))
}

/// An integer of up to 64 bits.
pub trait Integer: Copy + PartialOrd + Send + Sync {
    #[doc(hidden)]
    fn wide(self) -> i128;
    #[doc(hidden)]
    fn plus(self, count: usize) -> Self;
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Integer for $type {
            #[inline(always)]
            fn wide(self) -> i128 {
                self as i128
            }

            #[inline(always)]
            fn plus(self, count: usize) -> Self {
                self.wrapping_add(count as Self)
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
