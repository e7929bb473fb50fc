//! The atomic types, with as much of `core`'s interface as the runtime uses.

#![allow(missing_docs, clippy::missing_safety_doc, reason = "each item is as `core`'s")]

use std::{cell::UnsafeCell, rc::Rc, sync::atomic::Ordering};

use crate::{cells, orderings::granted};

#[track_caller]
pub fn fence(order: Ordering) {
    match granted(order) {
        Ordering::Relaxed => {}
        order => loom::sync::atomic::fence(order),
    }
}

/// `$widen` keeps a value in the high bits of loom's word, where it wraps and compares as it should.
macro_rules! atomic {
    ($name:ident($value:ty), $widen:expr, $narrow:expr, $($update:ident)*) => {
        #[derive(Default)]
        #[repr(transparent)]
        pub struct $name(UnsafeCell<$value>);

        // SAFETY: the value is never written.
        unsafe impl Sync for $name {}

        impl $name {
            const WIDEN: fn($value) -> u64 = $widen;
            const NARROW: fn(u64) -> $value = $narrow;

            pub const fn new(value: $value) -> Self {
                Self(UnsafeCell::new(value))
            }

            pub const unsafe fn from_ptr<'a>(place: *mut $value) -> &'a Self {
                // SAFETY: the layouts are equal, and the caller vouches for the place.
                unsafe { &*place.cast() }
            }

            fn cell(&self) -> Rc<loom::sync::atomic::AtomicU64> {
                // SAFETY: the value is never written.
                cells::at(self.0.get().addr(), Self::WIDEN(unsafe { *self.0.get() }))
            }

            #[track_caller]
            pub fn load(&self, order: Ordering) -> $value {
                Self::NARROW(self.cell().load(granted(order)))
            }

            #[track_caller]
            pub fn store(&self, value: $value, order: Ordering) {
                // Loom lets a thread read its own update for good, even once another has stored over it.
                self.cell().swap(Self::WIDEN(value), granted(order));
            }

            $(
                #[track_caller]
                pub fn $update(&self, value: $value, order: Ordering) -> $value {
                    Self::NARROW(self.cell().$update(Self::WIDEN(value), granted(order)))
                }
            )*

            #[track_caller]
            pub fn compare_exchange(
                &self,
                current: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                let [current, new] = [current, new].map(Self::WIDEN);
                let result = self.cell().compare_exchange(current, new, granted(success), granted(failure));
                result.map(Self::NARROW).map_err(Self::NARROW)
            }

            #[track_caller]
            pub fn try_update(
                &self,
                set: Ordering,
                fetch: Ordering,
                mut change: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                let change = |word| change(Self::NARROW(word)).map(Self::WIDEN);
                let result = self.cell().fetch_update(granted(set), granted(fetch), change);
                result.map(Self::NARROW).map_err(Self::NARROW)
            }

            #[track_caller]
            pub fn update(
                &self,
                set: Ordering,
                fetch: Ordering,
                mut change: impl FnMut($value) -> $value,
            ) -> $value {
                let (Ok(before) | Err(before)) = self.try_update(set, fetch, |value| Some(change(value)));
                before
            }
        }
    };
}

macro_rules! unsigned {
    ($($name:ident($value:ty)),*) => {$(
        atomic!(
            $name($value),
            |value| (value as u64) << (64 - <$value>::BITS),
            |word| (word >> (64 - <$value>::BITS)) as $value,
            swap fetch_add fetch_sub fetch_and fetch_or fetch_xor fetch_max fetch_min
        );
    )*};
}

unsigned!(AtomicU8(u8), AtomicU16(u16), AtomicU32(u32), AtomicU64(u64), AtomicUsize(usize));
atomic!(AtomicBool(bool), u64::from, |word| word != 0, swap fetch_and fetch_or);
atomic!(AtomicI32(i32), |value| (value as u64) << 32, |word| (word >> 32) as i32, fetch_add fetch_sub);
