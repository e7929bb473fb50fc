//! Preserves a NaN's bits through float negation and `abs`, which in Rust change only the sign.
//!
//! PTX leaves the result of `neg` and `abs` of a NaN unspecified, and `ptxas` emits an addition
//! (<https://github.com/llvm/llvm-project/pull/219089>). So each whose bits can be observed becomes
//! a bitwise operation. One that feeds only arithmetic stays, since it is a free operand modifier.
//! `copysign` is bitwise already.

use super::{
    edits::Edits,
    function::{Function, Instruction},
};
use crate::Workaround;

/// The operations that treat all NaNs alike.
const ARITHMETIC: [&str; 18] = [
    "add", "cos", "cvt", "div", "ex2", "fma", "lg2", "mad", "max", "min", "mul", "rcp", "rsqrt",
    "setp", "sin", "sqrt", "sub", "testp",
];

pub fn preserve_nan_bits(function: &Function<'_>, edits: &mut Edits) {
    if Workaround::FloatSign.is_disabled() {
        return;
    }
    for instruction in function.instructions.iter().filter(|each| is_sign_operation(each)) {
        let (bit_count, sign_mask) = match instruction.source_type() {
            "f16" | "bf16" => (16, 0x8000),
            "f16x2" | "bf16x2" => (32, 0x8000_8000),
            "f32" => (32, 1 << 31),
            "f64" => (64, 1_u64 << 63),
            _ => continue,
        };
        if !is_observable(function, instruction) || negates_unspecified_nan(function, instruction) {
            continue;
        }
        let (mnemonic, mask) = match instruction.mnemonic() {
            "neg" => ("xor", sign_mask),
            _ => ("and", !sign_mask & (u64::MAX >> (64 - bit_count))),
        };
        let (opcode, mask) = (format!("{mnemonic}.b{bit_count}"), format!("{mask:#x}"));
        edits.replace(instruction, &opcode, [instruction.get_source(0), &mask]);
    }
}

fn is_sign_operation(instruction: &Instruction<'_>) -> bool {
    // With `.ftz`, it is arithmetic.
    matches!(instruction.mnemonic(), "neg" | "abs") && !instruction.opcode.contains(".ftz")
}

/// Registers are untyped, so an operation on another type observes the bits.
fn is_arithmetic_on(instruction: &Instruction<'_>, float_type: &str) -> bool {
    instruction.source_type() == float_type && ARITHMETIC.contains(&instruction.mnemonic())
}

fn is_observable<'a>(function: &Function<'a>, operation: &Instruction<'a>) -> bool {
    let float_type = operation.source_type();
    let forwards_bits = |user: &Instruction<'a>| {
        user.is_copy() || is_sign_operation(user) && user.source_type() == float_type
    };
    let mut consumers = function.find_consumers(operation.destination, forwards_bits);
    consumers.any(|consumer| !is_arithmetic_on(consumer, float_type))
}

/// Whether `operation` negates, as its only use, a result of arithmetic, whose NaN has any sign.
fn negates_unspecified_nan<'a>(function: &Function<'a>, operation: &Instruction<'a>) -> bool {
    let source = operation.get_source(0);
    let is_arithmetic = |definition: &Instruction<'a>| {
        definition.mnemonic() != "cvt" && is_arithmetic_on(definition, operation.source_type())
    };
    operation.mnemonic() == "neg"
        && function.get_users(source).count() == 1
        && function.get_definitions(source).map(is_arithmetic).eq([true])
}
