//! Counts what a program executes, for benchmarks that have no GPU to time.
//!
//! A program asks for this by defining [`COUNTS`] as six 64-bit integers, which it reads with
//! volatile loads. They are the totals of all its threads, and stay zero on a GPU.

use crate::llvm::{Block, Builder, Module, Opcode::*, Ordering::*, Update, Value};

const COUNTS: &str = "__gpu_rt_counts";

/// Instructions, and among them: calls, plain loads and stores, atomic or volatile loads, atomic
/// updates, and fences or accesses with an ordering.
type Tally = [u64; 6];

fn tally(instruction: Value<'_>) -> Tally {
    let is_shared =
        instruction.access().is_some() && (instruction.is_atomic() || instruction.is_volatile());
    let is_ordered =
        || instruction.is_atomic() && instruction.orderings()[0] != LLVMAtomicOrderingMonotonic;
    let (load, store) = (instruction.is(LLVMLoad), instruction.is(LLVMStore));
    [
        !is_free(instruction),
        instruction.is(LLVMCall) && instruction.intrinsic().is_none(),
        store || (load && !is_shared),
        load && is_shared,
        instruction.is(LLVMAtomicRMW) || instruction.is(LLVMAtomicCmpXchg),
        instruction.is(LLVMFence) || is_ordered(),
    ]
    .map(u64::from)
}

/// Whether the instruction leaves no code of its own.
fn is_free(instruction: Value<'_>) -> bool {
    match instruction.opcode() {
        Some(LLVMPHI | LLVMAlloca | LLVMFreeze | LLVMExtractValue | LLVMInsertValue) => true,
        Some(LLVMBitCast | LLVMPtrToInt | LLVMIntToPtr | LLVMTrunc) => true,
        Some(LLVMGetElementPtr) => {
            instruction.operands()[1..].iter().all(|index| index.as_integer().is_some())
        }
        Some(LLVMCall) => instruction.intrinsic().is_some() && instruction.ty().is_void(),
        _ => false,
    }
}

/// What each block of `functions` adds to the counts, if the program has them.
pub fn blocks<'c>(module: &Module<'c>, functions: &[Value<'c>]) -> Vec<(Block<'c>, Tally)> {
    let add = |sum: Tally, one: Tally| std::array::from_fn(|kind| sum[kind] + one[kind]);
    let total = |block: Block<'c>| block.instructions().into_iter().map(tally).fold([0; 6], add);
    let functions = if module.variable(COUNTS).is_some() { functions } else { &[] };
    functions.iter().flat_map(|each| each.blocks()).map(|block| (block, total(block))).collect()
}

pub fn run<'c>(module: &Module<'c>, blocks: Vec<(Block<'c>, Tally)>) {
    let Some(counts) = module.variable(COUNTS) else { return };
    for (block, tally) in blocks {
        let builder = Builder::before(block.end());
        for (kind, count) in (0..).zip(tally).filter(|&(_, count)| count != 0) {
            let (place, count) =
                (counts.constant_offset(8 * kind), module.context.int(64).constant(count));
            builder.update(Update::LLVMAtomicRMWBinOpAdd, place, count);
        }
    }
}
