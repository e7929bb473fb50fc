//! Rewrites valid PTX that `ptxas`, and so the driver's compiler, miscompiles.
//!
//! This works on LLVM's output, because LLVM would fold the same rewrites of its IR back, and
//! because its instruction selector creates some of the patterns. Each module opens with its fault.
//! `tests/ptxas_faults.rs` has a reproducer of each, and fails when `ptxas` no longer has the fault.
//! A name such as FuzzX m010 is that of a report in <https://github.com/SemiAnalysisAI/FuzzX>.

mod arithmetic_shifts;
mod complement;
mod edits;
mod float_sign;
mod function;
mod merged_constants;
mod multiply_high;
mod narrow_integers;
mod negation;

use self::{edits::Edits, function::Function};

const WORKAROUNDS: [fn(&Function<'_>, &mut Edits); 7] = [
    arithmetic_shifts::protect_arithmetic_shifts,
    complement::protect_complements,
    float_sign::preserve_nan_bits,
    merged_constants::protect_merged_constants,
    multiply_high::protect_shared_products,
    narrow_integers::widen_operations,
    negation::protect_negations,
];

/// Returns equivalent PTX that avoids the known miscompiles of `ptxas`. `ptx` must be laid out as
/// LLVM prints it.
pub fn avoid_ptxas_faults(ptx: &str) -> String {
    let mut result = String::with_capacity(ptx.len());
    // Each function numbers its own registers.
    for source in ptx.split_inclusive("\n}\n") {
        let (function, mut edits) = (Function::parse(source), Edits::default());
        WORKAROUNDS.iter().for_each(|workaround| workaround(&function, &mut edits));
        edits.apply(source, &mut result);
    }
    result
}

#[cfg(test)]
mod tests;
