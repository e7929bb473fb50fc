//! Keeps the global allocator out of line in an ordinary program.
//!
//! Such a program allocates and frees in thousands of places, and each would get a copy of the
//! heap's choice of a size class.

use gpu_rt_abi::PLAIN_MAIN;

use crate::llvm::Module;

const ENTRIES: [&str; 4] =
    ["__rust_alloc", "__rust_alloc_zeroed", "__rust_realloc", "__rust_dealloc"];

pub fn run(module: &Module<'_>) {
    if module.variable(PLAIN_MAIN).is_none() {
        return;
    }
    for function in module.definitions() {
        let name = function.name();
        if ENTRIES.iter().any(|entry| name.ends_with(entry)) && !function.has_flag("alwaysinline") {
            function.add_flag("noinline");
        }
    }
}
