//! The device's steady clock and the host's calendar clock.

pub use core::time::Duration;
use core::{
    error::Error,
    fmt,
    ops::{Add, Sub},
};

use gpu_rt_abi::call::Op;

use crate::{arch, channel::Request, handover};

/// A reading of the device's steady clock, which all threads share. It takes no host call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(pub(crate) Duration);

impl Instant {
    /// The present.
    #[inline]
    pub fn now() -> Self {
        Self(Duration::from_nanos(arch::clock() * handover::config().tick_nanoseconds))
    }

    /// The time from `earlier` to this instant, or zero if `earlier` is later.
    pub fn duration_since(&self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }

    /// The time since this instant.
    pub fn elapsed(&self) -> Duration {
        Self::now().duration_since(*self)
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.duration_since(earlier)
    }
}

/// A reading of the host's calendar clock, from 1970 on. It takes a host call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SystemTime(pub(crate) Duration);

/// The start of 1970, in UTC.
pub const UNIX_EPOCH: SystemTime = SystemTime(Duration::ZERO);

impl SystemTime {
    /// The start of 1970, in UTC.
    pub const UNIX_EPOCH: Self = UNIX_EPOCH;

    /// The present.
    pub fn now() -> Self {
        let nanoseconds = Request::new(Op::Now).send().expect("the host's clock is before 1970");
        Self(Duration::from_nanos(nanoseconds))
    }

    /// The time from `earlier` to this one, or an error if `earlier` is later.
    pub fn duration_since(&self, earlier: Self) -> Result<Duration, SystemTimeError> {
        self.0.checked_sub(earlier.0).ok_or_else(|| SystemTimeError(earlier.0 - self.0))
    }

    /// The time since this one, or an error if the clock has been set back.
    pub fn elapsed(&self) -> Result<Duration, SystemTimeError> {
        Self::now().duration_since(*self)
    }
}

macro_rules! shiftable {
    ($($clock:ident)*) => {$(
        impl Add<Duration> for $clock {
            type Output = Self;

            fn add(self, duration: Duration) -> Self {
                Self(self.0 + duration)
            }
        }

        impl Sub<Duration> for $clock {
            type Output = Self;

            fn sub(self, duration: Duration) -> Self {
                Self(self.0 - duration)
            }
        }
    )*};
}
shiftable!(Instant SystemTime);

/// A time that should have been the earlier of two was the later.
#[derive(Clone, Debug)]
pub struct SystemTimeError(Duration);

impl SystemTimeError {
    /// By how much it was later.
    pub fn duration(&self) -> Duration {
        self.0
    }
}

impl fmt::Display for SystemTimeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("second time provided was later than self")
    }
}

impl Error for SystemTimeError {}
