//! Sends the intrinsics that only clang emits to the C library.
//!
//! `libcalls` does the same for those that Rust has too, but can draw only on `compiler_builtins`.
//! Left to the back end, these abort LLVM.

use crate::llvm::Module;

/// Intrinsics that have the name and the signature of their function.
const PLAIN: [&str; 5] = ["exp10", "llrint", "llround", "lrint", "lround"];

/// Intrinsics with two results, for which the library has functions of its own.
const PAIRS: [&str; 3] = ["frexp", "modf", "sincos"];

pub fn run(module: &Module<'_>) {
    for intrinsic in module.functions() {
        let name = intrinsic.name();
        let Some((name, _)) = name.strip_prefix("llvm.").and_then(|rest| rest.split_once('.'))
        else {
            continue;
        };
        let prefix = match name {
            _ if PLAIN.contains(&name) => "",
            _ if PAIRS.contains(&name) => "__pair_",
            _ => continue,
        };
        let suffix = match intrinsic.contents().parameters()[0].float_bits() {
            Some(32) => "f",
            Some(64) => "",
            _ => continue,
        };
        let function = module.declare(&format!("{prefix}{name}{suffix}"), intrinsic.contents());
        intrinsic.replace_uses_with(function);
    }
}

/// Whether `run` is all that could have handled the intrinsic called `name`.
pub fn is_only_for_scalars(name: &str) -> bool {
    name.split('.').next().is_some_and(|name| PLAIN.contains(&name) || PAIRS.contains(&name))
}
