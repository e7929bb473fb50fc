//! Keeps AMD's back end from changing the sign of a zero.
//!
//! It takes `0.0 - x` for `-x` wherever an operand modifier can negate, so `1.0 / (0.0 - x)` is -∞
//! for an `x` of 0.0 (FuzzX m106). And it applies the `nsz` flag of a negation, which
//! `algebraic_sub` sets, to the other users of a negated sum
//! (<https://github.com/llvm/llvm-project/pull/217573>).

use crate::llvm::{Builder, Module, Opcode::*, Value};

pub fn preserve_signed_zeros(module: &Module<'_>) {
    for instruction in module.instructions() {
        if instruction.is(LLVMFNeg) && instruction.ignores_signed_zeros() {
            let negation = Builder::before(instruction).negate_float(instruction.operand(0));
            instruction.replace_with(negation);
        } else if may_subtract_from_zero(instruction) {
            let builder = Builder::before(instruction);
            let copy = builder.copy_of(instruction);
            instruction.replace_with(builder.arithmetic_fence(module, copy));
        }
    }
}

/// The back end turns an addition of a negated value into a subtraction, and splits vectors.
fn may_subtract_from_zero(instruction: Value<'_>) -> bool {
    let is_fused = |name: String| name.starts_with("fma.") || name.starts_with("fmuladd.");
    let addends: &[usize] = match instruction.opcode() {
        Some(LLVMFAdd) => &[0, 1],
        Some(LLVMFSub) => &[0],
        Some(LLVMCall) if instruction.intrinsic().is_some_and(is_fused) => &[2],
        _ => return false,
    };
    let may_be_zero = |addend: Value<'_>| match addend.ty().lanes() {
        None => addend == addend.ty().zero(),
        Some(_) => {
            addend.is_constant() || addend.is(LLVMInsertElement) || addend.is(LLVMShuffleVector)
        }
    };
    !instruction.ignores_signed_zeros()
        && addends.iter().any(|&index| may_be_zero(instruction.operand(index)))
}
