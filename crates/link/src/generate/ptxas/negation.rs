//! Keeps `ptxas` from folding an integer negation into an instruction that cannot negate.
//!
//! For sm_90 and sm_100 it fuses `(-a).max(b).max(c)`, or the same with `min`, into one `VIMNMX3`
//! and drops the negation (<https://github.com/pytorch/pytorch/issues/190973>). LLVM expands `abs`
//! to a negation and a `max`. And it folds the negation of `(-a >> n) + b` into a `LEA.HI`, which
//! negates after the shift (FuzzX m022 and m040).
//!
//! `ptxas` also finds negations that LLVM has not, as when it unrolls `x - a` with an `x` of 0. So
//! whatever may simplify to one gets a barrier too, if it reaches such an instruction.

use super::{
    edits::{Barrier, Edits},
    function::{Function, Instruction, is_register},
};

pub fn protect_negations(function: &Function<'_>, edits: &mut Edits) {
    for instruction in &function.instructions {
        let [first, second] = [0, 1].map(|index| move || instruction.get_source(index));
        let may_negate = match instruction.opcode {
            "sub.s32" => is_register(first()) || first() == "0",
            "mul.lo.s32" | "mad.lo.s32" => is_register(second()) || second() == "-1",
            _ => false,
        };
        let reaches_fusion = || {
            let mut consumers =
                function.find_consumers(instruction.destination, Instruction::is_copy);
            consumers.any(|consumer| may_fuse(function, consumer))
        };
        if instruction.opcode == "neg.s32" || may_negate && reaches_fusion() {
            edits.add_barrier(instruction, Barrier::Repack, 32);
        }
    }
}

/// `ptxas` folds a negation only into an instruction of its own type, which LLVM prints as `s32`.
fn may_fuse<'a>(function: &Function<'a>, consumer: &Instruction<'a>) -> bool {
    match consumer.opcode {
        "min.s32" | "max.s32" => true,
        "shr.s32" | "bfe.s32" => function
            .find_consumers(consumer.destination, Instruction::is_copy_or_integer_cast)
            .any(|user| matches!(user.mnemonic(), "add" | "sub" | "mad" | "or")),
        _ => false,
    }
}
