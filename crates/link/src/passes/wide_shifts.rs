//! Expands each variable shift or rotation of an `i128` into funnel shifts of 64-bit words.
//!
//! NVIDIA's back end shifts the words by amounts of 64 and more, since PTX clamps them. But LLVM
//! then folds those shifts as if they were in range: `!(1_u128 << n)` becomes a rotation of the low
//! word, and clears two bits for an `n` of 64 or more.

use crate::{
    Workaround,
    llvm::{Builder, Module, Opcode::*, Predicate::LLVMIntNE, Value},
};

#[derive(Clone, Copy)]
enum Direction {
    Left,
    Right,
}

pub fn expand_wide_shifts(module: &Module<'_>) {
    if Workaround::WideShifts.is_disabled() {
        return;
    }
    for instruction in module.instructions() {
        // The back end extends the narrower of these to 128 bits.
        if instruction.ty().int_bits().is_some_and(|bits| (65..=128).contains(&bits))
            && let Some(expansion) = expand_shift(module, instruction)
        {
            instruction.replace_with(expansion);
        }
    }
}

fn expand_shift<'c>(module: &Module<'c>, instruction: Value<'c>) -> Option<Value<'c>> {
    let wide = module.context.int(128);
    let funnel_direction = match instruction.intrinsic().as_deref() {
        Some("fshl.i128") => Some(Direction::Left),
        Some("fshr.i128") => Some(Direction::Right),
        _ if matches!(instruction.opcode()?, LLVMShl | LLVMLShr | LLVMAShr) => None,
        _ => return None,
    };
    let amount = instruction.operand(if funnel_direction.is_some() { 2 } else { 1 });
    if amount.is_constant() {
        return None;
    }
    let builder = Builder::before(instruction);
    let value = builder.resize(instruction.operand(0), wide, instruction.is(LLVMAShr));
    let (direction, operands) = match (funnel_direction, instruction.opcode()?) {
        (Some(direction), _) => (direction, [value, instruction.operand(1)]),
        (_, LLVMShl) => (Direction::Left, [value, wide.zero()]),
        (_, LLVMLShr) => (Direction::Right, [wide.zero(), value]),
        _ => (Direction::Right, [builder.binary(LLVMAShr, value, wide.constant(127)), value]),
    };
    let result = build_funnel_shift(module, &builder, direction, operands, amount);
    Some(builder.resize(result, instruction.ty(), false))
}

/// Builds `llvm.fshl.i128` or `llvm.fshr.i128` of `operands`, the high one first.
fn build_funnel_shift<'c>(
    module: &Module<'c>,
    builder: &Builder<'c>,
    direction: Direction,
    operands: [Value<'c>; 2],
    amount: Value<'c>,
) -> Value<'c> {
    let (word, wide) = (module.context.int(64), module.context.int(128));
    let split = |operand| [builder.binary(LLVMLShr, operand, wide.constant(64)), operand];
    let words =
        operands.map(|operand| split(operand).map(|half| builder.resize(half, word, false)));
    let words = words.as_flattened();

    // Bit 6 of the amount selects three adjacent words, and the bits below it shift within those.
    let amount = builder.resize(amount, word, false);
    let word_bit = builder.binary(LLVMAnd, amount, word.constant(64));
    let crosses_word = builder.compare(LLVMIntNE, word_bit, word.zero());
    let (name, crossed_offset) = match direction {
        Direction::Left => ("llvm.fshl", 1),
        Direction::Right => ("llvm.fshr", 0),
    };
    let [high, middle, low] = [0, 1, 2].map(|index| {
        builder.select(
            crosses_word,
            words[index + crossed_offset],
            words[index + 1 - crossed_offset],
        )
    });
    let funnel_shift = module.intrinsic(name, &[word]);
    let [high, low] = [[high, middle, amount], [middle, low, amount]]
        .map(|arguments| builder.resize(builder.call(funnel_shift, &arguments), wide, false));
    builder.binary(LLVMOr, builder.binary(LLVMShl, high, wide.constant(64)), low)
}
