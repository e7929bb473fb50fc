//! Fills in statics that refer to each other when `_begin` starts.
//!
//! In PTX an initializer can name only variables that come before it, so LLVM rejects a cycle.
//! Each static of a cycle starts out as zeros instead, and gets its value from a copy that nothing
//! refers to.

use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};

use super::{define_constant, symbols_in};
use crate::{
    Result, Workaround,
    llvm::{Builder, Module},
};

pub fn run(module: &Module<'_>) -> Result<()> {
    if Workaround::CyclicStatics.is_disabled() {
        return Ok(());
    }
    let mut references = DiGraphMap::<_, ()>::new();
    for variable in module.variables() {
        for target in variable.initializer().map(symbols_in).unwrap_or_default() {
            references.add_edge(variable, target, ());
        }
    }
    let builder = Builder::before(module.hook("_begin")?.start());
    for group in kosaraju_scc(&references) {
        if group.len() == 1 && !references.contains_edge(group[0], group[0]) {
            continue;
        }
        for variable in group {
            let Some(value) = variable.initializer() else { continue };
            let copy = define_constant(module, "initial_value", value, variable.alignment());
            variable.set_initializer(value.ty().zero());
            variable.set_constant(false);
            builder.copy(
                variable,
                copy,
                module.context.int(64).constant(module.size_of(value.ty())),
            );
        }
    }
    Ok(())
}
