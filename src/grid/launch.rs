//! Launching a closure on a grid of the caller's choice.

use alloc::string::String;
use core::{error::Error, fmt, marker::PhantomData};

use gpu_rt_abi::grid::{self, Limit};

use super::{Dim3, thread_index};
use crate::sys;

/// The size of a grid or a block: a number, or an array or a tuple of two or three.
pub trait Extent {
    /// The size along each axis.
    fn axes(self) -> [usize; 3];
}

macro_rules! extents {
    ($($type:ty: $pattern:pat => $axes:expr;)*) => {$(
        impl Extent for $type {
            #[inline]
            fn axes(self) -> [usize; 3] {
                let $pattern = self;
                $axes
            }
        }
    )*};
}

extents! {
    usize: x => [x, 1, 1];
    [usize; 2]: [x, y] => [x, y, 1];
    [usize; 3]: axes => axes;
    (usize, usize): (x, y) => [x, y, 1];
    (usize, usize, usize): axes => axes.into();
    Dim3: Dim3 { x, y, z } => [x as usize, y as usize, z as usize];
}

/// A grid to run a closure on.
///
/// ```
/// use gpu_rt::grid::{self, Launch};
///
/// #[gpu_rt::shared]
/// static TILE: [usize; 64];
///
/// // Each block reverses its part.
/// let mut numbers: Vec<usize> = (0..256).collect();
/// Launch::new(4, 64).run_over(&mut numbers, |number| {
///     let (own, number) = (grid::thread_index_in_block(), number.unwrap());
///     TILE.set(own, *number);
///     grid::sync_block();
///     *number = TILE.get(63 - own);
/// })?;
/// assert_eq!(numbers[62..66], [1, 0, 127, 126]);
/// # Ok::<(), grid::LaunchError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    blocks: [u64; 3],
    threads: [u64; 3],
    shared_bytes: usize,
}

impl Launch {
    /// A grid of `blocks` blocks, each of `threads` threads.
    #[inline]
    pub fn new(blocks: impl Extent, threads: impl Extent) -> Self {
        let [blocks, threads] =
            [blocks.axes(), threads.axes()].map(|axes| axes.map(|size| size as u64));
        Self { blocks, threads, shared_bytes: 0 }
    }

    /// Gives each block this much memory for its [shared](macro@crate::shared) slices.
    #[inline]
    pub fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }

    /// Calls `body` once on each thread of the grid, and waits until all have returned. A grid of
    /// no blocks does nothing.
    ///
    /// # Errors
    ///
    /// Fails, having run nothing, if the grid breaks a limit, or if the caller is itself a thread
    /// of a region or of a larger grid.
    #[inline(always)]
    pub fn run(self, body: impl Fn() + Sync) -> Result<(), LaunchError> {
        let shape = grid::check(self.blocks.map(|size| size.max(1)), self.threads)?;
        grid::check_shared(self.shared_bytes as u64, 0)?;
        if self.blocks.contains(&0) { Ok(()) } else { sys::launch(shape, self.shared_bytes, body) }
    }

    /// [`Self::run`], which lends each thread the item at its [index](thread_index), if there is one.
    ///
    /// # Errors
    ///
    /// Also fails if there are more items than threads.
    #[inline(always)]
    pub fn run_over<T: Send>(
        self,
        items: &mut [T],
        body: impl Fn(Option<&mut T>) + Sync,
    ) -> Result<(), LaunchError> {
        let threads = self.blocks.into_iter().chain(self.threads).fold(1, u64::saturating_mul);
        if items.len() as u64 > threads {
            return Err(LaunchError(Cause::TooFewThreads { threads, items: items.len() }));
        }
        let items = Disjoint::new(items);
        self.run(move || {
            let index = thread_index();
            // SAFETY: no other thread has this index.
            body((index < items.len()).then(|| unsafe { items.get_mut(index) }))
        })
    }
}

/// A mutable slice that threads can share, if each keeps to items of its own.
pub struct Disjoint<'a, T> {
    items: *mut [T],
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: an item is used by one thread at a time, by the contract of `get_mut`.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Send> Send for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    /// Takes over the borrow of `items`.
    #[inline(always)]
    pub fn new(items: &'a mut [T]) -> Self {
        Self { items, borrow: PhantomData }
    }

    /// The number of items.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One item. Panics if `index` is out of bounds.
    ///
    /// # Safety
    ///
    /// There must be no other reference to the item while this one is in use. Two threads may have
    /// it one after the other only with a barrier between, or in different launches.
    #[inline(always)]
    #[track_caller]
    #[allow(clippy::mut_from_ref, reason = "that is its purpose")]
    pub unsafe fn get_mut(&self, index: usize) -> &mut T {
        // SAFETY: indexing checks the bounds, and the caller vouches for the rest.
        unsafe { &mut (*self.items)[index] }
    }
}

/// Why a grid could not be launched.
#[derive(Clone, PartialEq, Eq)]
pub struct LaunchError(Cause);

#[derive(Clone, PartialEq, Eq)]
enum Cause {
    Limit(Limit),
    TooFewThreads { threads: u64, items: usize },
    Nested,
    Refused(String),
}

impl LaunchError {
    pub(crate) fn nested() -> Self {
        Self(Cause::Nested)
    }

    pub(crate) fn refused(reason: String) -> Self {
        Self(Cause::Refused(reason))
    }
}

#[doc(hidden)]
impl From<Limit> for LaunchError {
    fn from(limit: Limit) -> Self {
        Self(Cause::Limit(limit))
    }
}

impl fmt::Display for LaunchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the grid cannot be launched: ")?;
        match &self.0 {
            Cause::Limit(limit) => limit.fmt(f),
            Cause::TooFewThreads { threads, items } => {
                write!(f, "it has {threads} threads for {items} items")
            }
            Cause::Nested => f.write_str("its caller is a thread of another grid"),
            Cause::Refused(reason) => f.write_str(reason),
        }
    }
}

/// The message, since this is what `main` and `unwrap` show.
impl fmt::Debug for LaunchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for LaunchError {}
