//! Keeps `ptxas` from dropping a bitwise complement of a value that is tested for equality.
//!
//! It folds `!a` into its users as an operand modifier. Under a branch on `a == 20`, it then replaces
//! the operand by 20 and loses the modifier (FuzzX m006, m030 and m033). LLVM would have folded a
//! complement within the branch, but not one that is computed before it.

use super::{
    edits::{Barrier, Edits},
    function::{Function, Instruction, find_registers},
};

pub fn protect_complements(function: &Function<'_>, edits: &mut Edits) {
    for instruction in &function.instructions {
        let is_complement = match instruction.mnemonic() {
            "not" => instruction.source_type() != "pred",
            "xor" => instruction.source_type() != "pred" && instruction.get_source(1) == "-1",
            _ => false,
        };
        if is_complement && is_tested_for_equality(function, instruction.get_source(0)) {
            match instruction.source_type() {
                "b16" => edits.widen(instruction),
                "b32" => edits.add_barrier(instruction, Barrier::Repack, 32),
                _ => edits.add_barrier(instruction, Barrier::Repack, 64),
            }
        }
    }
}

/// Whether `register` is, or any other copy or cast of the value that it was made from.
fn is_tested_for_equality<'a>(function: &Function<'a>, register: &'a str) -> bool {
    let is_transparent = Instruction::is_copy_or_integer_cast;
    let producers = function.find_producers(register, is_transparent);
    let origins = producers.flat_map(|producer| find_registers(producer.destination));
    origins
        .chain([register])
        .flat_map(|origin| function.find_consumers(origin, is_transparent))
        .any(Instruction::is_integer_equality_test)
}
