//! Variables of which each block has a copy.

use core::{
    marker::PhantomData,
    mem::MaybeUninit,
    sync::atomic::{self, Ordering::Relaxed},
};

use bytemuck::Pod;
use gpu_rt_abi::grid::{DYNAMIC_SHARED_ALIGN, MAX_SHARED_ALIGN};

use crate::sys;

/// A variable in the block's shared memory, as [`#[shared]`](macro@crate::shared) declares it.
///
/// Each block has a `MaybeUninit<T>` of its own, which nothing initializes. A thread sees another's
/// write after both have passed a [barrier](super::sync_block). For a [`Pod`] type that is all
/// safe: reading too early gives some value of the type, though not a useful one. Other types go
/// through [`Self::as_ptr`].
pub struct Shared<T: ?Sized, P>(PhantomData<Names<T, P>>);

type Names<T, P> = fn(&T, P);

/// Where a shared variable lies.
///
/// # Safety
///
/// The address must be that of the block's copy of a `T`.
#[doc(hidden)]
pub unsafe trait Place<T: ?Sized> {
    fn address() -> *mut T;
}

/// The place of every shared slice: the memory that [`Launch::shared_bytes`] asks for.
///
/// [`Launch::shared_bytes`]: super::Launch::shared_bytes
#[doc(hidden)]
pub enum Dynamic {}

// SAFETY: the memory is aligned for a `T`, and has room for this many.
unsafe impl<T> Place<[T]> for Dynamic {
    #[inline(always)]
    fn address() -> *mut [T] {
        const {
            assert!(
                align_of::<T>() <= DYNAMIC_SHARED_ALIGN,
                "a shared slice is aligned to 16 bytes"
            );
            assert!(size_of::<T>() != 0, "the elements of a shared slice must have a size");
        }
        let bytes = sys::dynamic_shared();
        core::ptr::slice_from_raw_parts_mut(bytes.cast(), bytes.len() / size_of::<T>())
    }
}

impl<T: ?Sized, P: Place<T>> Shared<T, P> {
    #[doc(hidden)]
    pub const DECLARED: Self = Self(PhantomData);
}

impl<T, P: Place<T>> Shared<T, P> {
    /// The address of the block's copy.
    ///
    /// It means something only to the threads of this block, and only until the block ends. A
    /// thread that panics leaves the block at once, and no barrier waits for what it would have
    /// written.
    #[inline(always)]
    pub fn as_ptr(&self) -> *mut MaybeUninit<T> {
        const {
            assert!(
                align_of::<T>() <= MAX_SHARED_ALIGN,
                "a shared variable is aligned to at most 128 bytes"
            )
        };
        P::address().cast()
    }
}

impl<T, P: Place<[T]>> Shared<[T], P> {
    /// The address and the length of the block's slice, under the same rules as a variable's.
    #[inline(always)]
    pub fn as_ptr(&self) -> *mut [MaybeUninit<T>] {
        P::address() as *mut _
    }
}

impl<T: Pod, P: Place<T>> Shared<T, P> {
    /// The whole value.
    #[inline(always)]
    pub fn load(&self) -> T {
        // SAFETY: the address is that of the block's copy. A read that races with a write gives
        // bits that are not initialized, which `settle` allows for. On the host, no two threads of
        // a block run at once.
        sys::settle(unsafe { self.as_ptr().read() })
    }

    /// Replaces the whole value.
    #[inline(always)]
    pub fn store(&self, value: T) {
        // SAFETY: as in `load`.
        unsafe { self.as_ptr().write(MaybeUninit::new(value)) }
    }
}

/// An array or a slice.
pub trait Elements: sealed::Elements {}

impl<A: ?Sized + sealed::Elements> Elements for A {}

/// An integer that a block can update atomically: one of 32 or 64 bits.
pub trait Counter: sealed::Counter {}

impl<T: sealed::Counter> Counter for T {}

mod sealed {
    pub trait Elements {
        type Element;
        fn slice(whole: *mut Self) -> *mut [Self::Element];
    }

    /// Each function takes the address of an aligned value.
    pub trait Counter: Sized {
        unsafe fn fetch_add(place: *mut Self, value: Self) -> Self;
        unsafe fn fetch_min(place: *mut Self, value: Self) -> Self;
        unsafe fn fetch_max(place: *mut Self, value: Self) -> Self;
    }
}

impl<T, const N: usize> sealed::Elements for [T; N] {
    type Element = T;

    #[inline(always)]
    fn slice(whole: *mut Self) -> *mut [T] {
        whole
    }
}

impl<T> sealed::Elements for [T] {
    type Element = T;

    #[inline(always)]
    fn slice(whole: *mut Self) -> *mut [T] {
        whole
    }
}

macro_rules! counters {
    ($($integer:ident $atomic:ident),*) => {$(
        impl sealed::Counter for $integer {
            counters!(@methods $atomic: fetch_add fetch_min fetch_max);
        }
    )*};
    (@methods $atomic:ident: $($method:ident)*) => {$(
        #[inline(always)]
        unsafe fn $method(place: *mut Self, value: Self) -> Self {
            // SAFETY: the caller passes the address of an aligned value.
            unsafe { atomic::$atomic::from_ptr(place) }.$method(value, Relaxed)
        }
    )*};
}
counters!(u32 AtomicU32, i32 AtomicI32, u64 AtomicU64, i64 AtomicI64, usize AtomicUsize);

macro_rules! updates {
    ($($(#[$doc:meta])* $method:ident)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        #[track_caller]
        pub fn $method(&self, index: usize, value: T) -> T
        where
            T: Counter,
        {
            // SAFETY: the element is in bounds.
            sys::settle(MaybeUninit::new(unsafe { T::$method(self.element(index), value) }))
        }
    )*};
}

/// Each method that takes an index panics if that is out of bounds.
impl<T: Pod, A: ?Sized + Elements<Element = T>, P: Place<A>> Shared<A, P> {
    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        A::slice(P::address()).len()
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    #[track_caller]
    fn element(&self, index: usize) -> *mut T {
        let elements = A::slice(P::address());
        // This fails as a slice's own check does.
        let () = [(); usize::MAX][..elements.len()][index];
        // SAFETY: the index is in bounds.
        unsafe { elements.cast::<T>().add(index) }
    }

    /// One element.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: usize) -> T {
        // SAFETY: as in `load`.
        sys::settle(unsafe { self.element(index).cast::<MaybeUninit<T>>().read() })
    }

    /// Replaces one element.
    #[inline(always)]
    #[track_caller]
    pub fn set(&self, index: usize, value: T) {
        // SAFETY: as in `load`.
        unsafe { self.element(index).write(value) }
    }

    updates! {
        /// Adds to one element atomically, wrapping around, and returns what it was.
        fetch_add
        /// Lowers one element to `value` atomically, and returns what it was.
        fetch_min
        /// Raises one element to `value` atomically, and returns what it was.
        fetch_max
    }
}
