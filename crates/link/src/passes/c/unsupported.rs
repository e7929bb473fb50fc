//! Refuses the extensions of C that do not work on every device.
//!
//! Without this pass, some abort LLVM, some fail in the driver, and some are silently wrong.

use super::math;
use crate::{
    Error, Result,
    llvm::{Module, Opcode::*, Value},
};

/// The starts of intrinsics' names.
const INTRINSICS: [&str; 10] = [
    "clear_cache",
    "debugtrap",
    "eh.",
    "experimental.constrained.",
    "frameaddress",
    "get.rounding",
    "returnaddress",
    "set.rounding",
    "stackguard",
    "ubsantrap",
];

const SHARED_SPACE: u32 = 3;

pub fn refuse(function: Value<'_>) -> Result<()> {
    let entry = function.start().block();
    for instruction in function.instructions() {
        let what = match (instruction.opcode(), instruction.intrinsic()) {
            (Some(LLVMIndirectBr), _) => "a computed `goto`".into(),
            (Some(LLVMCallBr), _) => "`asm goto`".into(),
            (Some(LLVMInvoke), _) => "exceptions".into(),
            (Some(LLVMAlloca), _)
                if instruction.block() != entry
                    || instruction.operand(0).as_integer().is_none() =>
            {
                "`alloca` or an array of variable length".into()
            }
            (Some(LLVMCall), _) if is_assembly(instruction) => "inline assembly".into(),
            (_, Some(name))
                if math::is_only_for_scalars(&name)
                    || INTRINSICS.iter().any(|start| name.starts_with(start)) =>
            {
                format!("the builtin `llvm.{name}`")
            }
            _ => continue,
        };
        return Err(Error::UnsupportedInC { user: function.rust_name(), what });
    }
    Ok(())
}

fn is_assembly(call: Value<'_>) -> bool {
    call.callee().is_none() && !call.is_indirect_call() && !call.is_empty_assembly()
}

pub fn refuse_variables(module: &Module<'_>) -> Result<()> {
    for variable in module.variables() {
        let what = match variable.ty().address_space() {
            // On the CPU device, all blocks would have one copy of it.
            Some(SHARED_SPACE) => "the address space of shared memory",
            // For NVIDIA, clang refuses this itself.
            _ if variable.is_thread_local() => "thread-local storage",
            _ => continue,
        };
        return Err(Error::UnsupportedInC { user: variable.rust_name(), what: what.into() });
    }
    Ok(())
}
