//! The checking mode: shows each memory access to the runtime first.
//!
//! A CPU forgives a misaligned access, and lets one thread read another's stack. A GPU does neither.

use crate::{
    Result,
    llvm::{Builder, Module, Opcode, Value},
};

pub const HOOK: &str = "__gpu_rt_cpu_check";

/// LLVM's `preserve_most`, under which a call costs the caller no spills.
const PRESERVE_MOST: u32 = 14;

/// The widest access that a GPU makes, and so the most alignment that it needs.
const WIDEST_ACCESS: u64 = 16;

/// The accesses that could go wrong.
pub fn accesses<'c>(functions: &[Value<'c>]) -> Vec<Value<'c>> {
    let needs_check = |instruction: &Value<'c>| {
        instruction.access().is_some_and(|(address, _)| {
            let address = instruction.operand(address);
            !address.is_variable() && (!address.is(Opcode::LLVMAlloca) || instruction.is_atomic())
        })
    };
    functions.iter().flat_map(|function| function.instructions()).filter(needs_check).collect()
}

pub fn run<'c>(module: &Module<'c>, accesses: Vec<Value<'c>>) -> Result<()> {
    let (check, word) = (module.hook(HOOK)?, module.context.int(64));
    check.set_convention(PRESERVE_MOST);
    for access in accesses {
        let Some((address, moved)) = access.access() else { continue };
        let align =
            access.alignment().min(module.size_of(moved).next_power_of_two()).min(WIDEST_ACCESS);
        let builder = Builder::before(access);
        let address = builder.cast_pointer(access.operand(address), word);
        builder.call(
            check,
            &[
                address,
                word.constant(align),
                module.context.int(1).constant(access.is_atomic().into()),
            ],
        );
    }
    Ok(())
}
