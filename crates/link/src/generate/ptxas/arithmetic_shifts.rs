//! Keeps `ptxas` from taking an arithmetic shift for a logical one.
//!
//! If it knows that the source's sign bit is set, it gives the result the range of a logical shift,
//! and folds comparisons by that range (FuzzX m010).

use super::{
    edits::{Barrier, Edits},
    function::{Function, Instruction, is_register},
};

pub fn protect_arithmetic_shifts(function: &Function<'_>, edits: &mut Edits) {
    for shift in &function.instructions {
        if shift.opcode == "shr.s32"
            && !is_register(shift.get_source(1))
            && function.get_definitions(shift.get_source(0)).any(may_set_known_sign)
        {
            edits.add_barrier(shift, Barrier::Repack, 32);
        }
    }
}

/// Only constants, bitwise operations and casts give `ptxas` a sign bit that it knows to be set.
fn may_set_known_sign(definition: &Instruction<'_>) -> bool {
    definition.source_type().starts_with('b') && definition.mnemonic() != "ld"
        || matches!(definition.mnemonic(), "shr" | "bfe" | "cvt")
}
