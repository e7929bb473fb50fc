//! Variables that the host reaches by name. It writes them only between kernels, so to each kernel
//! they are ordinary statics.

use core::{cell::UnsafeCell, marker::PhantomData, ops::Deref, sync::atomic};

use bytemuck::Pod;

use crate::grid::{Elements, shared::Place};

/// A type of which any bytes are a value, so that the host may write one: plain data, an atomic
/// integer, or an array of atomic integers. `Kind` is inferred.
///
/// # Safety
///
/// Any bytes must be a value of the type, and it must have no padding.
#[diagnostic::on_unimplemented(
    message = "the host cannot write a `{Self}`",
    note = "an exported variable is plain data (`bytemuck::Pod`), an atomic integer, or an array of those"
)]
pub unsafe trait Exportable<Kind>: Sync {}

#[doc(hidden)]
pub enum Plain {}
#[doc(hidden)]
pub enum Atomic {}

// SAFETY: `Pod` promises the same.
unsafe impl<T: Pod + Sync> Exportable<Plain> for T {}
// SAFETY: an array has the bytes of its items, and no others.
unsafe impl<T: Exportable<Atomic>, const N: usize> Exportable<Atomic> for [T; N] {}

macro_rules! atomics {
    ($($name:ident)*) => {$(
        // SAFETY: it has the bytes of its integer.
        unsafe impl Exportable<Atomic> for atomic::$name {}
    )*};
}
atomics!(AtomicU8 AtomicU16 AtomicU32 AtomicU64 AtomicUsize AtomicI8 AtomicI16 AtomicI32 AtomicI64 AtomicIsize);

/// What [`#[global]`](macro@crate::global) makes of a static. It dereferences to the value.
#[repr(transparent)]
pub struct Global<T>(UnsafeCell<T>);

/// What [`#[external]`](macro@crate::external) makes of a static. It dereferences to the value that
/// the host has supplied. Under a plain `cargo run` there is none, and that panics.
#[repr(transparent)]
pub struct External<T>(Global<T>);

/// What [`#[managed]`](macro@crate::managed) makes of a static. It dereferences to the value, which
/// lies in memory that the host has too.
#[repr(transparent)]
pub struct Managed<T: 'static>(Global<&'static Global<T>>);

// SAFETY: safe code gets only shared references to the value.
unsafe impl<T: Sync> Sync for Global<T> {}

impl<T> Global<T> {
    #[doc(hidden)]
    pub const fn new<Kind>(value: T) -> Self
    where
        T: Exportable<Kind>,
    {
        Self(UnsafeCell::new(value))
    }

    /// The value's address. Nothing may refer to what is written through it meanwhile.
    #[inline(always)]
    pub const fn as_ptr(&self) -> *mut T {
        self.0.get()
    }
}

impl<T> External<T> {
    #[doc(hidden)]
    pub const fn new<Kind>() -> Self
    where
        T: Exportable<Kind>,
    {
        // SAFETY: any bytes are a value of the type.
        Self(Global::new(unsafe { core::mem::zeroed() }))
    }
}

impl<T> Managed<T> {
    /// The loader copies `initial` to the shared memory, and puts that address here.
    #[doc(hidden)]
    pub const fn new(initial: &'static Global<T>) -> Self {
        Self(Global(UnsafeCell::new(initial)))
    }

    /// The value's address. Nothing may refer to what is written through it meanwhile.
    #[inline(always)]
    pub fn as_ptr(&self) -> *mut T {
        (*self.0).as_ptr()
    }
}

impl<T> Deref for Global<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the host does not write it during a kernel, and `as_ptr` has its own rule.
        unsafe { &*self.as_ptr() }
    }
}

impl<T> Deref for External<T> {
    type Target = T;

    #[inline(always)]
    #[track_caller]
    fn deref(&self) -> &T {
        if cfg!(gpu) { &self.0 } else { panic!("no host has supplied this external variable") }
    }
}

impl<T> Deref for Managed<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// What [`#[constant]`](macro@crate::constant) makes of a static.
///
/// It gives copies and no references, since NVIDIA's constant memory has addresses of its own.
pub struct Constant<T, P>(PhantomData<fn(&T, P)>);

impl<T: Pod, P: Place<T>> Constant<T, P> {
    #[doc(hidden)]
    pub const DECLARED: Self = Self(PhantomData);

    /// The whole value.
    #[inline(always)]
    pub fn load(&self) -> T {
        // SAFETY: the variable is initialized, and no kernel writes it.
        unsafe { P::address().read() }
    }
}

impl<T: Pod, A: Pod + Elements<Element = T>, P: Place<A>> Constant<A, P> {
    /// One element of an array. Panics if `index` is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: usize) -> T {
        // SAFETY: as in `load`, and indexing checks the bounds.
        unsafe { (*A::slice(P::address()))[index] }
    }
}
