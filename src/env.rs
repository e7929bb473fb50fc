//! The program's arguments and environment. Both lie in device memory, so reading them is cheap.

use alloc::string::String;
use core::{
    error::Error,
    ffi::CStr,
    fmt, ptr, slice,
    sync::atomic::{AtomicPtr, Ordering::Relaxed},
};

use crate::ffi::{OsStr, OsString};

/// A null-terminated array of C strings.
pub(crate) type Strings = *const *const u8;

static ARGV: AtomicPtr<*const u8> = AtomicPtr::new(ptr::null_mut());
static ENVP: AtomicPtr<*const u8> = AtomicPtr::new(ptr::null_mut());

/// # Safety
///
/// Both arrays and their strings must stay as they are for the rest of the run.
pub(crate) unsafe fn store(argv: Strings, envp: Strings) {
    ARGV.store(argv.cast_mut(), Relaxed);
    ENVP.store(envp.cast_mut(), Relaxed);
}

/// The arguments, for `std`.
#[unsafe(export_name = "__gpu_rt_arguments")]
extern "C" fn argv() -> Strings {
    ARGV.load(Relaxed)
}

/// The environment, for `std`.
#[unsafe(export_name = "__gpu_rt_environment")]
extern "C" fn envp() -> Strings {
    ENVP.load(Relaxed)
}

fn strings(
    array: &AtomicPtr<*const u8>,
) -> impl DoubleEndedIterator<Item = &'static OsStr> + ExactSizeIterator + use<> {
    let array = array.load(Relaxed);
    // SAFETY: `_begin` stores both arrays before any other code runs, and each ends in a null.
    let pointers: &'static [*const u8] = unsafe {
        slice::from_raw_parts(
            array,
            (0..).take_while(|&index| !(*array.add(index)).is_null()).count(),
        )
    };
    // SAFETY: each entry is a C string that lasts for the run.
    pointers
        .iter()
        .map(|&text| OsStr::from_bytes(unsafe { CStr::from_ptr(text.cast()) }.to_bytes()))
}

fn variables() -> impl Iterator<Item = (&'static OsStr, &'static OsStr)> {
    strings(&ENVP).filter_map(|entry| {
        // As in `std`, a name may start with `=`.
        let bytes = entry.as_encoded_bytes();
        let equals = bytes.iter().skip(1).position(|&byte| byte == b'=')? + 1;
        Some((OsStr::from_bytes(&bytes[..equals]), OsStr::from_bytes(&bytes[equals + 1..])))
    })
}

fn unicode(text: OsString) -> String {
    text.into_string().unwrap_or_else(|text| panic!("{text:?} is not UTF-8"))
}

/// The arguments, starting with the image's path.
///
/// # Panics
///
/// The iterator panics at an argument that is not UTF-8; [`args_os`] does not.
pub fn args() -> impl DoubleEndedIterator<Item = String> + ExactSizeIterator {
    args_os().map(unicode)
}

/// The arguments as the host has them, starting with the image's path.
pub fn args_os() -> impl DoubleEndedIterator<Item = OsString> + ExactSizeIterator {
    strings(&ARGV).map(OsStr::to_os_string)
}

/// The names and values of all environment variables.
///
/// # Panics
///
/// The iterator panics at one that is not UTF-8; [`vars_os`] does not.
pub fn vars() -> impl Iterator<Item = (String, String)> {
    vars_os().map(|(name, value)| (unicode(name), unicode(value)))
}

/// The names and values of all environment variables, as the host has them.
pub fn vars_os() -> impl Iterator<Item = (OsString, OsString)> {
    variables().map(|(name, value)| (name.to_os_string(), value.to_os_string()))
}

/// The value of the environment variable `name`.
pub fn var(name: impl AsRef<OsStr>) -> Result<String, VarError> {
    var_os(name).ok_or(VarError::NotPresent)?.into_string().map_err(VarError::NotUnicode)
}

/// The value of the environment variable `name`, as the host has it.
pub fn var_os(name: impl AsRef<OsStr>) -> Option<OsString> {
    variables().find(|(found, _)| *found == name.as_ref()).map(|(_, value)| value.to_os_string())
}

/// Why [`var`] has no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VarError {
    /// The variable is not set.
    NotPresent,
    /// The value is not UTF-8.
    NotUnicode(OsString),
}

impl fmt::Display for VarError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotPresent => f.write_str("environment variable not found"),
            Self::NotUnicode(value) => {
                write!(f, "environment variable was not valid unicode: {value:?}")
            }
        }
    }
}

impl Error for VarError {}
