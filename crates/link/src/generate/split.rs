//! Splits a module into one of all data, and many of code.

use std::collections::HashSet;

use gpu_rt_parts::cut;

use crate::{
    Arch, Result,
    llvm::{Linkage, Module, Value, Visibility},
    passes::{block_memory::SHARED_SPACE, shared::functions_using},
};

/// About how many instructions a part has. With debug information, each part costs more to copy.
const PART_SIZE: usize = 5_000;
const DEBUG_PART_SIZE: usize = 20_000;

/// The bitcode of the parts, that of the data first. None has a symbol that it does not use, so a
/// part is the same as long as its own functions are.
pub fn run(module: Module<'_>, arch: Arch) -> Result<Vec<Vec<u8>>> {
    // NVIDIA's back end declares these within their functions.
    let is_private = |symbol: Value<'_>| {
        arch != Arch::Cpu
            && symbol.ty().address_space() == Some(SHARED_SPACE)
            && functions_using(symbol).into_iter().collect::<HashSet<_>>().len() == 1
    };
    for symbol in module.symbols() {
        if symbol.is_local() && !is_private(symbol) {
            symbol.set_linkage(Linkage::LLVMExternalLinkage, Visibility::LLVMHiddenVisibility);
        }
    }
    let size = if module.has_debug_info() { DEBUG_PART_SIZE } else { PART_SIZE };
    // In the order of linking, each crate's functions are together, and most edits are to one crate.
    let measure = |function: Value<'_>| (function.name(), function.instructions().len());
    let functions: Vec<_> = module.definitions().into_iter().map(measure).collect();
    sort_declarations(&module);

    let take_out = |run: &[(String, usize)]| -> Vec<_> {
        run.iter()
            .flat_map(|(name, _)| module.function(name))
            .map(|f| module.take_body(f))
            .collect()
    };
    let bodies = take_out(&functions);
    let mut parts = vec![trimmed_copy(&module)?];
    drop(bodies);
    module
        .variables()
        .into_iter()
        .filter(|each| !each.is_local())
        .for_each(Value::clear_initializer);
    // Most data is named only by other data, and would be copied with each part.
    module.remove_dead_symbols()?;

    let runs = cut(&functions, size, |(name, size)| (name, *size));
    let mut bodies: Vec<_> = runs.iter().map(|run| take_out(run)).collect();
    for (run, own) in runs.into_iter().zip(&mut bodies) {
        own.clear();
        parts.push(trimmed_copy(&module)?);
        *own = take_out(run);
    }
    Ok(parts)
}

/// Intrinsics stand in the order of their first uses, which any edit may change.
fn sort_declarations(module: &Module<'_>) {
    let mut declarations = module.functions();
    declarations.retain(|function| function.is_declaration());
    declarations.sort_by_cached_key(|function| function.name());
    for old in declarations {
        module.add_function("", old.contents()).take_over(old);
        old.delete();
    }
}

fn trimmed_copy(module: &Module<'_>) -> Result<Vec<u8>> {
    let part = module.copy();
    part.remove_dead_symbols()?;
    if part.has_debug_info() {
        let declarations = part.symbols().into_iter().filter(|symbol| symbol.is_declaration());
        declarations.for_each(Value::clear_metadata);
        part.optimize_for_any_target("strip-dead-debug-info")?;
    }
    Ok(part.to_bitcode())
}
