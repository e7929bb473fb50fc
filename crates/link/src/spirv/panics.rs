//! Empties each panic message that is not a literal, since the runtime prints no other.
//!
//! Without this pass, the code that would format one stays reachable. That of `io::Error` asks the
//! host for its text, so every program that prints would be refused.

use crate::llvm::{Module, Opcode::LLVMIntToPtr, Value};

/// Whether this is one of the functions of `core` that every panic goes through. They must keep
/// their parameters until this pass has run.
pub fn is_entry(name: &str) -> bool {
    let name = format!("{:#}", rustc_demangle::demangle(name));
    matches!(&*name, "core::panicking::panic_fmt" | "core::panicking::panic_nounwind_fmt")
}

pub fn run(module: &Module<'_>) {
    // The second word of a `fmt::Arguments` points to the values, or is odd and a literal's length.
    let empty = module.context.int(64).constant(1).constant_pointer(module.context.pointer(0));
    for entry in module.definitions().into_iter().filter(|function| is_entry(&function.name())) {
        let is_literal = |call: &Value<'_>| {
            call.operand(1).opcode().or(call.operand(1).constant_opcode()) == Some(LLVMIntToPtr)
        };
        entry
            .calls()
            .into_iter()
            .filter(|call| !is_literal(call))
            .for_each(|call| call.set_operand(1, empty));
        entry.make_local();
    }
}
