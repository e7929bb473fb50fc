//! Data-parallel iteration, under the names that rayon has.
//!
//! Each call that consumes a [`Par`] is a parallel region: the caller waits while the whole device
//! works through the items. Closures borrow from the caller's stack and heap, and may allocate,
//! print and panic. Under a plain `cargo run`, the same source runs on the host's threads.
//!
//! ```
//! use gpu_rt::par::prelude::*;
//!
//! let x: Vec<f32> = (0..1000).into_par_iter().map(|i| i as f32).collect();
//! let mut y = x.clone();
//! y.par_iter_mut().zip(&x).for_each(|(y, x)| *y += 2.0 * x);
//! assert_eq!(y.par_iter().filter(|&&y| y >= 300.0).count(), 900);
//! ```
//!
//! Any thread may start a region. One that is itself a thread of a region, or of a `main` that has
//! a larger grid, works through the items alone.
//!
//! How a reduction groups its items depends on their number and on the device, and on nothing else.
//! So one over floats gives the same bits in each run.

mod adapt;
mod consume;
mod serial;
mod slice;
mod source;

#[cfg_attr(gpu, path = "device/mod.rs")]
#[cfg_attr(not(gpu), path = "host.rs")]
mod backend;

pub use self::{
    adapt::{Enumerate, FilterMap, Map, Zip},
    slice::{ParallelSlice, ParallelSliceMut},
    source::{Indexed, Integer, IntoParallelIterator, Source},
};

/// The traits that give ranges, slices and vectors their parallel methods.
pub mod prelude {
    pub use super::{IntoParallelIterator, ParallelSlice, ParallelSliceMut};
}

/// Items to work on in parallel. Nothing happens until a method consumes them.
#[must_use = "nothing happens until the items are consumed"]
pub struct Par<S>(S);

/// The items of a range, a slice or a vector.
#[inline(always)]
pub fn iter<I: IntoParallelIterator>(items: I) -> Par<impl Indexed<Item = I::Item>> {
    items.into_par_iter()
}

/// [`ParallelSlice::par_chunks`], for code that imports no trait.
///
/// ```
/// let text = b"one\ntwo\nthree\n".repeat(100);
/// let count_newlines = |chunk: &[u8]| chunk.iter().filter(|&&byte| byte == b'\n').count();
/// let lines: usize = gpu_rt::par::chunks(&text, 256).map(count_newlines).sum();
/// assert_eq!(lines, 300);
/// ```
#[inline(always)]
#[track_caller]
pub fn chunks<T: Sync>(items: &[T], size: usize) -> Par<impl Indexed<Item = &[T]>> {
    items.par_chunks(size)
}

/// [`ParallelSliceMut::par_chunks_mut`], for code that imports no trait.
#[inline(always)]
#[track_caller]
pub fn chunks_mut<T: Send>(items: &mut [T], size: usize) -> Par<impl Indexed<Item = &mut [T]>> {
    items.par_chunks_mut(size)
}

/// An address that threads share, each of which keeps to its own part of what lies there.
struct Raw<T>(*mut T);

// SAFETY: each use of the address is `unsafe`, and says why no other thread is in its way.
unsafe impl<T> Sync for Raw<T> {}

impl<T> Raw<T> {
    #[inline(always)]
    fn at(self, index: usize) -> *mut T {
        self.0.wrapping_add(index)
    }
}

impl<T> Copy for Raw<T> {}

impl<T> Clone for Raw<T> {
    fn clone(&self) -> Self {
        *self
    }
}
