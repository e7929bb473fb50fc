//! Drops what only guides an optimizer. The back end aborts on some of it, and for the rest it uses
//! extensions that a consumer need not have.

use crate::llvm::{Module, Opcode::*};

const INTRINSICS: [&str; 3] = ["assume", "lifetime.", "experimental.noalias."];

pub fn run(module: &Module<'_>) {
    for instruction in module.instructions() {
        let name = instruction.intrinsic().unwrap_or_default();
        if INTRINSICS.iter().any(|hint| name.starts_with(hint))
            || (instruction.is(LLVMCall) && instruction.is_empty_assembly())
        {
            instruction.erase();
        } else if instruction.is(LLVMStore) {
            // It is valid only on a store of a pointer, which `carriers` turns into an integer.
            instruction.remove_metadata("captures");
        } else if instruction.is(LLVMFreeze) {
            let value = instruction.operand(0);
            instruction.replace_with(if value.is_blank() { value.ty().zero() } else { value });
        }
    }
}
