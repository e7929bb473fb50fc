//! Bindings to ROCr, AMD's HSA runtime, which is loaded at run time.

#![allow(non_camel_case_types, clippy::missing_safety_doc, clippy::too_many_arguments)]

use std::{
    env,
    ffi::{CStr, c_char, c_void},
    path::PathBuf,
    ptr,
    sync::LazyLock,
};

use libloading::Library;

use crate::{Error, Result};

const LIBRARY: &str = "libhsa-runtime64.so.1";

/// Calls the runtime, and gives what it returns.
macro_rules! hsa {
    ($function:ident($($argument:expr),* $(,)?)) => {
        // SAFETY: handles are used only while their owner lives, each pointer outlives its use,
        // and a result has the type that the headers state for its attribute.
        unsafe { $crate::device::hsa::api::$function($($argument),*) }
    };
}

/// Calls the runtime, and fails with the function's name.
macro_rules! call {
    ($function:ident $arguments:tt) => {
        $crate::device::hsa::api::check(hsa!($function $arguments), stringify!($function))
    };
}

/// Calls a function whose last parameter receives its result.
macro_rules! get {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut result = Default::default();
        call!($function($($argument,)* &raw mut result)).map(|()| result)
    }};
}

/// [`get`] for an attribute, whose type the caller states.
macro_rules! info {
    ($function:ident($($argument:expr),*) as $type:ty) => {{
        let mut value = <$type>::default();
        call!($function($($argument,)* (&raw mut value).cast())).map(|()| value)
    }};
}

macro_rules! enums {
    ($($name:ident { $($constant:ident = $value:literal,)* })*) => {$(
        pub type $name = u32;
        $(pub const $constant: $name = $value;)*
    )*};
}

macro_rules! structs {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C)]
        pub struct $name { $(pub $field: $type),* }
    )*};
}

macro_rules! callbacks {
    ($($name:ident($($type:ty),*) -> $result:ty;)*) => {
        $(pub type $name = unsafe extern "C" fn($($type),*) -> $result;)*
    };
}

/// Defines functions that call the runtime's of the same name, each under its header's contract.
macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty;)*) => {
        struct Functions { $($name: unsafe extern "C" fn($($type),*) -> $result),* }

        impl Functions {
            fn find(library: &'static Library) -> std::result::Result<Self, &'static str> {
                // SAFETY: a test compares the types with the headers, and the library stays loaded.
                unsafe {
                    Ok(Self {
                        $($name: *library.get(stringify!($name)).or(Err(stringify!($name)))?),*
                    })
                }
            }
        }

        $(pub unsafe fn $name($($parameter: $type),*) -> $result {
            let functions = FUNCTIONS.as_ref().expect("`load` has succeeded");
            // SAFETY: the caller keeps the function's contract.
            unsafe { (functions.$name)($($parameter),*) }
        })*
    };
}

include!("declarations.rs");

static FUNCTIONS: LazyLock<std::result::Result<Functions, String>> = LazyLock::new(open);

fn open() -> std::result::Result<Functions, String> {
    // AMD's packages leave their folder off the library path.
    let root = PathBuf::from(env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into()));
    let installed = root.join("lib").join(LIBRARY);
    // SAFETY: loading the runtime runs only its own initializers, and it is never unloaded.
    let library = unsafe { Library::new(LIBRARY).or_else(|_| Library::new(&installed)) };
    let library = library.map_err(|error| match std::error::Error::source(&error) {
        Some(cause) if installed.exists() => format!("AMD's HSA runtime cannot be loaded: {cause}"),
        _ => format!(
            "AMD's HSA runtime ({LIBRARY}) is neither on the library path nor in {}/lib",
            root.display()
        ),
    })?;
    Functions::find(Box::leak(Box::new(library)))
        .map_err(|name| format!("its HSA runtime has no `{name}`; gpu-rt needs ROCm 6.3 or later"))
}

/// Loads the runtime, or says why that cannot be done. This comes before any other call.
pub fn load() -> std::result::Result<(), String> {
    FUNCTIONS.as_ref().map(drop).map_err(String::clone)
}

pub fn check(status: hsa_status_t, call: &'static str) -> Result<()> {
    match status {
        HSA_STATUS_SUCCESS => Ok(()),
        _ => Err(Error::Driver { call, reason: describe(status) }),
    }
}

pub fn describe(status: hsa_status_t) -> String {
    let mut text = ptr::null();
    if hsa!(hsa_status_string(status, &raw mut text)) != HSA_STATUS_SUCCESS {
        return format!("error {status:#x}");
    }
    // SAFETY: on success, the runtime has given a static C string.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}
