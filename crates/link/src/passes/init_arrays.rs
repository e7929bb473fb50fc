//! Collects `.init_array` and `.fini_array` entries, and those that clang lists for them, into
//! tables that the runtime can walk.
//!
//! PTX has no such sections. Without this pass, a program links and starts, but its constructors
//! never run.

use super::{define_constant, symbols_in};
use crate::{
    Error, Result,
    llvm::{Builder, Linkage, Module, Value, Visibility},
};

/// Entries without a priority come after all that have one.
const NO_PRIORITY: u32 = 1 << 16;

pub fn run(module: &Module<'_>) -> Result<()> {
    for (array, list, table) in [
        (".init_array", "llvm.global_ctors", "__gpu_rt_init_array"),
        (".fini_array", "llvm.global_dtors", "__gpu_rt_fini_array"),
    ] {
        let mut entries = [take_entries(module, array)?, take_listed(module, list)].concat();
        // A stable sort: equal priorities keep their link order.
        entries.sort_by_key(|&(priority, _)| priority);
        let mut pointers: Vec<_> =
            entries.into_iter().map(|(_, function)| adapter(module, function)).collect();
        pointers.push(module.context.pointer(0).zero());
        // The runtime, which walks it, may be added later.
        define_constant(module, table, module.context.packed(&pointers), 8)
            .set_linkage(Linkage::LLVMExternalLinkage, Visibility::LLVMHiddenVisibility);
    }
    Ok(())
}

fn take_entries<'c>(module: &Module<'c>, array: &str) -> Result<Vec<(u32, Value<'c>)>> {
    let mut entries = Vec::new();
    for variable in module.variables() {
        let section = variable.section();
        let Some(suffix) = section.strip_prefix(array) else { continue };
        let bad = |reason| Error::ArrayEntry {
            name: variable.rust_name(),
            section: section.clone(),
            reason,
        };
        let priority = match suffix {
            "" => NO_PRIORITY,
            _ => suffix
                .strip_prefix('.')
                .and_then(|digits| digits.parse::<u16>().ok())
                .ok_or_else(|| bad("its priority is not a number from 0 to 65535"))?
                .into(),
        };
        let functions = variable.initializer().map(symbols_in).unwrap_or_default();
        if !functions.iter().all(|function| function.is_function()) {
            return Err(bad("it does not hold a function"));
        }
        entries.extend(functions.into_iter().map(|function| (priority, function)));
        variable.clear_section();
    }
    Ok(entries)
}

/// Each entry of such a list starts with a priority, which is the highest for none, and a function.
fn take_listed<'c>(module: &Module<'c>, list: &str) -> Vec<(u32, Value<'c>)> {
    let Some(list) = module.variable(list) else { return Vec::new() };
    let entry = |entry: Value<'c>| {
        let priority = entry.operand(0).as_integer().filter(|&number| number < u16::MAX.into());
        (priority.map_or(NO_PRIORITY, |number| number as u32), entry.operand(1))
    };
    let entries = list.initializer().into_iter().flat_map(Value::operands).map(entry).collect();
    list.delete();
    entries
}

/// A function that takes `argc, argv, envp`, and passes `entry` as many of them as it wants.
///
/// The device linker matches an indirect call to its targets by prototype, so all entries of a
/// table need the same one. The call in here is direct, and `signatures` fits it to `entry`.
fn adapter<'c>(module: &Module<'c>, entry: Value<'c>) -> Value<'c> {
    let context = module.context;
    let signature =
        context.void().returned_from(&[context.int(32), context.pointer(0), context.pointer(0)]);
    let adapter = module.add_function("start_up_entry", signature);
    let body = Builder::define(adapter);
    body.call_as(signature, entry, &adapter.parameters());
    body.ret(None);
    adapter
}
