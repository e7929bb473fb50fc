//! Hides all but the image's interface, so that LLVM can drop and inline the rest.
//!
//! Without this pass, an image holds all of `core`, and the driver compiles it on each load.

use gpu_rt_abi::{
    HANDOVER, KERNELS, MARKERS, STACK_NEEDS, TLS_LAYOUT, WORKERS, bulk,
    cpu::{PROCESSOR, STATIC_SHARED},
    region::TABLE,
};

use super::{block_memory, exports::is_exported, memory, regions};
use crate::{
    Arch,
    llvm::{Linkage, Module, Visibility},
};

/// The runtime's functions that passes call after optimizing, and that are then inlined.
pub const THREAD_HOOKS: [&str; 13] = [
    "__gpu_rt_worker_enter",
    "__gpu_rt_thread_enter",
    "__gpu_rt_thread_leave",
    "__gpu_rt_tls_base",
    "__gpu_rt_check_call_stack",
    "__gpu_rt_stack_top",
    "__gpu_rt_push_frame",
    "__gpu_rt_pop_frame",
    "__gpu_rt_defer_begin",
    "__gpu_rt_defer_end",
    "__gpu_rt_dynamic_extent",
    "__gpu_rt_set_dynamic_extent",
    block_memory::CPU_HOOK,
];

/// The same for the CPU device's instrumentation.
pub const CPU_HOOKS: [&str; 4] =
    ["__gpu_rt_cpu_enter", "__gpu_rt_cpu_leave", "__gpu_rt_cpu_spend", "__gpu_rt_cpu_check"];

/// What the host's code generator may call on its own.
pub const HOST_LIBCALLS: [&str; 7] = [
    "memcpy",
    "memmove",
    "memset",
    "__extendhfsf2",
    "__extendhfdf2",
    "__truncsfhf2",
    "__truncdfhf2",
];

fn is_interface(name: &str, arch: Arch) -> bool {
    KERNELS.contains(&name)
        || MARKERS.contains(&name)
        || [HANDOVER, STACK_NEEDS, TLS_LAYOUT, WORKERS, bulk::KERNEL, TABLE, STATIC_SHARED]
            .contains(&name)
        || (arch == Arch::Cpu && name == PROCESSOR)
}

pub fn hide_all_but(module: &Module<'_>, keep: impl Fn(&str) -> bool) {
    for symbol in module.symbols() {
        let name = symbol.name();
        let is_kept =
            name.starts_with("llvm.") || is_exported(symbol) || regions::is_kernel(symbol);
        if !symbol.is_declaration() && !is_kept && !keep(&name) {
            symbol.make_local();
        }
    }
}

/// Keeps what some architecture may need.
pub fn keep_roots(module: &Module<'_>) {
    // `#[used]` keeps a static for a linker script or a debugger to find, and there are none.
    for list in ["llvm.used", "llvm.compiler.used"] {
        module.variable(list).inspect(|list| list.delete());
    }
    hide_all_but(module, |name| {
        // A runtime that comes later needs the allocator and the panic handler.
        let is_lang_item = rustc_demangle::demangle(name).to_string().starts_with("__rustc[");
        name.starts_with("__gpu_rt_") || KERNELS.contains(&name) || name == "main" || is_lang_item
    });
}

/// Keeps the interface, and what later passes call.
pub fn keep_hooks(module: &Module<'_>, arch: Arch) {
    hide_all_but(module, |name| {
        is_interface(name, arch)
            || THREAD_HOOKS.contains(&name)
            || memory::is_hook(name)
            || ["__gpu_rt_abort", "__gpu_rt_last_frame", regions::FINISH_THREAD].contains(&name)
            || (arch == Arch::Cpu && CPU_HOOKS.contains(&name))
    });
}

/// Keeps the interface alone, but for what the CPU device needs later still.
pub fn inline_hooks(module: &Module<'_>, arch: Arch) {
    let needed_later = |name: &str| {
        arch == Arch::Cpu && (CPU_HOOKS.contains(&name) || HOST_LIBCALLS.contains(&name))
    };
    hide_all_but(module, |name| is_interface(name, arch) || needed_later(name));
    THREAD_HOOKS
        .into_iter()
        .filter_map(|name| module.function(name))
        .for_each(|hook| hook.always_inline());
    for symbol in module.symbols() {
        if is_interface(&symbol.name(), arch) {
            symbol.export();
        } else if needed_later(&symbol.name()) {
            symbol.set_linkage(Linkage::LLVMExternalLinkage, Visibility::LLVMHiddenVisibility);
        }
    }
}
