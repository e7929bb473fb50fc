//! The driver's functions, and the errors that they return.
//!
//! The types and signatures are cudarc's, but not its way of calling. It loads `libcuda.so` before
//! `libcuda.so.1`, so that a toolkit's stub hides the driver, and it returns a status as an enum,
//! which is undefined behaviour for one that a newer driver has added.

use std::{
    ffi::{CStr, c_char, c_void},
    fmt, ptr,
    sync::LazyLock,
};

use cudarc::driver::sys::{self, CUresult::*, *};
use libloading::Library;

use crate::{Error, Result};

/// The one name that every installation of the driver provides.
const LIBRARY: &str = "libcuda.so.1";

/// Calls the driver, and gives its [`Status`].
macro_rules! status {
    ($function:ident($($argument:expr),* $(,)?)) => {
        // SAFETY: handles belong to the current context, and each pointer outlives the call.
        unsafe { $crate::device::cuda::api::$function($($argument),*) }
    };
}

/// Calls the driver, and fails with the function's name.
macro_rules! call {
    ($function:ident $arguments:tt) => {
        status!($function $arguments).check(stringify!($function))
    };
}

/// Calls a function whose first parameter receives its result.
macro_rules! get {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut result = Default::default();
        call!($function(&raw mut result, $($argument),*)).map(|()| result)
    }};
}

static DRIVER: LazyLock<std::result::Result<Library, libloading::Error>> =
    // SAFETY: loading the driver runs only its own initializers, and it is never unloaded.
    LazyLock::new(|| unsafe { Library::new(LIBRARY) });

pub fn is_installed() -> bool {
    DRIVER.is_ok()
}

/// What a function of the driver returns.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(u32);

impl Status {
    pub const SUCCESS: Self = Self(CUDA_SUCCESS as u32);
    pub const NOT_READY: Self = Self(CUDA_ERROR_NOT_READY as u32);
    pub const OUT_OF_MEMORY: Self = Self(CUDA_ERROR_OUT_OF_MEMORY as u32);
    pub const INVALID_CONTEXT: Self = Self(CUDA_ERROR_INVALID_CONTEXT as u32);
    const NEEDS_NEWER_DRIVER: Self = Self(CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER as u32);

    pub fn check(self, call: &'static str) -> Result<()> {
        match self {
            Self::SUCCESS => Ok(()),
            _ => {
                Err(Error::Driver { call: call.trim_end_matches("_v2"), reason: self.to_string() })
            }
        }
    }

    fn help(self) -> Option<&'static str> {
        const HELP: [(CUresult, &str); 5] = [
            (
                CUDA_ERROR_STUB_LIBRARY,
                "this libcuda.so.1 is a CUDA toolkit's stub; take its folder out of LD_LIBRARY_PATH",
            ),
            (
                CUDA_ERROR_SYSTEM_DRIVER_MISMATCH,
                "the driver's library and kernel module differ; after an update, restart the machine",
            ),
            (
                CUDA_ERROR_JIT_COMPILER_NOT_FOUND,
                "install libnvidia-ptxjitcompiler, which is a part of the driver",
            ),
            (
                CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
                "update the driver, or build for an older `--arch`",
            ),
            (
                CUDA_ERROR_LAUNCH_TIMEOUT,
                "this GPU drives a display, whose watchdog stops long kernels; use another",
            ),
        ];
        HELP.into_iter().find_map(|(status, help)| (status as u32 == self.0).then_some(help))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        type Describe = unsafe extern "C" fn(Status, *mut *const c_char) -> Status;
        let mut text = ptr::null();
        // SAFETY: this is the function's signature, and `text` is null or a static C string after it.
        let text = unsafe {
            if let Some(describe) = find::<Describe>("cuGetErrorString") {
                describe(*self, &raw mut text);
            }
            (!text.is_null()).then(|| CStr::from_ptr(text))
        };
        match text {
            Some(text) => f.write_str(&text.to_string_lossy())?,
            None => write!(f, "error {}", self.0)?,
        }
        self.help().map_or(Ok(()), |help| write!(f, "\nhelp: {help}"))
    }
}

/// # Safety
///
/// `F` must be the type of a pointer to the function called `name`.
unsafe fn find<F: Copy>(name: &str) -> Option<F> {
    // SAFETY: the caller vouches for the type, and the library stays loaded.
    unsafe { DRIVER.as_ref().ok()?.get(name).ok().map(|function| *function) }
}

/// Defines functions that call the driver's of the same name, each under the contract in `cuda.h`.
macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {$(
        #[allow(non_snake_case, clippy::too_many_arguments)]
        pub unsafe fn $name($($parameter: $type),*) -> Status {
            const _: unsafe fn($($type),*) -> CUresult = sys::$name;
            static FUNCTION: LazyLock<Option<unsafe extern "C" fn($($type),*) -> Status>> =
                // SAFETY: the constant above checks the signature against cudarc's.
                LazyLock::new(|| unsafe { find(stringify!($name)) });
            // SAFETY: the caller keeps the function's contract.
            FUNCTION.map_or(Status::NEEDS_NEWER_DRIVER, |call| unsafe { call($($parameter),*) })
        }
    )*};
}

