//! Commits a module to one architecture.
//!
//! rustc compiles for the oldest GPU of a family, so that one build serves all of them and the CPU
//! device. Each function names that GPU, and would keep its instruction set and warp size.

use crate::{
    Arch, Error, Result,
    llvm::{Machine, Module},
};

/// About what LLVM has for a CPU.
const INLINE_THRESHOLD: &str = "250";

pub fn run(module: &Module<'_>, arch: Arch, machine: &Machine) -> Result<()> {
    let triple = module.triple();
    if triple != arch.triple() && !module.definitions().is_empty() {
        return Err(Error::WrongFamily { triple, arch: arch.to_string() });
    }
    // A debugger works on the CPU device. For a GPU, DWARF only slows the driver's compiler.
    if arch != Arch::Cpu {
        module.strip_debug_info();
    }
    machine.adopt(module);
    // rustc takes the program for an executable, but an image is loaded as a shared object.
    module.clear_flag("PIE Level");
    for function in module.functions() {
        if function.name().starts_with("llvm.") {
            continue;
        }
        function.remove_attribute("target-cpu");
        function.remove_attribute("target-features");
        // No device has a C library, so the optimizer must not invent calls into one.
        function.set_attribute("no-builtins", "");
        // For a GPU, LLVM inlines eleven times as much as for a CPU. That multiplies the size of
        // an image, and the time that the driver takes to compile it.
        function.set_attribute("function-inline-threshold", INLINE_THRESHOLD);
        // Copying a call into two branches would split a barrier behind it, and hang a GPU. LLVM
        // takes this off again wherever it finds no barrier.
        function.add_flag("convergent");
    }
    Ok(())
}
