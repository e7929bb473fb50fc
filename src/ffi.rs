//! Strings as the host has them: any bytes, most often UTF-8.

use alloc::{
    borrow::{Cow, ToOwned},
    string::String,
    vec::Vec,
};
pub use core::ffi::*;
use core::{
    fmt::{self, Write},
    ops::Deref,
};

/// A borrowed string of the host's.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct OsStr([u8]);

impl OsStr {
    /// Borrows `text` as a host string.
    pub fn new<S: AsRef<Self> + ?Sized>(text: &S) -> &Self {
        text.as_ref()
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> &Self {
        // SAFETY: the type is a transparent wrapper of any bytes.
        unsafe { &*(core::ptr::from_ref(bytes) as *const Self) }
    }

    /// The string's bytes.
    pub fn as_encoded_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The string, if it is UTF-8.
    pub fn to_str(&self) -> Option<&str> {
        str::from_utf8(&self.0).ok()
    }

    /// The string, with U+FFFD for whatever is not UTF-8.
    pub fn to_string_lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    /// A copy of the string.
    pub fn to_os_string(&self) -> OsString {
        OsString(self.0.to_owned())
    }

    /// Prints the string as [`Self::to_string_lossy`] gives it.
    pub fn display(&self) -> impl fmt::Display {
        self.to_string_lossy()
    }
}

impl fmt::Debug for OsStr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for chunk in self.0.utf8_chunks() {
            write!(f, "{}", chunk.valid().escape_debug())?;
            chunk.invalid().iter().try_for_each(|byte| write!(f, "\\x{byte:02X}"))?;
        }
        f.write_char('"')
    }
}

/// An owned string of the host's.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OsString(Vec<u8>);

impl OsString {
    /// The string as a `String`, or itself if it is not UTF-8.
    pub fn into_string(self) -> Result<String, Self> {
        String::from_utf8(self.0).map_err(|error| Self(error.into_bytes()))
    }
}

impl Deref for OsString {
    type Target = OsStr;

    fn deref(&self) -> &OsStr {
        OsStr::from_bytes(&self.0)
    }
}

impl From<String> for OsString {
    fn from(text: String) -> Self {
        Self(text.into_bytes())
    }
}

impl From<&str> for OsString {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for OsString {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

/// Lets each type stand for an `OsStr` and a `Path`.
macro_rules! strings {
    ($($type:ty: $text:ident => $bytes:expr;)*) => {$(
        impl AsRef<OsStr> for $type {
            fn as_ref(&self) -> &OsStr {
                let $text = self;
                OsStr::from_bytes($bytes)
            }
        }

        impl AsRef<crate::path::Path> for $type {
            fn as_ref(&self) -> &crate::path::Path {
                crate::path::Path::new(self)
            }
        }
    )*};
}

strings! {
    str: text => text.as_bytes();
    String: text => text.as_bytes();
    OsStr: text => &text.0;
    OsString: text => &text.0;
    crate::path::Path: path => &path.as_os_str().0;
}

impl PartialEq<str> for OsStr {
    fn eq(&self, other: &str) -> bool {
        self == Self::new(other)
    }
}

impl PartialEq<&str> for OsString {
    fn eq(&self, other: &&str) -> bool {
        **self == **other
    }
}
