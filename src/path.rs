//! Paths on the host's file system.

use core::fmt;

use crate::ffi::OsStr;

/// A borrowed path. A relative one starts at the loader's working directory.
#[derive(PartialEq, Eq)]
#[repr(transparent)]
pub struct Path(OsStr);

impl Path {
    /// Borrows `text` as a path.
    pub fn new<S: AsRef<OsStr> + ?Sized>(text: &S) -> &Self {
        // SAFETY: the type is a transparent wrapper of any `OsStr`.
        unsafe { &*(core::ptr::from_ref(text.as_ref()) as *const Self) }
    }

    /// The path as a host string.
    pub fn as_os_str(&self) -> &OsStr {
        &self.0
    }

    /// Prints the path, with U+FFFD for whatever is not UTF-8.
    pub fn display(&self) -> impl fmt::Display {
        self.0.display()
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
