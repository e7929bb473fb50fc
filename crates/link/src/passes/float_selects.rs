//! Keeps the back ends from selecting a float instead of a constant that it only seems to equal.
//!
//! Both make a minimum of `if x < 0.0 { x } else { 0.0 }`, which is -0.0 for an `x` of -0.0
//! (<https://github.com/llvm/llvm-project/issues/93414>). And AMD's replaces the last `K` in
//! `if x < K || x > K { y } else { K }` by `x`, though that may be a NaN
//! (<https://github.com/llvm/llvm-project/pull/213029>). So the constant gets an arithmetic fence.

use crate::{
    Arch, Workaround,
    llvm::{Builder, FloatPredicate::*, Module, Opcode::*, Value},
};

pub fn protect_selected_constants(module: &Module<'_>, arch: Arch) {
    if Workaround::FloatSelects.is_disabled() {
        return;
    }
    for select in module.instructions() {
        if !select.is(LLVMSelect) || select.ty().scalar().float_bits().is_none() {
            continue;
        }
        let condition = select.operand(0);
        let may_select_nan = matches!(arch, Arch::Amd(_)) && may_test_ordered_inequality(condition);
        for index in [1, 2] {
            let value = select.operand(index);
            if value.is_constant() && (may_select_nan || may_compare_with_zero(condition, value)) {
                select.set_operand(index, Builder::before(select).arithmetic_fence(module, value));
            }
        }
    }
}

/// The back end also combines the logic of several comparisons into such a test, or its inverse.
fn may_test_ordered_inequality(condition: Value<'_>) -> bool {
    match condition.get_float_predicate() {
        Some(predicate) => matches!(predicate, LLVMRealONE | LLVMRealUEQ),
        None => !condition.is(LLVMICmp),
    }
}

/// Whether `condition` compares with `constant`, and that is a zero or a vector.
fn may_compare_with_zero<'c>(condition: Value<'c>, constant: Value<'c>) -> bool {
    condition.is(LLVMFCmp)
        && condition.operands().contains(&constant)
        && constant.as_float().is_none_or(|value| value == 0.0)
}
