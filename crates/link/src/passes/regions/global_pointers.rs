//! Tells the back end that a kernel's pointers lead to global memory.
//!
//! A generic access must first find out which memory it is for, and may alias shared memory. But no
//! private address is ever stored or turned into a number, since such a local moves to the second
//! stack. So in a kernel that leaks no shared address, each pointer that comes from memory or from
//! a number is global.

use std::collections::HashSet;

use crate::{
    Arch,
    llvm::{Builder, Module, Opcode::*, Value},
};

/// The number is the same on NVIDIA and AMD.
const GLOBAL_SPACE: u32 = 1;

pub fn run<'c>(module: &Module<'c>, kernel: Value<'c>, arch: Arch) {
    if arch == Arch::Cpu {
        return;
    }
    let (generic, global) = (module.context.pointer(0), module.context.pointer(GLOBAL_SPACE));
    let mut pending: Vec<_> = kernel.instructions().into_iter().flat_map(addresses).collect();
    let mut seen = HashSet::new();
    while let Some(pointer) = pending.pop() {
        if pointer.ty() != generic || !seen.insert(pointer) {
            continue;
        }
        match pointer.opcode() {
            Some(LLVMGetElementPtr | LLVMFreeze | LLVMPHI | LLVMSelect) => {
                pending.extend(pointer.operands())
            }
            // LLVM then moves the accesses behind these two casts to the narrower space.
            Some(LLVMLoad | LLVMIntToPtr) => {
                let builder = Builder::before(pointer.next());
                let narrow = builder.cast_pointer(pointer, global);
                pointer.replace_uses_with(builder.cast_pointer(narrow, generic));
                narrow.set_operand(0, pointer);
            }
            _ => {}
        }
    }
}

fn addresses(instruction: Value<'_>) -> Vec<Value<'_>> {
    match instruction.access() {
        Some((address, _)) => vec![instruction.operand(address)],
        None if instruction.intrinsic().is_some_and(|name| name.starts_with("mem")) => {
            instruction.arguments()
        }
        None => Vec::new(),
    }
}
