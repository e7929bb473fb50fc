//! The part of LLVM's C API that the link step uses, from the library in rustc's sysroot.
//!
//! Handles borrow their [`Context`]. LLVM has two more rules that the types do not enforce, and
//! that the passes keep: a value is not used after it is erased, and a method that names a kind of
//! value (a call, a function, a global) is called only on that kind.

/// Calls a function of the C API, with the signature that `llvm-sys` declares for it.
macro_rules! llvm {
    ($($module:ident)::+ => $function:ident($($argument:expr),* $(,)?)) => {{
        static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        let address = *ADDRESS.get_or_init(|| $crate::llvm::symbol(stringify!($function)));
        // The closure is never called, so it lends its type and leaves nothing to link.
        let declared = || {
            let function: unsafe extern "C" fn($(llvm!(@any $argument)),*) -> _ =
                llvm_sys::$($module)::+::$function;
            function
        };
        #[allow(unused_unsafe, reason = "calls nest")]
        // SAFETY: the library is LLVM 23, which `llvm-sys` 231 describes. Handles are live and of
        // the right kind by the rules of this module, and each pointer's length goes with it.
        unsafe { $crate::llvm::typed(address, declared)($($argument),*) }
    }};
    ($function:ident $arguments:tt) => { llvm!(core => $function $arguments) };
    (@any $argument:expr) => { _ };
}

mod access;
mod aggregate;
mod builder;
mod control;
mod extract;
mod floats;
mod global;
mod machine;
mod module;
mod reshape;
mod types;
mod value;
mod variables;

use std::{
    ffi::{CStr, CString, c_char},
    fs,
    path::Path,
    sync::OnceLock,
};

pub use llvm_sys::{
    LLVMAtomicOrdering as Ordering, LLVMAtomicRMWBinOp as Update, LLVMIntPredicate as Predicate,
    LLVMLinkage as Linkage, LLVMOpcode as Opcode, LLVMRealPredicate as FloatPredicate,
    LLVMVisibility as Visibility,
};

pub use self::{
    builder::Builder,
    machine::Machine,
    module::{Context, Module},
    types::Type,
    value::{Block, Value},
};
use crate::{Error, Result};

const MAJOR_VERSION: u32 = 23;

static LIBRARY: OnceLock<libloading::Library> = OnceLock::new();

/// Loads the LLVM of the toolchain at `sysroot`. Only the first call has an effect.
pub fn load(sysroot: &Path) -> Result<()> {
    if LIBRARY.get().is_some() {
        return Ok(());
    }
    let folder = sysroot.join("lib");
    let unusable = |reason: String| Error::NoLlvm { folder: folder.clone(), reason };
    let prefix = format!("libLLVM.so.{MAJOR_VERSION}.");
    let file = fs::read_dir(&folder)
        .map_err(|error| unusable(error.to_string()))?
        .flatten()
        .find(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()))
        .ok_or_else(|| unusable(format!("it has no {prefix}*")))?;
    // SAFETY: LLVM's initializers only register its options.
    let library = unsafe { libloading::Library::new(file.path()) };
    let library = library.map_err(|error| unusable(error.to_string()))?;
    if LIBRARY.set(library).is_ok() {
        llvm!(error_handling => LLVMInstallFatalErrorHandler(Some(on_fatal_error as extern "C" fn(_))));
    }
    Ok(())
}

/// Loads the LLVM of the `rustc` in `PATH`.
#[cfg(test)]
pub fn load_for_test() {
    let output = std::process::Command::new("rustc").args(["--print", "sysroot"]).output().unwrap();
    load(str::from_utf8(&output.stdout).unwrap().trim_end().as_ref()).unwrap();
}

/// Sets one of LLVM's command-line options, for the whole process.
pub fn set_option(option: &CStr) {
    let arguments = [c"gpu-rt", option].map(CStr::as_ptr);
    llvm!(support => LLVMParseCommandLineOptions(2, arguments.as_ptr(), c"".as_ptr()));
}

/// LLVM cannot go on after this, and would abort with no word of whose fault it is.
extern "C" fn on_fatal_error(reason: *const c_char) {
    eprintln!("error: {}", Error::Internal(copy_string(reason)));
    std::process::exit(gpu_rt_abi::status::FAILURE.into());
}

fn symbol(name: &str) -> usize {
    let library = LIBRARY.get().expect("LLVM is loaded before it is used");
    // SAFETY: only the address is taken here.
    let address = unsafe { library.get::<*const ()>(name) };
    *address.unwrap_or_else(|error| panic!("rustc's LLVM lacks {name}: {error}")) as usize
}

/// # Safety
///
/// `address` must be that of a function whose type is `F`.
unsafe fn typed<F: Copy>(address: usize, _: impl FnOnce() -> F) -> F {
    // SAFETY: `F` is a function pointer, by the caller's promise.
    unsafe { std::mem::transmute_copy(&address) }
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("names given to LLVM have no NUL")
}

fn copy_string(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: LLVM's strings end in a NUL.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

/// Copies a string that LLVM has allocated for the caller, and frees it.
fn take_message(message: *mut c_char) -> String {
    let text = copy_string(message);
    llvm!(LLVMDisposeMessage(message));
    text
}

fn copy_bytes(start: *const c_char, len: usize) -> Vec<u8> {
    if len == 0 {
        return Vec::new();
    }
    // SAFETY: LLVM has just returned this pointer with this length.
    unsafe { std::slice::from_raw_parts(start.cast(), len) }.to_vec()
}

/// Copies a buffer that LLVM has allocated for the caller, and frees it.
fn take_buffer(buffer: llvm_sys::prelude::LLVMMemoryBufferRef) -> Vec<u8> {
    let bytes = copy_bytes(llvm!(LLVMGetBufferStart(buffer)), llvm!(LLVMGetBufferSize(buffer)));
    llvm!(LLVMDisposeMemoryBuffer(buffer));
    bytes
}

/// A snapshot of one of LLVM's linked lists, so that a pass may change the list as it goes.
fn collect<R, T>(
    first: *mut R,
    next: impl Fn(*mut R) -> *mut R,
    wrap: impl Fn(*mut R) -> T,
) -> Vec<T> {
    let present = |item: *mut R| (!item.is_null()).then_some(item);
    std::iter::successors(present(first), |&item| present(next(item))).map(wrap).collect()
}
