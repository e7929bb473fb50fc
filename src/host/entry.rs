//! The offload entries that the attributes leave for the link step.

use core::{ffi::CStr, ptr};

use gpu_rt_abi::offload::{Entry, Flags, Kind, Language};

/// The entry of a variable.
#[repr(transparent)]
pub struct Export(Entry<*const ()>);

// SAFETY: only the link step and the loader read it.
unsafe impl Sync for Export {}

impl Export {
    /// `auxiliary` starts with the count of the rest, or is empty.
    pub const fn new<T>(
        name: &'static CStr,
        variable: &'static T,
        kind: Kind,
        flags: Flags,
        data: usize,
        auxiliary: &'static [u32],
    ) -> Self {
        let language = if cfg!(target_arch = "amdgpu") { Language::Hip } else { Language::Cuda };
        let auxiliary = if auxiliary.is_empty() { ptr::null() } else { auxiliary.as_ptr().cast() };
        let pointers = [ptr::from_ref(variable).cast(), name.as_ptr().cast(), auxiliary];
        Self(Entry::new(language, kind, flags, pointers, size_of::<T>(), data))
    }
}
