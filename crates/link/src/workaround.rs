//! A switch for gpu-rt's own tests, which show that a program breaks without each workaround for
//! LLVM's NVPTX back end. Neither command can set it.

use std::sync::OnceLock;

/// A workaround that can be disabled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workaround {
    /// The calls that `libcalls` makes of `frem`.
    FloatRemainder,
    /// The calls that `libcalls` makes of intrinsics, such as `sin`.
    MathLibcalls,
    /// The moves of `second_stack`.
    DataStack,
    /// The removal of casts to the private address space in `generic_pointers`.
    PrivateCasts,
    /// The move of a local whose address is compared with a constant, in `escape`.
    AddressComparisons,
    /// The pass `stack_checks`.
    StackChecks,
    /// The pass `signatures`.
    CallSignatures,
    /// The relocation of variables in `thread_locals`.
    ThreadLocals,
    /// The pass `cyclic_statics`.
    CyclicStatics,
    /// The pass `late_addresses`.
    RuntimeRelocations,
    /// The pass `float_selects`.
    FloatSelects,
    /// The pass `wide_shifts`.
    WideShifts,
    /// The rewrite of `neg` and `abs` in `generate/ptxas/float_sign`.
    FloatSign,
}

static DISABLED: OnceLock<Workaround> = OnceLock::new();

impl Workaround {
    /// Disables this workaround for the rest of the process, which then must not link with a cache:
    /// no cache key covers the switch.
    ///
    /// # Panics
    ///
    /// If one is disabled already.
    pub fn disable(self) {
        DISABLED.set(self).expect("another workaround is disabled already");
    }

    pub(crate) fn is_disabled(self) -> bool {
        DISABLED.get() == Some(&self)
    }
}
