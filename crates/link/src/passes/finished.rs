//! Keeps the optimizer away from the functions that rustc has finished with.
//!
//! Optimizing a whole program again takes seconds after every edit, and most large functions gain
//! nothing by it. Those stay as they would be in a CPU's build. What is optimized again is all that
//! many threads run, the runtime, small functions, and each loop that calls a small one.

use std::collections::HashSet;

use gpu_rt_abi::PLAIN_MAIN;
use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};

use super::{
    c::is_c,
    call_graph::{self, Node},
    regions::is_region,
};
use crate::{
    Result,
    llvm::{Block, Machine, Module, Opcode, Value},
};

/// An attribute of the finished functions.
const FINISHED: &str = "gpu-rt-finished";

/// One of those that the source does not forbid to inline.
const INLINABLE: &str = "gpu-rt-inlinable";

/// LLVM inlines hardly any function of more instructions than this.
const SMALL: usize = 60;

/// With no more instructions than this, a function is shorter than a call of it.
const TINY: usize = 8;

/// Runs first, while the calls of the runtime are still to be seen.
pub fn find(module: &Module<'_>) {
    // Every thread of a grid runs a freestanding program.
    if module.variable(PLAIN_MAIN).is_none() {
        return;
    }
    let runtime =
        module.functions().into_iter().filter(|each| each.name().starts_with("__gpu_rt_"));
    let near_runtime: HashSet<_> = runtime.flat_map(Value::calls).map(Value::function).collect();
    let functions = module.definitions();
    let is_small =
        |each: &Value<'_>| is_worth_inlining(*each) && each.instructions().len() <= SMALL;
    let small: HashSet<_> = functions.iter().copied().filter(is_small).collect();

    // Inlining a function that goes on to call a large one would save little of what both cost.
    let graph = call_graph::build_with(module, |_, callee| is_worth_inlining(callee));
    let is_large = |node: &Node<'_>| {
        node.function()
            .is_none_or(|each| !small.contains(&each) && !each.name().starts_with("llvm."))
    };
    let costly = call_graph::callers(&graph, graph.nodes().filter(is_large).collect());
    let is_cheap = |callee: Value<'_>| {
        small.contains(&callee) && !costly.contains(&callee) && !is_empty(callee)
    };

    let may_gain = |&function: &Value<'_>| {
        near_runtime.contains(&function)
            || function.name().contains("gpu_rt")
            || function.has_flag("alwaysinline")
            || is_c(function)
            || (small.contains(&function)
                && callees(function.blocks()).any(|callee| small.contains(&callee)))
            || (callees(function.blocks()).any(is_cheap)
                && callees(blocks_in_loops(function)).any(is_cheap))
    };
    let mut graph = call_graph::build_with(module, |_, callee| small.contains(&callee));
    call_graph::drop_indirect_calls(&mut graph);
    let unfinished = call_graph::callees(&graph, functions.iter().copied().filter(may_gain));
    for function in functions.iter().filter(|function| !unfinished.contains(function)) {
        function.set_attribute(FINISHED, "");
    }
}

fn is_empty(function: Value<'_>) -> bool {
    function.start().is(Opcode::LLVMRet)
}

fn callees<'c>(blocks: Vec<Block<'c>>) -> impl Iterator<Item = Value<'c>> {
    blocks.into_iter().flat_map(Block::instructions).filter_map(Value::callee)
}

fn is_worth_inlining(function: Value<'_>) -> bool {
    !["noinline", "cold", "noreturn"].into_iter().any(|flag| function.has_flag(flag))
}

fn blocks_in_loops(function: Value<'_>) -> Vec<Block<'_>> {
    let mut flow = DiGraphMap::<_, ()>::new();
    for block in function.blocks() {
        block.successors().into_iter().for_each(|next| _ = flow.add_edge(block, next, ()));
    }
    let is_loop = |group: &Vec<_>| group.len() > 1 || flow.contains_edge(group[0], group[0]);
    kosaraju_scc(&flow).into_iter().filter(is_loop).flatten().collect()
}

/// Runs `pipeline` on all other functions.
pub fn optimize_rest(module: &Module<'_>, machine: &Machine, pipeline: &str) -> Result<()> {
    let finished = || module.definitions().into_iter().filter(|each| each.has_attribute(FINISHED));
    let kernels: Vec<_> =
        module.definitions().into_iter().filter(|&each| is_region(each)).collect();
    if !kernels.is_empty() {
        let mut graph = call_graph::build_with(module, |_, callee| !callee.has_flag("noreturn"));
        call_graph::drop_indirect_calls(&mut graph);
        for function in call_graph::callees(&graph, kernels) {
            function.remove_attribute(FINISHED);
        }
    }
    for function in finished() {
        if !function.has_flag("noinline") {
            function.set_attribute(INLINABLE, "");
        }
        ["noinline", "optnone"].into_iter().for_each(|flag| function.add_flag(flag));
    }

    machine.optimize(module, pipeline)?;

    for function in finished() {
        function.remove_flag("optnone");
        if function.has_attribute(INLINABLE) {
            function.remove_flag("noinline");
        }
    }
    let is_tiny = |each: &Value<'_>| is_worth_inlining(*each) && each.instructions().len() <= TINY;
    for call in module.definitions().into_iter().filter(is_tiny).flat_map(Value::calls) {
        if call.function().has_attribute(FINISHED) && !call.has_flag("noinline") {
            call.add_flag("alwaysinline");
        }
    }
    machine.optimize(module, "always-inline")
}
