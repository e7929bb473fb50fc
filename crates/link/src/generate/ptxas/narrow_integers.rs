//! Computes in 32 bits the 16-bit operations that `ptxas` gets wrong.
//!
//! It sign-extends the source of a negation or an `abs` and then does not truncate the result, so
//! `-i16::MIN` is +32768 to a cast, a comparison, a shift or a division (FuzzX m057 and m060). For
//! sm_90 and later it fuses `a.min(4) == 4` into a packed `VIMNMX` whose two halves write the same
//! predicate (FuzzX m058 and m064). LLVM has split vectors into these scalar operations.

use super::{
    edits::Edits,
    function::{Function, Instruction, is_register},
};

pub fn widen_operations(function: &Function<'_>, edits: &mut Edits) {
    for instruction in &function.instructions {
        let is_affected = match instruction.opcode {
            "neg.s16" | "abs.s16" => true,
            // `ptxas` may find that a register is 0.
            "sub.s16" => is_register(instruction.get_source(0)) || instruction.get_source(0) == "0",
            "min.s16" | "min.u16" | "max.s16" | "max.u16" => function
                .find_consumers(instruction.destination, Instruction::is_copy_or_integer_cast)
                .any(Instruction::is_integer_equality_test),
            _ => false,
        };
        if is_affected {
            edits.widen(instruction);
        }
    }
}
