//! Keeps `ptxas` from confusing the constants `1.0_f32` and `-1_i32`.
//!
//! Where two paths give a register the words 0x3f800000 and 0xffffffff, it drops one assignment
//! (FuzzX m085). The payloads of `Ok(1.0_f32)` and `Err(-1_i32)` share a register in this way.

use std::{cell::LazyCell, collections::HashSet};

use super::{
    edits::{Barrier, Edits},
    function::{Function, Instruction},
};

pub fn protect_merged_constants(function: &Function<'_>, edits: &mut Edits) {
    let find_assignments = |word: u32| {
        function.instructions.iter().filter(move |instruction| assigns_word(instruction, word))
    };
    let find_consumer_lines = |assignment| find_consumer_lines(function, assignment);
    let all_ones_consumers: LazyCell<HashSet<_>, _> =
        LazyCell::new(|| find_assignments(u32::MAX).flat_map(find_consumer_lines).collect());
    for one in find_assignments(1_f32.to_bits()) {
        if find_consumer_lines(one).any(|line| all_ones_consumers.contains(&line)) {
            edits.add_barrier(one, Barrier::Permute, if one.opcode == "mov.b64" { 64 } else { 32 });
        }
    }
}

fn find_consumer_lines<'a>(
    function: &Function<'a>,
    assignment: &Instruction<'a>,
) -> impl Iterator<Item = usize> {
    let consumers = function.find_consumers(assignment.destination, Instruction::is_copy);
    consumers.map(|consumer| consumer.line_index)
}

/// Whether `instruction` sets a register, or either half of a 64-bit one, to `word`.
fn assigns_word(instruction: &Instruction<'_>, word: u32) -> bool {
    let shifts: &[u32] = match instruction.opcode {
        "mov.b32" => &[0],
        "mov.b64" => &[0, 32],
        _ => return false,
    };
    let source = instruction.get_source(0);
    let constant = match source.split_at_checked(2) {
        Some(("0f" | "0d" | "0x", digits)) => u64::from_str_radix(digits, 16).ok(),
        _ => source.parse().ok().map(i64::cast_unsigned),
    };
    instruction.is_copy()
        && constant.is_some_and(|bits| shifts.iter().any(|shift| (bits >> shift) as u32 == word))
}
