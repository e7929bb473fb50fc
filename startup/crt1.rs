//! The three kernels that the loader launches, in order.
//!
//! - `_begin`, one thread: stores the environment and runs constructors.
//! - `_start`, every thread: calls `main` and merges its status into the program's.
//! - `_end`, one thread: runs exit handlers and destructors.
//!
//! Each launch finishes before the next begins, so no grid-wide barrier is needed. The link step
//! adds what Rust cannot spell: protected visibility and single-thread launch bounds.
//!
//! A program that spawns threads has a fourth kernel, which runs beside these.

#![no_std]
#![allow(internal_features)]
#![cfg_attr(target_env = "spirv", allow(unused_features))]
#![feature(core_intrinsics, link_llvm_intrinsics)]
#![feature(funnel_shifts, optimize_attribute, portable_simd)]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx))]
#![cfg_attr(target_arch = "amdgpu", feature(abi_gpu_kernel, gpu_intrinsics, stdarch_amdgpu))]

use core::{
    intrinsics::{AtomicOrdering, atomic_fence},
    sync::atomic::{AtomicI32, Ordering},
};

#[cfg_attr(target_env = "spirv", path = "arch/spirv.rs")]
#[cfg_attr(target_arch = "nvptx64", path = "arch/nvptx.rs")]
#[cfg_attr(all(target_arch = "amdgpu", not(target_env = "spirv")), path = "arch/amdgpu.rs")]
mod arch;
#[cfg(not(target_env = "spirv"))]
mod memory;

/// A null-terminated array of C strings.
type Strings = *const *const u8;

unsafe extern "C" {
    fn main(argc: i32, argv: Strings, envp: Strings) -> i32;
    fn __gpu_rt_init(argc: i32, argv: Strings, envp: Strings);
    safe fn __gpu_rt_has_exited() -> bool;
    safe fn __gpu_rt_exit(code: i32) -> !;
    safe fn __gpu_rt_work() -> !;
}

/// The link step narrows the scope of every other fence, and finds this one by its function.
#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_system_fence() {
    // SAFETY: a fence has no precondition, and this ordering is valid for one.
    unsafe { atomic_fence::<{ AtomicOrdering::AcqRel }>() }
}

macro_rules! kernels {
    ($convention:literal) => {
        #[unsafe(no_mangle)]
        unsafe extern $convention fn _begin(argc: i32, argv: Strings, envp: Strings) {
            // SAFETY: the loader launches this once, on one thread, with arrays that outlive the run.
            unsafe { __gpu_rt_init(argc, argv, envp) }
        }

        #[unsafe(no_mangle)]
        unsafe extern $convention fn _start(argc: i32, argv: Strings, envp: Strings, ret: *mut i32) {
            if __gpu_rt_has_exited() {
                return;
            }
            // SAFETY: `main` has C's signature, and the arrays are those that `_begin` got.
            let code = unsafe { main(argc, argv, envp) };
            // ORing in a zero changes nothing, and would queue the whole grid on one word.
            if code != 0 {
                // SAFETY: the loader passes an aligned `i32` in device memory and leaves it alone
                // until this kernel has finished. Threads access it only atomically.
                unsafe { AtomicI32::from_ptr(ret) }.fetch_or(code, Ordering::Relaxed);
            }
        }

        #[unsafe(no_mangle)]
        extern $convention fn _end(retval: i32) {
            __gpu_rt_exit(retval)
        }

        /// Not part of the contract: the link step keeps it only if the program spawns threads.
        /// The set-up that the link step inserts takes the parameter.
        #[unsafe(no_mangle)]
        extern $convention fn __gpu_rt_workers(_first_slot: u32) {
            __gpu_rt_work()
        }
    };
}

#[cfg(target_arch = "nvptx64")]
kernels!("ptx-kernel");
#[cfg(target_arch = "amdgpu")]
kernels!("gpu-kernel");
