//! Renames what has a plain name in C, now that nothing looks for it by that name.
//!
//! `nvlink` takes `malloc` and `vfprintf` for the driver's own, and `ptxas` has words that C does
//! not reserve. And `libcalls` must not call a program's own `round` or `memcpy`: it may do anything,
//! and if it does what its name says, it may well use the operation that becomes the call.

use super::is_from_clang;
use crate::llvm::Module;

pub fn run(module: &Module<'_>) {
    if !is_from_clang(module) {
        return;
    }
    for symbol in module.symbols().into_iter().filter(|symbol| symbol.is_local()) {
        let name = symbol.name();
        if !name.is_empty() && !["_R", "_Z", "__gpu_rt_"].iter().any(|own| name.starts_with(own)) {
            symbol.set_name(&format!("{name}.0"));
        }
    }
}
