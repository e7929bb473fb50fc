//! Works out afresh which registers the hardware must fill for each AMD kernel and function.
//!
//! The optimizer notes what a function does not use, such as its thread's number or the dispatch
//! packet. Later passes add uses of both, which would silently read whatever is in a register.

use crate::{
    Result,
    llvm::{Machine, Module},
};

/// What LLVM passes down from a kernel to the functions that it alone calls.
const BOUNDS: [&str; 3] =
    ["amdgpu-flat-work-group-size", "amdgpu-waves-per-eu", "amdgpu-max-num-workgroups"];

pub fn run(module: &Module<'_>, machine: &Machine) -> Result<()> {
    for function in module.definitions() {
        for key in function.attribute_keys() {
            if key.starts_with("amdgpu-") && !BOUNDS.contains(&key.as_str()) {
                function.remove_attribute(&key);
            }
        }
    }
    machine.optimize(module, "amdgpu-attributor")?;
    // The back end parks a register's every lane in an accumulator register, though the lanes that
    // are not active may have a value there. Without accumulators, it has twice as many others.
    for function in module.definitions() {
        function.set_attribute("amdgpu-agpr-alloc", "0");
    }
    for function in module.definitions().into_iter().filter(|function| function.is_local()) {
        // A call through a pointer is charged the registers of the image's hungriest function. With
        // the bounds of `_end`, one could take so many that a large block would not launch.
        BOUNDS.into_iter().for_each(|key| function.remove_attribute(key));
        // Functions find shared memory by their kernel's number. The back end adds that use later,
        // and overlooks those that are two calls behind a pointer.
        function.remove_attribute("amdgpu-no-lds-kernel-id");
    }
    Ok(())
}
