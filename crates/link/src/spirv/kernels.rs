//! Gives the three kernels SPIR-V's calling convention, and all other functions theirs.
//!
//! A kernel's pointers must be global ones, where Rust's are generic, so each kernel is a new
//! function around crt1's. It also reports the status of a program that has ended by `exit` or a
//! panic.

use gpu_rt_abi::KERNELS;

use super::GLOBAL_SPACE;
use crate::{
    Result,
    llvm::{Builder, Linkage, Module, Type, Value, Visibility},
};

const SPIR_FUNC: u32 = 75;
const SPIR_KERNEL: u32 = 76;

pub fn run<'c>(module: &Module<'c>) -> Result<()> {
    for name in KERNELS {
        let body = module.hook(name)?;
        body.set_name(&format!("{name}_body"));
        let global =
            |of: Type<'c>| of.address_space().map_or(of, |_| module.context.pointer(GLOBAL_SPACE));
        let parameters: Vec<_> = body.contents().parameters().into_iter().map(global).collect();
        let kernel = module.add_function(name, module.context.void().returned_from(&parameters));
        let builder = Builder::define(kernel);
        let generic = |value: Value<'c>| match value.ty().address_space() {
            Some(_) => builder.cast_pointer(value, module.context.pointer(0)),
            None => value,
        };
        let arguments: Vec<_> = kernel.parameters().into_iter().map(generic).collect();
        builder.call(body, &arguments);
        match name {
            "_start" => {
                _ = builder.call(module.hook("__gpu_rt_spirv_after_start")?, &arguments[3..])
            }
            "_end" => _ = builder.call(module.hook("__gpu_rt_spirv_after_end")?, &[]),
            _ => {}
        }
        builder.ret(None);
    }
    crate::passes::symbols::hide_all_but(module, |_| false);
    for name in KERNELS {
        module
            .hook(name)?
            .set_linkage(Linkage::LLVMExternalLinkage, Visibility::LLVMProtectedVisibility);
    }
    Ok(())
}

/// Runs last, since other passes replace functions.
pub fn set_conventions(module: &Module<'_>) {
    for function in module.functions() {
        let name = function.name();
        // A consumer would take our `memset` or `sin`, with its other parameters, for its own.
        if function.is_local() && !name.starts_with("_R") {
            function.set_name(&format!("local_{name}"));
        }
        if !name.starts_with("llvm.") {
            function.set_convention(if KERNELS.contains(&&*name) {
                SPIR_KERNEL
            } else {
                SPIR_FUNC
            });
        }
    }
}
