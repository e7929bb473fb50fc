//! Sends each way of aborting through the runtime, which ends the program with 134.
//!
//! A `trap` instruction would look like a fault of the device, and takes the driver a third of a
//! second. And without `std`, a failed allocation would panic, where with `std` it aborts.

use crate::{
    Result,
    llvm::{Builder, Module},
};

pub fn on_trap(module: &Module<'_>) -> Result<()> {
    for call in module.calls_of("llvm.trap") {
        Builder::before(call).call(module.hook("__gpu_rt_abort")?, &[]);
        call.erase();
    }
    Ok(())
}

pub fn on_alloc_error(module: &Module<'_>) -> Result<()> {
    for function in module.definitions() {
        if function.name().ends_with("__rdl_alloc_error_handler") {
            function.replace_uses_with(module.hook("__gpu_rt_alloc_error")?);
        }
    }
    Ok(())
}
