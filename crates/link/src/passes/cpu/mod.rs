//! What only the CPU device needs, on top of every pass that a GPU gets.

mod checks;
mod counts;
pub mod debugging;
mod order;
pub mod primitives;
mod progress;

use super::symbols::CPU_HOOKS;
use crate::{Result, llvm::Module};

/// Adds the calls by which the simulator follows, preempts and checks a lane.
pub fn instrument(module: &Module<'_>, checked: bool) -> Result<()> {
    let mut functions = module.definitions();
    functions.retain(|function| !CPU_HOOKS.contains(&function.name().as_str()));
    // The accesses are listed before `progress` adds its own, and checked after it has seen which
    // functions call the simulator.
    let accesses = if checked { checks::accesses(&functions) } else { Vec::new() };
    let blocks = counts::blocks(module, &functions);
    progress::run(module, &functions)?;
    checks::run(module, accesses)?;
    counts::run(module, blocks);
    for name in CPU_HOOKS {
        let hook = module.hook(name)?;
        hook.make_local();
        if name != checks::HOOK {
            hook.always_inline();
        }
    }
    Ok(())
}
