//! The arguments, which the runtime has from before the first constructor.

pub use super::common::Args;
use crate::{
    ffi::{CStr, OsStr, c_char},
    os::hermit::ffi::OsStrExt,
};

unsafe extern "C" {
    safe fn __gpu_rt_arguments() -> Strings;
}

/// One of the loader's null-terminated arrays of C strings, which last for the run.
#[repr(transparent)]
pub struct Strings(*const *const c_char);

impl Iterator for Strings {
    type Item = &'static [u8];

    fn next(&mut self) -> Option<Self::Item> {
        // SAFETY: the pointer never moves past the null, and each entry before that is a C string.
        unsafe {
            let text = Some(*self.0).filter(|text| !text.is_null())?;
            self.0 = self.0.add(1);
            Some(CStr::from_ptr(text).to_bytes())
        }
    }
}

pub fn args() -> Args {
    Args::new(__gpu_rt_arguments().map(|arg| OsStr::from_bytes(arg).to_owned()).collect())
}
