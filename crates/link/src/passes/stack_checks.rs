//! Checks the depth of the hardware stack in each function that may recurse or spill much.
//!
//! An overflow would be an "illegal address", with no word of its cause. Other functions need no
//! check, since the loader leaves room past the limit for a chain of them.

use std::collections::HashSet;

use super::{call_graph, has_known_frame};
use crate::{
    Result, Workaround,
    llvm::{Builder, Module, Opcode, Value},
};

/// With fewer instructions than this, a function has few values to spill.
pub const LARGE: usize = 500;

/// With fewer than this, a check would be much of its time.
const THIN: usize = 100;

pub fn recursive_functions<'c>(module: &Module<'c>) -> HashSet<Value<'c>> {
    call_graph::recursive(&call_graph::build(module))
}

/// Whether the function has next to no frame, and all its callees are known.
fn is_thin(function: Value<'_>) -> bool {
    let instructions = function.instructions();
    let takes_frame = |each: &Value<'_>| {
        each.is(Opcode::LLVMAlloca)
            || each.callee().is_some_and(|callee| callee.name() == "__gpu_rt_push_frame")
    };
    instructions.len() < THIN
        && !instructions.iter().any(|each| takes_frame(each) || each.is_indirect_call())
}

pub fn run<'c>(module: &Module<'c>, recursive: &HashSet<Value<'c>>) -> Result<()> {
    if Workaround::StackChecks.is_disabled() {
        return Ok(());
    }
    let check = module.hook("__gpu_rt_check_call_stack")?;
    // Each cycle through a thin function has a check in its callee, unless that is thin too.
    let thin: HashSet<_> = recursive.iter().copied().filter(|&each| is_thin(each)).collect();
    let calls_thin = |call: &Value<'c>| call.callee().is_some_and(|callee| thin.contains(&callee));
    let is_covered = |function: &Value<'c>| {
        thin.contains(function) && !function.instructions().iter().any(calls_thin)
    };
    let needs_check = |function: &Value<'c>| {
        (recursive.contains(function) && !is_covered(function))
            || (function.instructions().len() >= LARGE && !has_known_frame(*function))
    };
    for function in module.definitions().into_iter().filter(needs_check) {
        Builder::before(function.start()).call(check, &[]);
    }
    Ok(())
}
