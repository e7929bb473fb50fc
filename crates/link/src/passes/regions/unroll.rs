//! Asks for a kernel's short, counted loops to be unrolled, as NVIDIA's compiler does for C++.
//!
//! LLVM unrolls only the very shortest. In the rest, a tenth of the instructions may go on counting,
//! and each load has to wait for the round before it.

use crate::llvm::{Block, Opcode::*, Value};

const LONGEST: usize = 64;
const TIMES: u32 = 4;

pub fn run(kernel: Value<'_>) {
    for block in kernel.blocks().into_iter().filter(|&block| is_worth_it(block)) {
        block.end().ask_to_unroll(TIMES);
    }
}

fn is_worth_it(block: Block<'_>) -> bool {
    let instructions = block.instructions();
    // With a step that is not constant, counting the rounds would take a division.
    let counts = |phi: Value<'_>| {
        phi.incoming().into_iter().any(|(next, from)| {
            from == block
                && (next.is(LLVMAdd) || next.is(LLVMGetElementPtr))
                && next.operand(0) == phi
                && next.operand(1).as_integer().is_some()
        })
    };
    let is_call = |each: &Value<'_>| {
        each.is(LLVMCall)
            && each
                .callee()
                .is_none_or(|callee| callee.has_flag("convergent") || !callee.is_declaration())
    };
    block.successors().contains(&block)
        && instructions.len() <= LONGEST
        && instructions.iter().any(|each| each.is(LLVMLoad))
        && instructions.iter().any(|&each| each.is(LLVMPHI) && counts(each))
        && !instructions.iter().any(is_call)
}
