//! Answers what the runtime asks of the link step, by calls of functions that nothing defines.

use std::collections::HashSet;

use gpu_rt_abi::{PLAIN_MAIN, region::Needs};

use super::{FINISH_THREAD, defer::is_deferrable};
use crate::{
    Arch, Result,
    llvm::{Builder, Module, Value},
    passes::call_graph::{self, CallGraph},
};

/// An attribute that carries [`Needs::INDEPENDENT_LANES`] through the optimizer.
const INDEPENDENT_LANES: &str = "gpu-rt-independent-lanes";

/// Replaces each call of the question `name` for which there is an answer.
fn answer<'c>(module: &Module<'c>, name: &str, in_function: impl Fn(Value<'c>) -> Option<bool>) {
    for call in module.calls_of(name) {
        if let Some(yes) = in_function(call.function()) {
            call.replace_with(call.ty().constant(yes.into()));
        }
    }
}

/// What a thread of a region may call, but for the functions that `is_cut`. It prints with no lock.
fn region_graph<'c>(module: &Module<'c>, is_cut: impl Fn(Value<'c>) -> bool) -> CallGraph<'c> {
    let select = |wanted: &dyn Fn(Value<'c>) -> bool| -> HashSet<_> {
        module.definitions().into_iter().filter(|&function| wanted(function)).collect()
    };
    let cut = select(&is_cut);
    let printers = select(&|function| {
        matches!(&*function.rust_name(), "std::io::stdio::_print" | "std::io::stdio::_eprint")
    });
    let unlocked = module.function("__gpu_rt_print");
    call_graph::build_with(module, |caller, callee| {
        !cut.contains(&callee) && (!printers.contains(&caller) || Some(callee) == unlocked)
    })
}

/// The lanes of an AMD wave cannot wait for each other, so those of a kernel that can reach a lock
/// take turns. One that also needs its lanes together cannot, and must not run on such a device.
pub fn answer_about_lanes<'c>(
    module: &Module<'c>,
    kernels: &[Value<'c>],
    arch: Arch,
) -> Result<()> {
    let [wait, collective] =
        ["__gpu_rt_futex_wait", "__gpu_rt_link_collective"].map(|name| module.function(name));
    let mut take_turns = HashSet::new();
    if !kernels.is_empty() && !matches!(arch, Arch::Nvidia(_)) {
        // Only one thread gets into a panic, but any number into `exit`.
        let is_panic = |function: Value<'_>| {
            is_deferrable(function) && !function.rust_name().contains("process::")
        };
        let graph = region_graph(module, is_panic);
        let (may_wait, meet) =
            (call_graph::callers_of(&graph, wait), call_graph::callers_of(&graph, collective));
        let in_turn =
            kernels.iter().filter(|kernel| may_wait.contains(kernel) && !meet.contains(kernel));
        take_turns =
            call_graph::callees(&graph, in_turn.copied().chain(module.function(FINISH_THREAD)));

        // A call through a pointer might reach nearly anything, which is no ground for a refusal.
        let mut graph = region_graph(module, is_deferrable);
        call_graph::drop_indirect_calls(&mut graph);
        let do_wait = call_graph::callers_of(&graph, wait);
        for kernel in
            kernels.iter().filter(|kernel| do_wait.contains(kernel) && meet.contains(kernel))
        {
            kernel.set_attribute(INDEPENDENT_LANES, "");
        }
    }
    answer(module, "__gpu_rt_link_takes_turns", |function| Some(take_turns.contains(&function)));
    module.calls_of("__gpu_rt_link_collective").into_iter().for_each(Value::erase);
    Ok(())
}

pub fn needs_of(kernel: Value<'_>) -> Needs {
    if kernel.has_attribute(INDEPENDENT_LANES) { Needs::INDEPENDENT_LANES } else { Needs::empty() }
}

/// Whether the caller is parallel. Knowing that drops either the launch or the loop in its place.
pub fn answer_about_callers<'c>(module: &Module<'c>, kernels: &[Value<'c>]) -> Result<()> {
    const QUESTION: &str = "__gpu_rt_link_is_parallel";
    let in_regions = match kernels {
        [] => HashSet::new(),
        _ => call_graph::callees(&call_graph::build(module), kernels.iter().copied()),
    };
    let has_grid = module.variable(PLAIN_MAIN).is_none();
    answer(module, QUESTION, |function| match kernels.contains(&function) {
        true => Some(true),
        false => (!has_grid && !in_regions.contains(&function)).then_some(false),
    });
    if let Some(question) = module.function(QUESTION) {
        question.replace_uses_with(module.hook("__gpu_rt_is_parallel")?);
    }

    for call in module.calls_of("__gpu_rt_link_freeze") {
        call.replace_with(Builder::before(call).freeze(call.operand(0)));
    }
    // Without `std`, there is nothing for these to do.
    let optional =
        ["__gpu_rt_std_flush", "__gpu_rt_std_finish_thread"].map(|name| module.function(name));
    for function in optional.into_iter().flatten().filter(|function| function.is_declaration()) {
        Builder::define(function).ret(None);
    }
    Ok(())
}

/// Whether a lane can drop out of its warp, by a panic, and how the others then leave.
pub fn answer_about_desertion<'c>(module: &Module<'c>, kernels: &[Value<'c>], arch: Arch) {
    let may_end = |call: Value<'c>| {
        call.is_indirect_call()
            || call
                .callee()
                .is_some_and(|callee| !callee.is_declaration() || callee.name() == "llvm.trap")
    };
    let steady: HashSet<_> =
        kernels.iter().filter(|kernel| !kernel.instructions().into_iter().any(may_end)).collect();
    answer(module, "__gpu_rt_link_may_desert", |function| Some(!steady.contains(&function)));

    // A wave may put a lane's panic off until the other lanes return, so they must not just end it.
    for call in module.calls_of("__gpu_rt_link_leave") {
        let builder = Builder::before(call);
        if kernels.contains(&call.function()) {
            builder.ret(None);
            call.next().erase();
        } else {
            let way_out = if let Arch::Nvidia(_) = arch { "llvm.nvvm.exit" } else { "llvm.trap" };
            builder.call(module.intrinsic(way_out, &[]), &[]);
        }
        call.erase();
    }
}
