//! Gathers each function's locals at its very start.
//!
//! The hooks that go in behind the first ones have branches. A local behind those is no longer part
//! of the fixed frame, and on AMD it then takes its size once for each lane from every lane's stack.

use crate::llvm::{Builder, Module, Opcode};

pub fn run(module: &Module<'_>) {
    for function in module.definitions() {
        let start = function.start();
        let rest = start.block().instructions().into_iter().skip_while(|&each| each != start);
        for alloca in rest.filter(|each| each.is(Opcode::LLVMAlloca)) {
            alloca.replace_with(Builder::before(start).copy_of(alloca));
        }
    }
}
