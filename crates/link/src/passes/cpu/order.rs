//! The order in which a lockstep wave goes through a function: a block comes after all that lead
//! to it, and a whole loop comes before its exits.

use std::collections::HashSet;

use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};

use crate::llvm::{Block, Value};

pub enum Step<'c> {
    Block(Block<'c>),
    /// The end of a loop, whose blocks are the `len` steps before this.
    Repeat {
        header: Block<'c>,
        len: usize,
    },
}

pub fn of(function: Value<'_>) -> Vec<Step<'_>> {
    let mut steps = Vec::new();
    arrange(&function.blocks(), None, &mut steps);
    steps
}

/// The blocks that a wave may put off until its other lanes have left the function: those that never
/// lead to a return, or if the function has none, those that lead nowhere.
pub fn dead_ends(function: Value<'_>) -> HashSet<Block<'_>> {
    let mut blocks: HashSet<_> = function.blocks().into_iter().collect();
    let mut pending: Vec<_> = function.returns().into_iter().map(Value::block).collect();
    if pending.is_empty() {
        blocks.retain(|block| block.successors().is_empty());
    }
    let edges = blocks
        .iter()
        .flat_map(|&block| block.successors().into_iter().map(move |next| (next, block)));
    let backwards = DiGraphMap::<_, ()>::from_edges(edges);
    while let Some(block) = pending.pop() {
        if blocks.remove(&block) {
            pending.extend(backwards.neighbors(block));
        }
    }
    blocks
}

/// Orders `blocks`, ignoring the edges that lead back to `header`.
fn arrange<'c>(blocks: &[Block<'c>], header: Option<Block<'c>>, steps: &mut Vec<Step<'c>>) {
    let mut graph = DiGraphMap::<_, ()>::new();
    for &block in blocks {
        graph.add_node(block);
    }
    for &block in blocks {
        for next in block.successors() {
            if graph.contains_node(next) && Some(next) != header {
                graph.add_edge(block, next, ());
            }
        }
    }
    for group in kosaraju_scc(&graph).into_iter().rev() {
        if group.len() == 1 && !graph.contains_edge(group[0], group[0]) {
            steps.push(Step::Block(group[0]));
            continue;
        }
        let inside: HashSet<_> = group.iter().copied().collect();
        let is_entry = |&block: &Block<'c>| {
            graph
                .neighbors_directed(block, petgraph::Incoming)
                .any(|before| !inside.contains(&before))
        };
        let header = group.iter().copied().find(is_entry).unwrap_or(group[0]);
        let start = steps.len();
        arrange(&group, Some(header), steps);
        steps.push(Step::Repeat { header, len: steps.len() - start });
    }
}
