//! Which function may call which. An indirect call may reach any function of its type whose
//! address is taken.

use std::collections::HashSet;

use petgraph::{
    algo::kosaraju_scc,
    graphmap::DiGraphMap,
    visit::{Dfs, Reversed},
};

use super::regions::is_region;
use crate::llvm::{Module, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Node<'c> {
    Function(Value<'c>),
    /// Stands between the indirect calls of this type and their targets.
    Indirect(Type<'c>),
}

impl<'c> Node<'c> {
    pub fn function(self) -> Option<Value<'c>> {
        if let Self::Function(function) = self { Some(function) } else { None }
    }
}

pub type CallGraph<'c> = DiGraphMap<Node<'c>, ()>;

pub fn build<'c>(module: &Module<'c>) -> CallGraph<'c> {
    build_with(module, |_, _| true)
}

/// The graph with only those direct calls whose caller and callee `keep` says yes to.
pub fn build_with<'c>(
    module: &Module<'c>,
    keep: impl Fn(Value<'c>, Value<'c>) -> bool,
) -> CallGraph<'c> {
    let mut graph = CallGraph::new();
    for function in module.definitions() {
        let node = graph.add_node(Node::Function(function));
        let takes_address = |user: Value<'c>| {
            user.callee() != Some(function) || user.arguments().contains(&function)
        };
        if function.users().into_iter().any(takes_address) && !is_region(function) {
            graph.add_edge(Node::Indirect(function.contents()), node, ());
        }
        for instruction in function.instructions() {
            if let Some(callee) = instruction.callee() {
                if keep(function, callee) {
                    graph.add_edge(node, Node::Function(callee), ());
                }
            } else if instruction.is_indirect_call() {
                graph.add_edge(node, Node::Indirect(instruction.call_type()), ());
            }
        }
    }
    graph
}

/// The functions that may call one of `targets`, by any chain, and those of `targets` themselves.
pub fn callers<'c>(graph: &CallGraph<'c>, targets: Vec<Node<'c>>) -> HashSet<Value<'c>> {
    let mut search = Dfs::empty(graph);
    search.stack = targets;
    std::iter::from_fn(|| search.next(Reversed(graph))).filter_map(Node::function).collect()
}

/// [`callers`] for functions, which need not be in the graph.
pub fn callers_of<'c>(
    graph: &CallGraph<'c>,
    targets: impl IntoIterator<Item = Value<'c>>,
) -> HashSet<Value<'c>> {
    callers(graph, targets.into_iter().map(Node::Function).collect())
}

/// The functions that one of `roots` may call, by any chain, and those of `roots` themselves.
pub fn callees<'c>(
    graph: &CallGraph<'c>,
    roots: impl IntoIterator<Item = Value<'c>>,
) -> HashSet<Value<'c>> {
    let mut search = Dfs::empty(graph);
    search.stack = roots.into_iter().map(Node::Function).collect();
    std::iter::from_fn(|| search.next(graph)).filter_map(Node::function).collect()
}

/// The functions that may call themselves, by any chain.
pub fn recursive<'c>(graph: &CallGraph<'c>) -> HashSet<Value<'c>> {
    let is_cycle = |group: &Vec<_>| group.len() > 1 || graph.contains_edge(group[0], group[0]);
    kosaraju_scc(graph).into_iter().filter(is_cycle).flatten().filter_map(Node::function).collect()
}

pub fn drop_indirect_calls(graph: &mut CallGraph<'_>) {
    let indirect: Vec<_> = graph.nodes().filter(|node| node.function().is_none()).collect();
    indirect.into_iter().for_each(|node| _ = graph.remove_node(node));
}