/// Releases a GPU's primary context. Before CUDA 11.0, the function had no `_v2`.
pub fn release_context(device: CUdevice) -> Status {
    type Release = unsafe extern "C" fn(CUdevice) -> Status;
    match status!(cuDevicePrimaryCtxRelease_v2(device)) {
        // SAFETY: both versions have this signature, and take no pointer.
        missing @ Status::NEEDS_NEWER_DRIVER => unsafe {
            find::<Release>("cuDevicePrimaryCtxRelease").map_or(missing, |release| release(device))
        },
        status => status,
    }
}

// By `cudaTypedefs.h`, the group for virtual memory is from CUDA 10.2, the release of a context
// from 11.0, and the rest from 7.0 or before.
functions! {
    cuInit(flags: u32);
    cuDriverGetVersion(version: *mut i32);
    cuDeviceGetCount(count: *mut i32);
    cuDeviceGet(device: *mut CUdevice, index: i32);
    cuDeviceGetName(name: *mut c_char, len: i32, device: CUdevice);
    cuDeviceGetAttribute(value: *mut i32, attribute: CUdevice_attribute, device: CUdevice);

    cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    cuDevicePrimaryCtxRelease_v2(device: CUdevice);
    cuCtxGetCurrent(context: *mut CUcontext);
    cuCtxSetCurrent(context: CUcontext);
    cuCtxSetLimit(limit: CUlimit, value: usize);
    cuCtxGetLimit(value: *mut usize, limit: CUlimit);

    cuLinkCreate_v2(
        count: u32, options: *mut CUjit_option, values: *mut *mut c_void, link: *mut CUlinkState
    );
    cuLinkAddData_v2(
        link: CUlinkState, kind: CUjitInputType, data: *mut c_void, size: usize,
        name: *const c_char, count: u32, options: *mut CUjit_option, values: *mut *mut c_void
    );
    cuLinkComplete(link: CUlinkState, cubin: *mut *mut c_void, size: *mut usize);
    cuLinkDestroy(link: CUlinkState);
    cuModuleLoadData(module: *mut CUmodule, image: *const c_void);
    cuModuleUnload(module: CUmodule);
    cuModuleGetFunction(kernel: *mut CUfunction, module: CUmodule, name: *const c_char);
    cuFuncGetAttribute(value: *mut i32, attribute: CUfunction_attribute, kernel: CUfunction);
    cuFuncSetAttribute(kernel: CUfunction, attribute: CUfunction_attribute, value: i32);
    cuModuleGetGlobal_v2(address: *mut u64, size: *mut usize, module: CUmodule, name: *const c_char);

    cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    cuMemAlloc_v2(address: *mut u64, size: usize);
    cuMemAllocManaged(address: *mut u64, size: usize, flags: u32);
    cuMemFree_v2(address: u64);
    cuMemHostAlloc(host: *mut *mut c_void, size: usize, flags: u32);
    cuMemHostGetDevicePointer_v2(address: *mut u64, host: *mut c_void, flags: u32);
    cuMemFreeHost(host: *mut c_void);
    cuMemcpyHtoDAsync_v2(to: u64, from: *const c_void, len: usize, stream: CUstream);
    cuMemcpyDtoHAsync_v2(to: *mut c_void, from: u64, len: usize, stream: CUstream);

    cuMemGetAllocationGranularity(
        granule: *mut usize, kind: *const CUmemAllocationProp,
        which: CUmemAllocationGranularity_flags
    );
    cuMemAddressReserve(address: *mut u64, size: usize, align: usize, hint: u64, flags: u64);
    cuMemAddressFree(address: u64, size: usize);
    cuMemCreate(memory: *mut u64, size: usize, kind: *const CUmemAllocationProp, flags: u64);
    cuMemRelease(memory: u64);
    cuMemMap(address: u64, size: usize, offset: usize, memory: u64, flags: u64);
    cuMemUnmap(address: u64, size: usize);
    cuMemSetAccess(address: u64, size: usize, access: *const CUmemAccessDesc, count: usize);

    cuArray3DCreate_v2(array: *mut CUarray, shape: *const CUDA_ARRAY3D_DESCRIPTOR);
    cuArrayDestroy(array: CUarray);
    cuMemcpy3DAsync_v2(copy: *const CUDA_MEMCPY3D, stream: CUstream);
    cuTexObjectCreate(
        object: *mut u64, resource: *const CUDA_RESOURCE_DESC, texture: *const CUDA_TEXTURE_DESC,
        view: *const CUDA_RESOURCE_VIEW_DESC
    );
    cuTexObjectDestroy(object: u64);
    cuSurfObjectCreate(object: *mut u64, resource: *const CUDA_RESOURCE_DESC);
    cuSurfObjectDestroy(object: u64);

    cuStreamCreate(stream: *mut CUstream, flags: u32);
    cuStreamDestroy_v2(stream: CUstream);
    cuStreamQuery(stream: CUstream);
    cuStreamSynchronize(stream: CUstream);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut i32, kernel: CUfunction, threads: i32, shared_bytes: usize
    );
    cuLaunchKernel(
        kernel: CUfunction, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared_bytes: u32,
        stream: CUstream, parameters: *mut *mut c_void, extra: *mut *mut c_void
    );
}
