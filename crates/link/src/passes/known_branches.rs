//! Sends each path past the branches whose outcome it already knows.
//!
//! LLVM leaves that out for a GPU, and Rust depends on it: without it, each `Option` that an
//! iterator gives is built and then tested, and no later pass sees that the loop counts.
//!
//! Code that is convergent is never copied. AMD is left out even so, since its lanes rely on the
//! shape of the branches to meet again, where NVIDIA's name those that they wait for.

use crate::{Arch, Result, llvm::Module};

pub fn run(module: &Module<'_>, arch: Arch) -> Result<()> {
    match arch {
        Arch::Nvidia(_) => {
            module.optimize_for_any_target("function(sroa,jump-threading,simplifycfg)")
        }
        _ => Ok(()),
    }
}
