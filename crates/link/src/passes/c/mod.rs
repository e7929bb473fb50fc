//! Brings what clang has made of C and C++ into the forms that the other passes know from Rust.
//!
//! `gpu-rt cc` has clang run none of LLVM's passes, so these see the code as it was generated.

mod by_value;
mod local_statics;
mod math;
pub mod names;
mod private_parameters;
mod unsupported;

use crate::{
    Result,
    llvm::{Module, Value},
};

const MARK: &str = "gpu-rt-c";

/// Whether clang has made `module` or a part of it, by its entry in `llvm.ident`.
pub fn is_from_clang(module: &Module<'_>) -> bool {
    module.list_producers().iter().any(|producer| producer.contains("clang version"))
}

pub fn is_c(function: Value<'_>) -> bool {
    function.has_attribute(MARK)
}

/// For AMD, `gpu-rt cc` has clang compile for Mach-O, to get round a fault that it has with ELF.
/// That shows in the triple, and in a mark on each name that an `asm` label gives.
pub fn undo_format(module: &Module<'_>) {
    let Some(triple) = module.triple().strip_suffix("-macho").map(str::to_owned) else { return };
    module.set_triple(&triple);
    for symbol in module.symbols() {
        symbol.name().strip_prefix('\u{1}').inspect(|name| symbol.set_name(name));
    }
}

/// Runs on each of clang's modules before it is linked, since it adds calls into the C library.
pub fn prepare(module: &Module<'_>) -> Result<()> {
    module.definitions().into_iter().for_each(|function| function.set_attribute(MARK, ""));
    unsupported::refuse_variables(module)?;
    math::run(module);
    local_statics::run(module)
}

/// Runs on the whole program, once it has only the code that it can reach.
pub fn finish(module: &Module<'_>) -> Result<()> {
    let functions = || module.definitions().into_iter().filter(|function| is_c(*function));
    functions().try_for_each(unsupported::refuse)?;
    by_value::refuse_lone_pointers(module)?;
    functions().for_each(|function| private_parameters::widen_variadic_arguments(module, function));
    // Left to the back end, this would put locals on the hardware stack unseen. And for the CPU
    // device, the host's `va_list` would not be the one that clang has compiled for.
    module.expand_variadics()?;
    by_value::refuse_indirect(module)?;
    functions().for_each(|function| by_value::run(module, function));
    let is_amd = module.triple().starts_with("amdgcn");
    let affected = if is_amd { functions().collect() } else { module.definitions() };
    private_parameters::run(module, affected)
}
