//! Puts the runtime of `src/spirv` in the place of the one that needs a host.

use gpu_rt_abi::{HANDOVER, KERNELS};

use crate::{
    Error, Result,
    llvm::{Builder, Linkage, Module, Visibility},
    passes::{exports::is_exported, symbols::hide_all_but},
};

const PREFIX: &str = "__gpu_rt_spirv_";

/// What later passes call.
const HOOKS: [&str; 4] = [
    "__gpu_rt_abort",
    "__gpu_rt_spirv_too_deep",
    "__gpu_rt_spirv_after_start",
    "__gpu_rt_spirv_after_end",
];

pub fn adapt(module: &Module<'_>) -> Result<()> {
    if let Some(export) = module.symbols().into_iter().find(|&symbol| is_exported(symbol)) {
        return Err(Error::NotInSpirv {
            function: export.rust_name(),
            what: "exports to the host",
        });
    }
    let mut replacements = module.definitions();
    replacements.retain(|function| function.name().starts_with(PREFIX));
    for function in replacements {
        let name = function.name().replacen(PREFIX, "__gpu_rt_", 1);
        if let Some(usual) = module.function(&name) {
            usual.replace_uses_with(function);
            usual.delete();
            function.set_name(&name);
        }
    }
    for call in module.calls_of("__gpu_rt_link_freeze") {
        call.replace_with(Builder::before(call).freeze(call.operand(0)));
    }
    hide_all_but(module, |name| {
        KERNELS.contains(&name) || HOOKS.contains(&name) || name == HANDOVER
    });
    for entry in
        module.definitions().into_iter().filter(|each| super::panics::is_entry(&each.name()))
    {
        entry.set_linkage(Linkage::LLVMExternalLinkage, Visibility::LLVMHiddenVisibility);
    }
    module.remove_dead_symbols()
}
