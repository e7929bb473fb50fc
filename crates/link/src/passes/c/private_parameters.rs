//! Turns parameters that point into private memory into generic pointers.
//!
//! For AMD, clang passes the place of a result or of a large structure that way. Such a place could
//! not move to the second stack. And where it is a static or on the heap, as in `new T(make())`,
//! clang cuts the address to 32 bits. For NVIDIA, LLVM passes the buffer of variable arguments that
//! way, in Rust too.

use crate::{
    Result,
    llvm::{Builder, Module, Opcode::*, Type, Value},
    passes::generic_pointers,
};

const PRIVATE_SPACE: u32 = 5;

fn is_private(of: Type<'_>) -> bool {
    of.address_space() == Some(PRIVATE_SPACE)
}

pub fn run<'c>(module: &Module<'c>, functions: Vec<Value<'c>>) -> Result<()> {
    for function in functions {
        for call in function.instructions() {
            if call.is(LLVMCall) && call.intrinsic().is_none() {
                widen_arguments(module, call);
            }
        }
        if function.contents().parameters().into_iter().any(is_private) {
            widen_parameters(module, function)?;
        }
    }
    Ok(())
}

/// For AMD, clang 23 passes a compound literal to `printf` as a private pointer, of which the callee
/// would read 64 bits. This must run before the variable arguments are packed into a buffer.
pub fn widen_variadic_arguments<'c>(module: &Module<'c>, function: Value<'c>) {
    for call in function.instructions() {
        if !call.is(LLVMCall) || call.intrinsic().is_some() {
            continue;
        }
        let fixed_count = call.call_type().parameters().len();
        for (index, argument) in call.arguments().into_iter().enumerate().skip(fixed_count) {
            if is_private(argument.ty()) {
                let generic = module.context.pointer(0);
                call.set_operand(index, Builder::before(call).cast_pointer(argument, generic));
            }
        }
    }
}

fn widen_arguments<'c>(module: &Module<'c>, call: Value<'c>) {
    if !call.call_type().parameters().into_iter().any(is_private) {
        return;
    }
    let widen = |argument: Value<'c>| match is_private(argument.ty()) {
        true => Builder::before(call)
            .cast_pointer(argument.cast_source().unwrap_or(argument), module.context.pointer(0)),
        false => argument,
    };
    call.set_arguments(&call.arguments().into_iter().map(widen).collect::<Vec<_>>());
}

fn widen_parameters<'c>(module: &Module<'c>, old: Value<'c>) -> Result<()> {
    let widen = |of| if is_private(of) { module.context.pointer(0) } else { of };
    let types: Vec<_> = old.contents().parameters().into_iter().map(widen).collect();
    let new = module.add_function("", old.contents().result().returned_from(&types));
    new.take_over(old);

    let mut moves = Vec::new();
    for (before, after) in old.parameters().into_iter().zip(new.parameters()) {
        if !is_private(before.ty()) {
            before.replace_uses_with(after);
            continue;
        }
        // The pointer itself is stored only for a debugger to find.
        let is_stored = |user: &Value<'c>| user.is(LLVMStore) && user.operand(0) == before;
        before.users().into_iter().filter(is_stored).for_each(Value::erase);
        for cast in before.users().into_iter().filter(|user| user.is(LLVMAddrSpaceCast)) {
            cast.replace_with(after);
        }
        // That leaves no use for NVIDIA, whose `alloca`s are generic and could not stand in.
        if before.users().is_empty() {
            continue;
        }
        let stand_in = new.add_local(module.context.int(8), 1);
        before.replace_uses_with(stand_in);
        moves.push((stand_in, after));
    }
    old.delete();
    generic_pointers::replace(module, new, moves)
}
