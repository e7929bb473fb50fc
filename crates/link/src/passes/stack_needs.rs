//! Works out how deep the two stacks can get, where the call graph has a bound.
//!
//! A GPU pays for a stack once for each thread that could be resident, so the default sizes cost
//! many gigabytes, and most programs need a small part of them.

use std::collections::{HashMap, HashSet};

use gpu_rt_abi::{PLAIN_MAIN, STACK_NEEDS, WORKERS, handover::StackNeeds};
use petgraph::algo::kosaraju_scc;

use super::{
    BUILTIN,
    call_graph::{self, CallGraph, Node},
    define_constant, kernels,
    stack_checks::LARGE,
};
use crate::{
    Arch, Result,
    llvm::{Module, Opcode, Value},
    stem,
};

const LIBRARIES: [&str; 6] = ["core", "alloc", "std", "__rustc", "gpu_rt", "gpu_rt_abi"];

/// How often a thread can begin to end the program: it exits or panics, and then panics on the way.
const ENDINGS: u64 = 2;

/// The libraries only seem to recurse through pointers, as a writer does that passes text on to a
/// `dyn Write`. Such functions nest no deeper than this, beside the largest of them.
const SEEMING_RECURSION: u64 = 2 << 10;

/// A frame's return address and padding, and the registers that each instruction may have it spill.
/// Only the driver's compiler knows a frame's size, so these are several times what is usual.
const FRAME_BYTES: u64 = 32;
const SPILL_BYTES: u64 = 1;
const LARGE_SPILL_BYTES: u64 = 8;

/// `regions` are the regions' kernels.
pub fn run<'c>(module: &Module<'c>, arch: Arch, regions: &[Value<'c>]) -> Result<()> {
    let depths = Depths::of(module);
    let program = kernels::of_program(module)?;
    // The main thread has a second stack of its own.
    let has_grid = module.variable(PLAIN_MAIN).is_none();
    let is_parallel =
        |kernel: &&Value<'c>| kernel.name() == WORKERS || (has_grid && kernel.name() == "_start");
    let frames = second_frames(module);
    let variables = depths.most(program.iter().filter(is_parallel).chain(regions), |function| {
        frames.get(&function).copied().unwrap_or(0)
    });
    // AMD's back end counts the frames itself, wherever they have a bound.
    let calls = depths.most(program.iter().chain(regions), |each| hardware_frame(module, each));
    let calls = calls.filter(|_| !matches!(arch, Arch::Amd(_)));

    let [variables, calls] = [variables, calls].map(|bytes| bytes.unwrap_or(u64::MAX));
    let needs = module.context.bytes(bytemuck::bytes_of(&StackNeeds { variables, calls }));
    define_constant(module, STACK_NEEDS, needs, 8).export();
    Ok(())
}

/// The most that each function takes of the second stack.
fn second_frames<'c>(module: &Module<'c>) -> HashMap<Value<'c>, u64> {
    let mut frames = HashMap::new();
    for call in
        ["__gpu_rt_push_frame", "__gpu_rt_last_frame"].map(|hook| module.calls_of(hook)).concat()
    {
        // The last arguments are a size and an alignment, which may cost as much again.
        let shape = call.arguments().into_iter().rev().take(2).filter_map(Value::as_integer);
        *frames.entry(call.function()).or_default() += shape.sum::<u64>();
    }
    frames
}

fn hardware_frame<'c>(module: &Module<'c>, function: Value<'c>) -> u64 {
    let instructions = function.instructions();
    let locals = instructions.iter().filter(|each| each.is(Opcode::LLVMAlloca)).map(|local| {
        let count = local.operand(0).as_integer().unwrap_or(1);
        count * module.size_of(local.allocated_type()) + local.alignment()
    });
    let spills = if instructions.len() < LARGE { SPILL_BYTES } else { LARGE_SPILL_BYTES };
    FRAME_BYTES + locals.sum::<u64>() + spills * instructions.len() as u64
}

/// Whether no crate but the standard ones and the runtime has a part in the function.
fn is_library(function: Value<'_>) -> bool {
    let name = function.name();
    if !name.starts_with("_R") {
        return name.starts_with("__gpu_rt_") || function.has_attribute(BUILTIN);
    }
    // A crate is `Cs`, a hash, `_`, the length of its name, and `_` again if that starts with one.
    stem(&name).split("Cs").skip(1).all(|text| {
        let text = text.split_once('_').map_or("", |(_, text)| text);
        let rest = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let len = text[..text.len() - rest.len()].parse().unwrap_or(usize::MAX);
        let found = rest.strip_prefix('_').unwrap_or(rest).split_at_checked(len);
        // One at the very end has only made this instance of a generic function.
        found.is_some_and(|(name, after)| LIBRARIES.contains(&name) || after.is_empty())
    })
}

/// The call graph without the calls that begin to end the program, since all could lead there.
struct Depths<'c> {
    graph: CallGraph<'c>,
    /// The functions that call each other, callees first.
    groups: Vec<Vec<Node<'c>>>,
    endings: HashSet<Value<'c>>,
    /// The functions that recurse with no pointer in between.
    recursive: HashSet<Value<'c>>,
}

impl<'c> Depths<'c> {
    fn of(module: &Module<'c>) -> Self {
        let is_ending =
            |function: &Value<'c>| function.has_flag("noreturn") && is_library(*function);
        let endings: HashSet<_> = module.definitions().into_iter().filter(is_ending).collect();
        let graph = call_graph::build_with(module, |caller, callee| {
            !callee.is_declaration() && (endings.contains(&caller) || !endings.contains(&callee))
        });
        let mut direct = graph.clone();
        call_graph::drop_indirect_calls(&mut direct);
        let mut recursive = &call_graph::recursive(&direct) - &endings;
        // The platform layer makes a host call to describe the error of one.
        recursive.retain(|function| !function.rust_name().contains("std::sys::pal::"));
        Self { groups: kosaraju_scc(&graph), graph, endings, recursive }
    }

    /// The most bytes of frames that one of `kernels` can have, if there is a bound.
    fn most<'k>(
        &self,
        kernels: impl Iterator<Item = &'k Value<'c>>,
        frame: impl Fn(Value<'c>) -> u64,
    ) -> Option<u64>
    where
        'c: 'k,
    {
        // No bound is the largest number, which then stays so.
        let mut depths = HashMap::new();
        for group in &self.groups {
            let functions = || group.iter().filter_map(|node| node.function());
            let is_cycle = group.len() > 1 || self.graph.contains_edge(group[0], group[0]);
            let is_real = |each| self.recursive.contains(&each) || !is_library(each);
            let frames: Vec<_> = functions().map(&frame).collect();
            let largest = frames.iter().copied().max().unwrap_or(0);
            let own = match is_cycle {
                true if functions().any(is_real) => u64::MAX,
                _ => frames.iter().sum::<u64>().min(largest + SEEMING_RECURSION),
            };
            let callees = group.iter().flat_map(|&node| self.graph.neighbors(node));
            let below = callees.filter_map(|callee| depths.get(&callee).copied()).max();
            let depth = own.saturating_add(below.unwrap_or(0));
            depths.extend(group.iter().map(|&node| (node, depth)));
        }
        let depth = |&function: &Value<'c>| depths[&Node::Function(function)];
        let Some(running) = kernels.map(depth).max() else { return Some(0) };
        let ending = self.endings.iter().map(depth).max().unwrap_or(0);
        running.checked_add(ending.checked_mul(ENDINGS)?).filter(|&bytes| bytes < u64::MAX)
    }
}
