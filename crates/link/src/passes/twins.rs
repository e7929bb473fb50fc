//! Merges functions that have the same code, as instances of one generic function often do.
//!
//! rustc's own merging makes aliases, which PTX does not have. Without any, an image is about a
//! tenth larger.

use crate::{
    Result,
    llvm::{Machine, Module},
};

/// LLVM merges only functions whose attributes are the same.
const KIND: &str = "gpu-rt-kind";

pub fn run(module: &Module<'_>, machine: &Machine) -> Result<()> {
    // It would have one kernel call another, and take a pointer and an integer for the same.
    for function in module.definitions() {
        let kind =
            if function.is_local() { function.contents().to_string() } else { function.name() };
        function.set_attribute(KIND, &kind);
    }
    machine.optimize(module, "mergefunc")?;
    module.definitions().into_iter().for_each(|function| function.remove_attribute(KIND));
    Ok(())
}
