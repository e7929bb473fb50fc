//! Textures and surfaces: arrays of up to three dimensions, which the host binds.
//!
//! An NVIDIA GPU uses its texture units. Other devices do the same in code.

use core::{cell::UnsafeCell, marker::PhantomData};

use bytemuck::Pod;
use gpu_rt_abi::texture::{Binding, Texel};

use super::sampling;

/// A texel that a texture can have: `f32` or `u8`, or two or four.
pub trait Sampled: Texel {
    /// An `f32` for each channel. Those of a `u8` go from 0 to 1.
    type Sample: Pod;
}

macro_rules! sampled {
    ($($texel:ty => $sample:ty),*) => {$(
        impl Sampled for $texel {
            type Sample = $sample;
        }
    )*};
}
sampled!(f32 => f32, [f32; 2] => [f32; 2], [f32; 4] => [f32; 4], u8 => f32, [u8; 2] => [f32; 2], [u8; 4] => [f32; 4]);

/// The variable that the host fills in.
#[repr(transparent)]
struct Bound<T, const D: usize>(UnsafeCell<Binding>, PhantomData<fn() -> T>);

// SAFETY: the host writes the binding only between kernels, and no thread does.
unsafe impl<T, const D: usize> Sync for Bound<T, D> {}

impl<T, const D: usize> Bound<T, D> {
    const fn new() -> Self {
        assert!(matches!(D, 1..=3), "a texture or a surface has 1, 2 or 3 dimensions");
        Self(UnsafeCell::new(Binding { handle: 0, size: [0; 3], filter: 0, edges: 0 }), PhantomData)
    }

    #[inline(always)]
    fn get(&self) -> Binding {
        // SAFETY: nothing writes it during a kernel.
        unsafe { *self.0.get() }
    }

    #[inline(always)]
    fn size(&self) -> [usize; D] {
        core::array::from_fn(|axis| self.get().size[axis] as usize)
    }
}

/// An array of `D` dimensions to sample, as [`#[texture]`](macro@crate::texture) declares it.
#[repr(transparent)]
pub struct Texture<T, const D: usize, const NORMALIZED: bool = false>(Bound<T, D>);

/// An array of `D` dimensions to read and write, as [`#[surface]`](macro@crate::surface) declares it.
///
/// A read of a texel that the same kernel writes, or a sample of it, may give either value.
#[repr(transparent)]
pub struct Surface<T, const D: usize>(Bound<T, D>);

/// Leaves the function with what the texture units give, if the device has them.
macro_rules! try_units {
    ($function:ident $arguments:tt) => {
        #[cfg(all(gpu, target_arch = "nvptx64"))]
        if super::texture_units::are_there() {
            // SAFETY: the host has bound an array of this type, and a position is within it.
            return unsafe { super::texture_units::$function $arguments };
        }
    };
}

impl<T: Sampled, const D: usize, const NORMALIZED: bool> Texture<T, D, NORMALIZED> {
    #[doc(hidden)]
    pub const fn unbound() -> Self {
        Self(Bound::new())
    }

    /// The texels along each axis, or zeros if no array is bound.
    #[inline(always)]
    pub fn size(&self) -> [usize; D] {
        self.0.size()
    }

    /// The value at a point. The first texel spans 0 to 1, or if the texture is normalized the whole
    /// array does. The host has chosen the filter, and what lies past the edges.
    ///
    /// NVIDIA's hardware blends texels in steps of 1/256.
    ///
    /// # Panics
    ///
    /// Panics if no array is bound.
    #[inline(always)]
    #[track_caller]
    pub fn sample(&self, at: [f32; D]) -> T::Sample {
        let binding = self.0.get();
        assert!(binding.size[0] != 0, "the host has bound no array to this texture");
        let channels = Self::channels_at(binding, at);
        bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&channels)[..size_of::<T::Sample>()])
    }

    #[inline(always)]
    fn channels_at(binding: Binding, at: [f32; D]) -> [f32; 4] {
        try_units!(sample(binding.handle, at));
        // SAFETY: the host has bound an array of this type.
        unsafe { sampling::sample::<T, D>(binding, at, NORMALIZED) }
    }
}

impl<T: Texel, const D: usize> Surface<T, D> {
    #[doc(hidden)]
    pub const fn unbound() -> Self {
        Self(Bound::new())
    }

    /// The texels along each axis, or zeros if no array is bound.
    #[inline(always)]
    pub fn size(&self) -> [usize; D] {
        self.0.size()
    }

    #[inline(always)]
    #[track_caller]
    fn checked(&self, at: [usize; D]) -> Binding {
        let size = self.size();
        assert!(size[0] != 0, "the host has bound no array to this surface");
        assert!(
            (0..D).all(|axis| at[axis] < size[axis]),
            "{at:?} is outside a surface of {size:?}"
        );
        self.0.get()
    }

    /// One texel. Panics if the array has no such texel.
    #[inline(always)]
    #[track_caller]
    pub fn read(&self, at: [usize; D]) -> T {
        let binding = self.checked(at);
        try_units!(read(binding.handle, at));
        // SAFETY: the texel is in the array. A race gives bits that `settle` allows for.
        crate::sys::settle(unsafe {
            sampling::texel::<T, D>(binding, at).cast::<core::mem::MaybeUninit<T>>().read()
        })
    }

    /// Replaces one texel. Panics if the array has no such texel.
    #[inline(always)]
    #[track_caller]
    pub fn write(&self, at: [usize; D], texel: T) {
        let binding = self.checked(at);
        try_units!(write(binding.handle, at, texel));
        // SAFETY: as in `read`.
        unsafe { sampling::texel::<T, D>(binding, at).write(texel) }
    }
}
