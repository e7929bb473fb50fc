//! Keeps `ptxas` from losing additions of the high half of a product.
//!
//! It fuses the multiplication into each addition as an `IMAD.HI`, and then merges some that differ
//! only in their addends: `b + t + t + t + t` adds `t` twice (FuzzX m004). Unrolling a loop that
//! adds an invariant product gives such a sum.

use super::{
    edits::{Barrier, Edits},
    function::{Function, Instruction},
};

pub fn protect_shared_products(function: &Function<'_>, edits: &mut Edits) {
    for product in &function.instructions {
        if !matches!(product.opcode, "mul.hi.s32" | "mul.hi.u32") {
            continue;
        }
        let consumers = function.find_consumers(product.destination, Instruction::is_copy);
        let mut additions = consumers.filter(|user| matches!(user.mnemonic(), "add" | "sub"));
        // An addition after a label may be in a loop.
        let may_repeat = |first: &Instruction<'_>| first.label_count != product.label_count;
        if additions.next().is_some_and(may_repeat) || additions.next().is_some() {
            edits.add_barrier(product, Barrier::Repack, 32);
        }
    }
}
