//! Replaces `llvm.minimumnum` and `llvm.maximumnum`, which Rust's float `min` and `max` compile to.
//!
//! The back end leaves them as calls of undefined functions. `minnum` and `maxnum` become OpenCL's
//! `fmin` and `fmax`, which also ignore a NaN. Rust allows either result for zeros of opposite sign.

use crate::llvm::Module;

const REPLACEMENTS: [(&str, &str); 2] =
    [("minimumnum.", "llvm.minnum"), ("maximumnum.", "llvm.maxnum")];

pub fn lower_min_max(module: &Module<'_>) {
    for call in module.instructions() {
        let name = call.intrinsic().unwrap_or_default();
        if let Some((_, new)) = REPLACEMENTS.iter().find(|(old, _)| name.starts_with(old)) {
            call.set_callee(module.intrinsic(new, &[call.ty()]));
        }
    }
}
