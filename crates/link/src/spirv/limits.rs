//! Refuses what a SPIR-V image cannot do, naming the program's function that asks for it.

use gpu_rt_abi::HANDOVER;
use petgraph::algo::astar;

use crate::{
    Error, Result,
    llvm::{Module, Value},
    passes::{
        block_memory,
        call_graph::{self, Node},
        shared::functions_using,
    },
};

/// What each is, and the start of the names of the symbols that show it.
const LIMITS: [(&str, &str); 4] = [
    ("calls to the host, for files, input or time", HANDOVER),
    ("shared slices", block_memory::FOR_PROGRAM),
    ("thread-locals", "llvm.threadlocal."),
    ("AMD's own instructions", "llvm.amdgcn."),
];

/// For each limit, the function of the program's that is closest to it, before inlining blurs that.
pub struct Culprits([Option<String>; LIMITS.len()]);

impl Culprits {
    pub fn note(module: &Module<'_>) -> Self {
        let mut graph = call_graph::build(module);
        // Most ways through a pointer are ones that no run takes.
        call_graph::drop_indirect_calls(&mut graph);
        let mut own = module.definitions();
        own.retain(|&function| !is_library(function));
        Self(LIMITS.map(|(_, sign)| {
            let users = users_of(module, sign);
            let is_goal = |node: Node<'_>| users.iter().any(|&user| node == Node::Function(user));
            let search = |&function: &Value<'_>| {
                let (distance, _) = astar(&graph, Node::Function(function), is_goal, |_| 1, |_| 0)?;
                Some((distance, function.rust_name()))
            };
            own.iter().filter(|_| !users.is_empty()).filter_map(search).min().map(|(_, name)| name)
        }))
    }
}

/// Runs after optimizing, so that a use in dead code does no harm.
pub fn check(module: &Module<'_>, culprits: Culprits) -> Result<()> {
    for ((what, sign), culprit) in LIMITS.into_iter().zip(culprits.0) {
        if let Some(user) = users_of(module, sign).first() {
            return Err(Error::NotInSpirv { function: culprit.unwrap_or(user.rust_name()), what });
        }
    }
    Ok(())
}

fn users_of<'c>(module: &Module<'c>, sign: &str) -> Vec<Value<'c>> {
    let symbols = module.symbols().into_iter().filter(|symbol| symbol.name().starts_with(sign));
    symbols.flat_map(functions_using).collect()
}

/// Whether a function is one that the program's author did not write.
fn is_library(function: Value<'_>) -> bool {
    let name = function.rust_name();
    let path = name.trim_start_matches(['<', '&']);
    ["gpu_rt::", "__", "core::", "alloc::"].iter().any(|start| path.starts_with(start))
        || path.contains(" as gpu_rt::")
}
