//! The arguments of a kernel that the host launches by name.

use core::slice;

use bytemuck::Pod;
use gpu_rt_abi::{
    kernel::{Parameter, Passing},
    region::{self, CLOSURE_WORDS},
};

use super::variables::{Atomic, Exportable, Plain};
use crate::grid::Disjoint;

/// A type that a kernel's parameter can have. `Kind` is inferred.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a `{Self}`",
    note = "it takes plain data (`bytemuck::Pod`), `&[T]` and `Disjoint<T>` of plain data, and slices of atomic integers"
)]
pub trait Argument<'a, Kind> {
    const PARAMETER: Parameter;

    /// # Safety
    ///
    /// The host must have put an argument for this parameter at `words`.
    unsafe fn read(words: *const u64) -> Self;
}

impl<T: Pod> Argument<'_, Plain> for T {
    const PARAMETER: Parameter = Parameter { passing: Passing::Value, size: size_of::<T>() };

    #[inline(always)]
    unsafe fn read(words: *const u64) -> T {
        // SAFETY: the bytes are there, and any are a `T`.
        unsafe { words.cast::<T>().read_unaligned() }
    }
}

macro_rules! slices {
    ($(<T: $bound:path> $type:ty, $kind:ty, $passing:ident: |$start:ident, $len:ident| $make:expr;)*) => {$(
        impl<'a, T: $bound> Argument<'a, [$kind; 0]> for $type {
            const PARAMETER: Parameter = {
                assert!(align_of::<T>() <= 256, "a buffer is aligned to 256 bytes");
                Parameter { passing: Passing::$passing, size: size_of::<T>() }
            };

            #[inline(always)]
            unsafe fn read(words: *const u64) -> Self {
                // SAFETY: the host lends a buffer of this many such items for the launch, and one
                // that may be written to no other parameter. Any bytes are items.
                unsafe {
                    let ($start, $len) = (*words as *mut T, *words.add(1) as usize);
                    $make
                }
            }
        }
    )*};
}

slices! {
    <T: Pod> &'a [T], Plain, Slice: |start, len| slice::from_raw_parts(start, len);
    <T: Exportable<Atomic>> &'a [T], Atomic, MutableSlice: |start, len| slice::from_raw_parts(start, len);
    <T: Pod> Disjoint<'a, T>, Plain, MutableSlice: |start, len| Disjoint::new(slice::from_raw_parts_mut(start, len));
}

/// How a `T` is passed.
pub const fn parameter<'a, Kind, T: Argument<'a, Kind>>() -> Parameter {
    T::PARAMETER
}

/// What the kernel's entry points to. `LEN` is one more than the number of parameters.
pub const fn signature<const LEN: usize>(parameters: &[Parameter]) -> [u32; LEN] {
    let (mut numbers, mut index, mut words) = ([parameters.len() as u32; LEN], 0, 0);
    while index < parameters.len() {
        numbers[index + 1] = parameters[index].encode();
        words += parameters[index].words();
        index += 1;
    }
    assert!(words <= CLOSURE_WORDS, "a kernel's arguments can take at most 240 bytes");
    numbers
}

/// The arguments that have not been taken.
pub struct Arguments<'a>(&'a [u64]);

impl<'a> Arguments<'a> {
    /// # Safety
    ///
    /// The next argument must be one for this parameter.
    #[inline(always)]
    pub unsafe fn take<Kind, T: Argument<'a, Kind>>(&mut self) -> T {
        let (own, rest) = self.0.split_at(T::PARAMETER.words());
        self.0 = rest;
        // SAFETY: the caller vouches for the argument.
        unsafe { T::read(own.as_ptr()) }
    }
}

/// The body of a kernel.
#[inline(always)]
pub fn run_kernel(parameter: &region::Parameter, call: impl FnOnce(Arguments<'_>)) {
    crate::region::enter(parameter);
    crate::region::in_turn(|| call(Arguments(&parameter.closure)));
}
