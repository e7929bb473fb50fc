//! Gives a program the runtime's `memmove` and its kin, and has the whole device do long ones.
//!
//! Left to the back ends, a copy of an unknown length is a loop at each call: of single bytes on
//! NVIDIA. Those of `compiler_builtins` have one word in flight. And even the best loop on one lane is
//! thousands of times slower than the device.

use std::collections::HashSet;

use gpu_rt_abi::bulk::{KERNEL, LEAST_MOVE};

use super::{BUILTIN, block_memory, call_graph, regions, symbols::THREAD_HOOKS};
use crate::{
    Arch, Result,
    llvm::{Module, Value},
};

/// The functions for one lane: crt1's name, C's, and that of another which it serves as.
const FOR_LANES: [(&str, &str, Option<&str>); 4] = [
    ("__gpu_rt_memmove", "memmove", Some("memcpy")),
    ("__gpu_rt_memset", "memset", None),
    ("__gpu_rt_memcmp", "memcmp", Some("bcmp")),
    ("__gpu_rt_strlen", "strlen", None),
];

/// Those that may ask the host, each with the one that it takes the place of.
const IN_BULK: [(&str, &str); 2] =
    [("__gpu_rt_bulk_memmove", "memmove"), ("__gpu_rt_bulk_memset", "memset")];

/// Whether this is a function that must outlast the optimizer for this pass.
pub fn is_hook(name: &str) -> bool {
    FOR_LANES.iter().any(|&(own, ..)| own == name) || IN_BULK.iter().any(|&(own, _)| own == name)
}

/// Before optimizing, and once the regions have their kernels.
pub fn prepare(module: &Module<'_>, arch: Arch) -> Result<()> {
    module.hook("__gpu_rt_bulk_share")?.always_inline();
    let kernel = regions::kernel_of(module, module.hook("__gpu_rt_bulk_body")?, arch)?;
    kernel.set_name(KERNEL);
    kernel.export();
    // A short move then takes one call, and code for it is in two places at most.
    for (name, for_lane) in IN_BULK {
        let wrapper = module.hook(name)?;
        let calls = module.calls_of(&format!("__gpu_rt_{for_lane}")).into_iter();
        let inlines = |call: &Value<'_>| for_lane == "memmove" && call.function() == wrapper;
        calls.for_each(|call| {
            call.add_flag(if inlines(&call) { "alwaysinline" } else { "noinline" })
        });
    }

    // `vec![x; n]` and `fill` ask this, and then make their items by copies that double.
    let questions = module.calls_of("__gpu_rt_link_copies_in_bulk");
    let kernels = module.definitions().into_iter().filter(|&each| regions::is_region(each));
    let kernels: Vec<_> = kernels.collect();
    let in_regions = match questions.is_empty() || kernels.is_empty() {
        true => HashSet::new(),
        false => call_graph::callees(&call_graph::build(module), kernels),
    };
    for call in questions {
        call.replace_with(call.ty().constant((!in_regions.contains(&call.function())).into()));
    }
    Ok(())
}

/// Gives the functions for one lane the names that a program calls. If it defines one itself, only its
/// calls by that name go there.
pub fn provide(module: &Module<'_>) {
    for (own, name, other) in FOR_LANES {
        let Some(function) = module.function(own) else { continue };
        function.set_attribute(BUILTIN, "");
        other.inspect(|other| replace(module, other, function));
        replace(module, name, function);
        module.function(name).inspect(|programs| programs.set_name(&format!("{name}.own")));
        function.set_name(name);
    }
}

pub fn is_provided(module: &Module<'_>) -> bool {
    module.function(KERNEL).is_some()
}

fn replace<'c>(module: &Module<'c>, name: &str, function: Value<'c>) {
    if let Some(declaration) = module.function(name).filter(|found| found.is_declaration()) {
        declaration.replace_uses_with(function);
        declaration.delete();
    }
}

/// Once all other passes have added their calls: redirects the moves and fills that may be long, where
/// their thread can wait for the host. Drops the kernel if there are none.
pub fn offload<'c>(module: &Module<'c>, region_kernels: &[Value<'c>]) -> Result<()> {
    let graph = call_graph::build(module);
    let with_context = call_graph::callers_of(&graph, module.function(block_memory::FOR_CONTEXTS));
    let lean = region_kernels.iter().copied().filter(|kernel| !with_context.contains(kernel));
    let mut on_lanes = call_graph::callees(&graph, lean);
    on_lanes.extend(region_kernels);
    // The way to the host must not lead back here. That of a panic may, and it reaches everything.
    let runtime = THREAD_HOOKS.into_iter().chain(IN_BULK.map(|(name, _)| name));
    on_lanes.extend(call_graph::callees(
        &call_graph::build_with(module, |_, callee| !callee.has_flag("noreturn")),
        runtime.filter_map(|name| module.function(name)),
    ));

    let mut is_needed = false;
    for (name, for_lane) in IN_BULK {
        let in_bulk = module.hook(name)?;
        for call in module.calls_of(for_lane) {
            let caller = call.function();
            if call.call_type() == in_bulk.contents()
                && call.operand(2).as_integer().is_none_or(|len| len >= LEAST_MOVE)
                && !on_lanes.contains(&caller)
                && !caller.has_attribute(BUILTIN)
            {
                call.set_callee(in_bulk);
                is_needed = true;
            }
        }
    }
    if !is_needed {
        module.hook(KERNEL)?.delete();
    }
    Ok(())
}
