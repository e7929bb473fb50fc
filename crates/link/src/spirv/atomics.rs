//! Leaves only the atomic operations that reach a consumer whole: updates of 32 or 64 bits.
//!
//! The back end silently writes an atomic load or store as a plain one, and OpenCL has no atomics of
//! one or two bytes.

use crate::{
    Result,
    llvm::{Builder, Machine, Module, Opcode::*, Ordering::*, Update, Value},
};

pub fn run(module: &Module<'_>, machine: &Machine) -> Result<()> {
    for mut access in module.instructions().into_iter().filter(|each| each.is_atomic()) {
        let Some((address, moved)) = access.access() else { continue };
        if access.is(LLVMLoad) || access.is(LLVMStore) {
            let (builder, address) = (Builder::before(access), access.operand(address));
            let integer = module.context.int(8 * module.size_of(moved) as u32);
            let update = match access.is(LLVMLoad) {
                true => builder.update(Update::LLVMAtomicRMWBinOpOr, address, integer.zero()),
                false => builder.update(Update::LLVMAtomicRMWBinOpXchg, address, access.operand(0)),
            };
            update.copy_access_properties(access);
            let is_pointer = moved != update.ty();
            access.replace_with(if is_pointer {
                builder.cast(LLVMIntToPtr, update, moved)
            } else {
                update
            });
            access = update;
        }
        // A failed exchange may not be ordered more strongly than one that succeeds.
        let [success, failure] = access.orderings();
        if success != failure && failure != LLVMAtomicOrderingMonotonic {
            access.set_ordering(LLVMAtomicOrderingSequentiallyConsistent);
        }
        if module.size_of(moved) < 4 {
            widen_access(module, machine, access)?;
        }
    }
    Ok(())
}

/// Replaces an atomic `instruction` of one or two bytes by a call of a function that uses four.
///
/// That function is built in a module of its own. AMD's back end can then widen it alone, where it
/// would give other atomics instructions of its own.
fn widen_access<'c>(module: &Module<'c>, machine: &Machine, instruction: Value<'c>) -> Result<()> {
    let operands = instruction.operands();
    let parameters: Vec<_> = operands.iter().map(|operand| operand.ty()).collect();
    let signature = instruction.ty().returned_from(&parameters);
    let declaration = module.add_function("narrow_atomic", signature);
    let scratch = module.context.parse("narrow_atomic", b"")?;
    machine.adopt(&scratch);
    let name = declaration.name();
    // It stays external until it is linked, or it would not resolve `declaration`.
    let function = scratch.add_function(&name, signature);
    let builder = Builder::append_block(function);
    let copy = builder.copy_of(instruction);
    for (index, parameter) in function.parameters().into_iter().enumerate() {
        copy.set_operand(index, parameter);
    }
    builder.ret(Some(copy));
    instruction.replace_with(Builder::before(instruction).call(declaration, &operands));
    machine.optimize(&scratch, "require<libcall-lowering-info>,function(atomic-expand)")?;
    module.link(scratch)?;
    module.hook(&name).map(Value::make_local)
}
