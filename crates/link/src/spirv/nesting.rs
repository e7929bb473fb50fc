//! Unrolls the cycles that calls through pointers close.
//!
//! By their types alone, nearly every program could call itself that way, as in `core::fmt`, and
//! OpenCL refuses one that might. So each level of nesting gets its own copy of the cycle's
//! functions. Recursion that a program spells out stays as it is.

use std::collections::HashMap;

use petgraph::algo::kosaraju_scc;

use crate::{
    Result,
    llvm::{Builder, Module, Value},
    passes::call_graph::{self, Node},
};

/// How many of a cycle's calls through pointers can be under way at once. Each one more doubles the
/// time that PoCL takes to walk the program.
const DEPTH: usize = 4;

pub fn run<'c>(module: &Module<'c>, dispatchers: &[Value<'c>]) -> Result<()> {
    let too_deep = module.hook("__gpu_rt_spirv_too_deep")?;
    // `core` closes one more: its panic for a bad slice of a string slices the string.
    let is_panic = |function: &Value<'c>| {
        function.has_flag("noreturn") && function.rust_name().starts_with("core::")
    };
    let nests = |function| dispatchers.contains(&function) || is_panic(&function);
    for group in kosaraju_scc(&call_graph::build(module)) {
        let cycle: Vec<_> = group.into_iter().filter_map(Node::function).collect();
        if cycle.len() == 1 || !cycle.iter().any(|&function| nests(function)) {
            continue;
        }
        // Each level has its version of each function, and the first has the originals.
        let version =
            |level, function: Value<'c>| if level == 0 { function } else { function.copy(module) };
        let level =
            |level| cycle.iter().map(|&function| (function, version(level, function))).collect();
        let levels: Vec<HashMap<_, _>> = (0..=DEPTH).map(level).collect();
        for (level, versions) in levels.iter().enumerate() {
            for original in &cycle {
                let next = levels.get(level + usize::from(nests(*original)));
                for call in versions[original].instructions() {
                    let Some(callee) = call.callee().filter(|callee| versions.contains_key(callee))
                    else {
                        continue;
                    };
                    if let Some(next) = next {
                        call.set_callee(next[&callee]);
                    } else {
                        Builder::before(call).call(too_deep, &[]);
                        call.replace_with(call.ty().poison());
                    }
                }
            }
        }
    }
    Ok(())
}
