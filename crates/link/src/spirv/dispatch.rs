//! Makes each function's address a number, and each indirect call a choice among direct ones.
//!
//! SPIR-V has function pointers only by a vendor's extension, which few consumers implement.

use std::collections::HashMap;

use crate::{
    Result,
    llvm::{Builder, Module, Opcode, Type, Value},
};

/// Numbers lie this far apart, since code may keep a tag in the low bits of an address.
const SPACING: u64 = 16;

/// Returns the functions that make the choice.
pub fn run<'c>(module: &Module<'c>) -> Result<Vec<Value<'c>>> {
    let abort = module.hook("__gpu_rt_abort")?;
    let (word, pointer) = (module.context.int(64), module.context.pointer(0));
    let mut indirect = module.instructions();
    indirect.retain(|call| call.is_indirect_call());

    let mut targets = Vec::new();
    for function in module.definitions() {
        let calls = function.calls();
        if function.users().len() == calls.len() {
            continue;
        }
        let number = (targets.len() as u64 + 1) * SPACING;
        targets.push((number, function));
        function.replace_uses_with(word.constant(number).constant_pointer(pointer));
        calls.into_iter().for_each(|call| call.set_callee(function));
    }

    let mut dispatchers = HashMap::new();
    for call in indirect {
        let signature = call.call_type();
        let dispatcher = *dispatchers
            .entry(signature)
            .or_insert_with(|| define(module, signature, &targets, abort));
        let (builder, mut arguments) = (Builder::before(call), call.arguments());
        arguments.push(builder.cast(Opcode::LLVMPtrToInt, call.called(), word));
        call.replace_with(builder.call(dispatcher, &arguments));
    }
    Ok(dispatchers.into_values().collect())
}

/// A function that calls the one of `targets` whose number is its last parameter, or else `abort`.
fn define<'c>(
    module: &Module<'c>,
    signature: Type<'c>,
    targets: &[(u64, Value<'c>)],
    abort: Value<'c>,
) -> Value<'c> {
    let parameters = [signature.parameters(), vec![module.context.int(64)]].concat();
    let dispatcher = module.add_function("dispatch", signature.result().returned_from(&parameters));
    let entry = Builder::define(dispatcher);
    let mut arguments = dispatcher.parameters();
    let number = arguments.remove(arguments.len() - 1);

    let otherwise = dispatcher.add_block();
    let builder = Builder::at_end(otherwise);
    builder.call(abort, &[]);
    builder.unreachable();
    let switch = entry.switch(number, otherwise);
    for &(case, target) in targets.iter().filter(|(_, target)| target.contents() == signature) {
        let block = dispatcher.add_block();
        let builder = Builder::at_end(block);
        let result = builder.call(target, &arguments);
        builder.ret((!result.ty().is_void()).then_some(result));
        switch.add_case(number.ty().constant(case), block);
    }
    dispatcher
}
