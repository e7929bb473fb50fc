//! `gpu_rt_abi::call`, under macros that need no other crate, since `std` comes before them all.

#![allow(dead_code, reason = "some of it is only for the runtime and the host")]
#![unstable(feature = "host_calls", issue = "none", reason = "public types mention it")]

use crate::{ptr, slice};

/// A type that crosses the channel as its bytes.
///
/// # Safety
///
/// It has no padding, and any bytes make a valid value.
pub unsafe trait Plain: Copy + Default {
    fn as_bytes(&self) -> &[u8] {
        // SAFETY: the type has no padding, so each byte is initialized.
        unsafe { slice::from_raw_parts(ptr::from_ref(self).cast(), size_of::<Self>()) }
    }

    fn as_bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: each byte is initialized, and whatever is written leaves a valid value.
        unsafe { slice::from_raw_parts_mut(ptr::from_mut(self).cast(), size_of::<Self>()) }
    }

    /// The value at the start of `bytes`, and the bytes after it.
    fn split(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (own, rest) = bytes.split_at_checked(size_of::<Self>())?;
        // SAFETY: there are enough bytes, and any make a valid value.
        Some((unsafe { own.as_ptr().cast::<Self>().read_unaligned() }, rest))
    }
}

// SAFETY: this holds for integers, and an array adds no padding.
unsafe impl Plain for [u32; 2] {}

macro_rules! plain {
    ($(#[$meta:meta])* pub struct $name:ident $fields:tt) => {
        #[derive(Clone, Copy, Debug, Default)]
        #[repr(C)]
        pub struct $name $fields

        // SAFETY: `gpu_rt_abi` derives `Pod` for the same definition, which checks it.
        unsafe impl super::Plain for $name {}
    };
}

macro_rules! numbered {
    ($item:item) => {
        #[derive(Clone, Copy)]
        #[repr(u32)]
        $item
    };
}

macro_rules! bitflags {
    ($(#[$meta:meta])* pub struct $name:ident: $bits:ty {
        $($(#[$doc:meta])* const $flag:ident = $value:expr;)*
    }) => {
        $(#[$meta])*
        pub struct $name(pub $bits);

        impl $name {
            $(pub const $flag: Self = Self($value);)*

            pub fn set(&mut self, flag: Self, on: bool) {
                self.0 = if on { self.0 | flag.0 } else { self.0 & !flag.0 };
            }
        }
    };
}

#[rustfmt::skip] // The build puts it here.
#[path = "call.rs"]
mod call;

pub use self::call::*;
