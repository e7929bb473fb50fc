//! Inlines a region's closures into its kernel, and all that they call which needs no runtime.
//!
//! Elsewhere the link step inlines no more than for a CPU. But a call costs a GPU more, and only
//! within the kernel itself can a panic be deferred or a load be proved global.

use std::collections::HashSet;

use super::defer::is_deferrable;
use crate::{
    Result,
    llvm::{Machine, Module, Value},
    passes::{
        block_memory,
        call_graph::{self, Node},
    },
};

/// The instructions at which a kernel takes in no more.
const BUDGET: usize = 30_000;

pub fn run<'c>(module: &Module<'c>, kernels: &[Value<'c>], machine: &Machine) -> Result<()> {
    if kernels.is_empty() {
        return Ok(());
    }
    let panics: HashSet<_> =
        module.definitions().into_iter().filter(|&each| is_deferrable(each)).collect();
    // A panic must stay one call, to be taken out as one.
    panics
        .iter()
        .filter(|panic| !panic.has_flag("alwaysinline"))
        .for_each(|panic| panic.add_flag("noinline"));
    let wanted = worth_inlining(module, &panics);

    let mut growing = kernels.to_vec();
    while !growing.is_empty() {
        growing.retain(|kernel| {
            let instructions = kernel.instructions();
            let (mut size, mut any) = (instructions.len(), false);
            for call in instructions {
                let Some(callee) = call.callee().filter(|callee| wanted.contains(&callee.name()))
                else {
                    continue;
                };
                let grown = size + callee.instructions().len();
                // A call that has the flag already is one that LLVM has refused.
                if grown <= BUDGET && !call.has_flag("alwaysinline") {
                    call.add_flag("alwaysinline");
                    (size, any) = (grown, true);
                }
            }
            any
        });
        machine.optimize(module, "always-inline")?;
    }
    Ok(())
}

/// By name, since inlining deletes functions.
fn worth_inlining<'c>(module: &Module<'c>, panics: &HashSet<Value<'c>>) -> HashSet<String> {
    let mut graph = call_graph::build_with(module, |_, callee| !panics.contains(&callee));
    let is_runtime = |node: &Node<'c>| {
        node.function().map(Value::name).is_none_or(|name| {
            name == block_memory::FOR_CONTEXTS || name.starts_with("llvm.threadlocal.address")
        })
    };
    let need_runtime = call_graph::callers(&graph, graph.nodes().filter(is_runtime).collect());
    call_graph::drop_indirect_calls(&mut graph);
    let recursive = call_graph::recursive(&graph);

    let is_wanted = |function: &Value<'c>| {
        !["noinline", "cold"].into_iter().any(|flag| function.has_flag(flag))
            && !recursive.contains(function)
            // Later passes know the primitives by their names.
            && !function.name().starts_with("__gpu_rt_")
            && (!need_runtime.contains(function) || function.has_flag("alwaysinline") || function.rust_name().contains("{closure"))
    };
    module.definitions().into_iter().filter(is_wanted).map(Value::name).collect()
}
