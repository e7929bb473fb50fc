//! The lanes of a warp that enter the runtime together, and so share its costs.

use crate::{arch, ending::Backoff};

/// Some lanes of the caller's warp, the caller among them.
///
/// A method that says it is collective must be called by all of them at the same place. Every use
/// in this crate takes the set from [`Lanes::active`] and keeps those calls out of branches on
/// which the lanes differ.
#[derive(Clone, Copy)]
pub struct Lanes(u64);

impl Lanes {
    /// The lanes that happen to be here together.
    #[inline]
    pub fn active() -> Self {
        Self(arch::active_mask())
    }

    /// All lanes of a full warp.
    #[inline(always)]
    pub fn all() -> Self {
        Self(u64::MAX >> (64 - arch::lane_count()))
    }

    #[inline]
    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// The number of these lanes that come before the caller.
    #[inline]
    pub fn rank(self) -> u32 {
        (self.0 & ((1 << arch::lane_id()) - 1)).count_ones()
    }

    /// The lane that acts for all.
    #[inline]
    pub fn leader(self) -> u32 {
        self.0.trailing_zeros()
    }

    #[inline]
    pub fn is_leader(self) -> bool {
        self.leader() == arch::lane_id()
    }

    #[inline]
    fn ballot(self, vote: bool) -> Self {
        // SAFETY: all of these lanes make this call, by the rule of the type.
        Self(unsafe { arch::ballot(self.0, vote) })
    }

    /// Collective: whether any lane votes yes.
    #[inline]
    pub fn any(self, vote: bool) -> bool {
        self.ballot(vote).0 != 0
    }

    /// Collective: whether no lane has left the others by a panic.
    #[inline(always)]
    pub fn are_all_here(self) -> bool {
        self.ballot(true).0 == self.0
    }

    /// Collective: the lanes that have the caller's `key`.
    #[inline]
    pub fn matching(self, key: u32) -> Self {
        // SAFETY: all of these lanes make this call, by the rule of the type.
        Self(unsafe { arch::match_any(self.0, key) })
    }

    /// Collective: the `value` of `lane`, which each lane chooses for itself.
    #[inline]
    pub fn read(self, value: u64, lane: u32) -> u64 {
        // SAFETY: all of these lanes make both calls, by the rule of the type.
        let (low, high) = unsafe {
            (
                arch::shuffle(self.0, value as u32, lane),
                arch::shuffle(self.0, (value >> 32) as u32, lane),
            )
        };
        u64::from(high) << 32 | u64::from(low)
    }

    /// Collective: orders each lane's earlier memory accesses before the others' later ones.
    #[inline]
    pub fn sync(self) {
        // SAFETY: all of these lanes make this call, by the rule of the type.
        unsafe { arch::sync_warp(self.0) }
    }

    /// Collective: the sum of `value` over the lanes before the caller, and over all lanes.
    #[inline]
    pub fn scan(self, value: u32) -> (u32, u32) {
        // One ballot for each bit works on any set of lanes, and the values are small.
        let (mut before, mut total, mut bit) = (0, 0, 0);
        while self.any(value >> bit != 0) {
            let set = self.ballot(value >> bit & 1 != 0);
            before += set.rank() << bit;
            total += set.count() << bit;
            bit += 1;
        }
        (before, total)
    }

    /// Collective: has each lane repeat `attempt` until it gives a value.
    ///
    /// An attempt may take a lock if it never waits for one and releases it again. The vote keeps
    /// all lanes in the loop; without it the optimizer may move the critical section behind the
    /// loop, where a lockstep wave would never get to it.
    #[inline]
    pub fn retry<T>(self, mut attempt: impl FnMut() -> Option<T>) -> T {
        let mut backoff = Backoff::new();
        let mut result = None;
        loop {
            if result.is_none() {
                result = attempt();
            }
            if !self.any(result.is_none())
                && let Some(result) = result
            {
                return result;
            }
            backoff.wait();
        }
    }
}
