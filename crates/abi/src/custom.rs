//! Host calls that an application adds.

use core::marker::PhantomData;

use bytemuck::Pod;

/// The name and the types of a host call. Define it once, in a crate that both sides use.
///
/// The request is plain data or a slice of it, and the response is plain data.
pub struct HostCall<Request: ?Sized, Response> {
    name: &'static str,
    key: u64,
    types: PhantomData<fn(&Request) -> Response>,
}

impl<Request: ?Sized + Payload, Response: Pod> HostCall<Request, Response> {
    /// The call that has this name.
    pub const fn new(name: &'static str) -> Self {
        // FNV-1a.
        let (mut key, mut index) = (0xcbf2_9ce4_8422_2325_u64, 0);
        while index < name.len() {
            key = (key ^ name.as_bytes()[index] as u64).wrapping_mul(0x100_0000_01b3);
            index += 1;
        }
        Self { name, key, types: PhantomData }
    }

    /// Its name.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The first argument of [`Op::Custom`](crate::call::Op::Custom).
    #[doc(hidden)]
    pub const fn key(&self) -> u64 {
        self.key
    }
}

/// Set in the second argument of [`Op::Custom`](crate::call::Op::Custom), beside the request's
/// [shape](Payload::SHAPE), if the input is not the request but its address and its length.
pub const BY_ADDRESS: u64 = 1 << 63;

/// Plain data, or a slice of it.
pub trait Payload {
    /// The value, or each item of the slice.
    type Item: Pod;

    /// Twice the size of an item, and one more for a slice.
    #[doc(hidden)]
    const SHAPE: u64;

    /// The items, of which a value has one.
    fn items(&self) -> &[Self::Item];

    /// The reverse of [`Self::items`].
    fn from_items(items: &[Self::Item]) -> Option<&Self>;
}

impl<T: Pod> Payload for T {
    type Item = T;
    const SHAPE: u64 = 2 * size_of::<T>() as u64;

    fn items(&self) -> &[T] {
        core::slice::from_ref(self)
    }

    fn from_items(items: &[T]) -> Option<&T> {
        if let [value] = items { Some(value) } else { None }
    }
}

impl<T: Pod> Payload for [T] {
    type Item = T;
    const SHAPE: u64 = T::SHAPE + 1;

    fn items(&self) -> &[T] {
        self
    }

    fn from_items(items: &[T]) -> Option<&[T]> {
        Some(items)
    }
}
