//! Keeps each alignment below 256, since the back end silently keeps only its low byte.

use crate::llvm::{Builder, Module, Opcode::*, Value};

const LARGEST: u64 = 128;

pub fn run(module: &Module<'_>) {
    for instruction in module.instructions() {
        if instruction.access().is_some() {
            instruction.set_alignment(instruction.alignment().min(LARGEST));
        } else if instruction.is(LLVMAlloca) && instruction.alignment() > LARGEST {
            let align = instruction.alignment();
            let room = module.size_of(instruction.allocated_type()) + align;
            let local = Builder::before(instruction).alloca(module.context.int(8).array(room), 1);
            let builder = Builder::before(instruction.block().start());
            instruction.replace_with(round_up(module, &builder, local, align));
        }
    }
}

/// The first address from `pointer` on that is a multiple of `align`.
pub fn round_up<'c>(
    module: &Module<'c>,
    builder: &Builder<'c>,
    pointer: Value<'c>,
    align: u64,
) -> Value<'c> {
    let word = module.context.int(64);
    let negated =
        builder.binary(LLVMSub, word.zero(), builder.insert_cast(LLVMPtrToInt, pointer, word));
    builder.offset_by(pointer, builder.binary(LLVMAnd, negated, word.constant(align - 1)))
}
