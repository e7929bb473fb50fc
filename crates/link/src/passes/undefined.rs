//! Refuses a program that uses a symbol which nothing defines.
//!
//! PTX may refer to anything, so without this pass the error would come from the driver, at the
//! first run, with a mangled name.

use std::collections::{BTreeSet, HashMap};

use super::block_memory;
use crate::{
    Error, Result,
    llvm::{Linkage, Module, Value},
};

/// The one declaration that stays: its size is given at launch.
pub const BLOCK_MEMORY: &str = "__gpu_rt_block_memory";

/// Who uses each declaration in the source, before inlining blurs that.
pub struct Users(HashMap<String, BTreeSet<String>>);

impl Users {
    pub fn note(module: &Module<'_>) -> Self {
        let declarations = module.symbols().into_iter().filter(|symbol| is_undefined(*symbol));
        Self(declarations.map(|symbol| (symbol.name(), users_of(symbol))).collect())
    }
}

fn is_undefined(symbol: Value<'_>) -> bool {
    symbol.is_declaration()
        && !symbol.name().starts_with("llvm.")
        && ![BLOCK_MEMORY, block_memory::FOR_CONTEXTS].contains(&&*symbol.name())
        && !crate::spirv::provides(&symbol.name())
}

/// Runs after optimizing, so that a use in dead code does no harm.
pub fn check(module: &Module<'_>, mut in_source: Users) -> Result<()> {
    module.remove_dead_symbols()?;
    let mut messages = Vec::new();
    for symbol in module.symbols().into_iter().filter(|symbol| is_undefined(*symbol)) {
        if symbol.linkage() == Linkage::LLVMExternalWeakLinkage {
            symbol.replace_uses_with(symbol.ty().zero());
            continue;
        }
        let users = in_source.0.remove(&symbol.name()).unwrap_or_else(|| users_of(symbol));
        let users: Vec<_> = users.into_iter().take(3).collect();
        messages.push(format!(
            "undefined symbol `{}`, used by `{}`",
            symbol.rust_name(),
            users.join("`, `")
        ));
    }
    if messages.is_empty() { Ok(()) } else { Err(Error::Undefined(messages)) }
}

/// The names of the functions and variables that refer to `value`.
fn users_of(value: Value<'_>) -> BTreeSet<String> {
    let names = |user: Value<'_>| match user.opcode() {
        Some(_) => [user.function().rust_name()].into(),
        None if user.is_variable() || user.is_function() => [user.rust_name()].into(),
        None => users_of(user),
    };
    value.users().into_iter().flat_map(names).collect()
}
