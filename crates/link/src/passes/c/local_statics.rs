//! Puts the initialization of each function-local static into a loop with a vote.
//!
//! C++ has `__cxa_guard_acquire` wait for the thread that initializes. On AMD that may be a lane of
//! the same wave, which then never runs. So ours only tries, and the lanes that came together go
//! round again, behind the initializer, until the static is there.

use crate::{
    Error, Result,
    llvm::{Builder, Module, Opcode, Value},
};

pub fn run(module: &Module<'_>) -> Result<()> {
    for acquire in module.calls_of("__cxa_guard_acquire") {
        add_loop(module, acquire).ok_or_else(|| Error::UnsupportedInC {
            user: acquire.function().rust_name(),
            what: "a function-local static that `gpu-rt c++` has not compiled".into(),
        })?;
    }
    Ok(())
}

/// Clang's code is `if (!done) { if (acquire(guard)) { initialize(); release(guard); } }`.
fn add_loop<'c>(module: &Module<'c>, acquire: Value<'c>) -> Option<()> {
    let (function, guard, attempt) = (acquire.function(), acquire.operand(0), acquire.block());
    let &[_, after] = &attempt.successors()[..] else { return None };
    let mut releases = module.calls_of("__cxa_guard_release");
    releases.retain(|release| release.function() == function && release.operand(0) == guard);
    let is_as_generated = attempt.start() == acquire
        && !after.instructions()[0].is(Opcode::LLVMPHI)
        && releases.iter().all(|release| release.block().successors() == [after]);
    if !is_as_generated {
        return None;
    }

    let blocks = function.blocks();
    let (entry, vote) = (attempt.add_approach(None), attempt.add_approach(Some(after)));
    blocks.into_iter().for_each(|block| block.redirect(attempt, entry));
    releases.iter().for_each(|release| release.block().redirect(after, vote));
    attempt.redirect(after, vote);

    let (mask, flag) = (module.context.int(64), module.context.int(1));
    let active = module.declare("__gpu_rt_arch_active_mask", mask.returned_from(&[]));
    let retry = module.declare("__gpu_rt_guard_retry", flag.returned_from(&[mask, guard.ty()]));
    let lanes = Builder::before(entry.end()).call(active, &[]);
    vote.end().set_operand(0, Builder::before(vote.end()).call(retry, &[lanes, guard]));
    Some(())
}
