//! Has plain integers carry addresses and the limbs of unusual integers, through memory, calls and
//! joins. A pointer then lives only from a cast to its one use.
//!
//! SPIR-V's pointers have a type, which the back end guesses from their uses. Rust's have many
//! uses, and with guesses that disagree the image is invalid.

use std::collections::HashMap;

use gpu_rt_abi::KERNELS;

use super::integers;
use crate::{
    Result,
    llvm::{Builder, Module, Opcode::*, Type, Update, Value},
};

pub fn run(module: &Module<'_>) -> Result<()> {
    for function in module.definitions() {
        if !KERNELS.contains(&&*function.name()) {
            pass_integers(module, function);
        }
    }
    for instruction in module.instructions() {
        if instruction.access().is_some_and(|(_, moved)| integral(module, moved) != moved) {
            move_integers(module, instruction);
        } else if instruction.is(LLVMPHI) || instruction.is(LLVMSelect) {
            join_plain_values(module, instruction);
        } else {
            count_in_bytes(module, instruction);
        }
    }
    // Most of the casts now cancel, and with them goes each structure that holds a pointer.
    module.optimize_for_any_target("function(instsimplify,dce)")?;
    integers::finish(module);
    module.optimize_for_any_target("function(instsimplify,dce),globaldce")?;
    module.instructions().into_iter().for_each(|user| give_own_pointers(module, user));
    Ok(())
}

/// The type that has plain integers wherever `of` has a pointer or an unusual integer.
fn integral<'c>(module: &Module<'c>, of: Type<'c>) -> Type<'c> {
    let fields: Vec<_> = of.fields().into_iter().map(|field| integral(module, field)).collect();
    match of.address_space() {
        Some(_) => module.context.int(64),
        None if fields == of.fields() => integers::carrier(module, of).unwrap_or(of),
        None => module.context.structure(&fields),
    }
}

/// Casts between a type and its [`integral`] one, either way.
fn convert<'c>(
    module: &Module<'c>,
    builder: &Builder<'c>,
    value: Value<'c>,
    to: Type<'c>,
) -> Value<'c> {
    if value.ty() == to {
        value
    } else if value.ty().address_space().is_some() {
        builder.cast(LLVMPtrToInt, value, to)
    } else if to.address_space().is_some() {
        builder.cast(LLVMIntToPtr, value, to)
    } else if value.ty().int_bits().or(to.int_bits()).is_some() {
        integers::convert(module, builder, value, to)
    } else {
        let field = |(index, to)| convert(module, builder, builder.field(value, index), to);
        builder.aggregate(to, &(0..).zip(to.fields()).map(field).collect::<Vec<_>>())
    }
}

fn to_integers<'c>(module: &Module<'c>, place: Value<'c>, value: Value<'c>) -> Value<'c> {
    convert(module, &Builder::before(place), value, integral(module, value.ty()))
}

/// Replaces a function, which is only called directly. Its attributes go, being only hints by now.
fn pass_integers<'c>(module: &Module<'c>, old: Value<'c>) {
    let parameters: Vec<_> =
        old.parameters().into_iter().map(|value| integral(module, value.ty())).collect();
    let new =
        old.move_body(module, integral(module, old.contents().result()).returned_from(&parameters));
    let builder = Builder::before(new.start());
    for (old, new) in old.parameters().into_iter().zip(new.parameters()) {
        old.replace_uses_with(convert(module, &builder, new, old.ty()));
    }
    for end in new.returns().into_iter().filter(|end| !end.operands().is_empty()) {
        end.set_operand(0, to_integers(module, end, end.operand(0)));
    }
    for call in old.calls() {
        let arguments: Vec<_> =
            call.arguments().into_iter().map(|value| to_integers(module, call, value)).collect();
        let builder = Builder::before(call);
        call.replace_with(convert(module, &builder, builder.call(new, &arguments), call.ty()));
    }
    old.delete();
}

fn move_integers<'c>(module: &Module<'c>, access: Value<'c>) {
    let (builder, address) = (Builder::before(access), access.operand(0));
    let integer = |index| to_integers(module, access, access.operand(index));
    let new = match access.opcode() {
        Some(LLVMStore) => return access.set_operand(0, integer(0)),
        Some(LLVMLoad) => builder.load(integral(module, access.ty()), address, 1),
        Some(LLVMAtomicRMW) => builder.update(Update::LLVMAtomicRMWBinOpXchg, address, integer(1)),
        _ => builder.compare_exchange(address, integer(1), integer(2)),
    };
    new.copy_access_properties(access);
    access.replace_with(convert(module, &builder, new, access.ty()));
}

/// Replaces a `phi` or a `select` by one for each plain value in it. The back end aborts on one of
/// structures.
fn join_plain_values<'c>(module: &Module<'c>, join: Value<'c>) {
    let (of, is_phi) = (integral(module, join.ty()), join.is(LLVMPHI));
    if of == join.ty() && of.fields().is_empty() {
        return;
    }
    let part = |field: Option<u32>, of| {
        let take = |index| {
            let place = join.place_for_operand(index);
            let value = to_integers(module, place, join.operand(index));
            field.map_or(value, |field| Builder::before(place).field(value, field))
        };
        if !is_phi {
            let (yes, no) = (take(1), take(2));
            return Builder::before(join).select(join.operand(0), yes, no);
        }
        let (phi, mut by_block) = (Builder::before(join).phi(of), HashMap::new());
        for (index, (_, block)) in join.incoming().into_iter().enumerate() {
            phi.add_incoming(*by_block.entry(block).or_insert_with(|| take(index)), block);
        }
        phi
    };
    let fields = (0..).zip(of.fields()).map(|(field, of)| part(Some(field), of));
    let parts = if of.fields().is_empty() { vec![part(None, of)] } else { fields.collect() };
    let builder = Builder::before(if is_phi { join.block().start() } else { join });
    let whole = if of.fields().is_empty() { parts[0] } else { builder.aggregate(of, &parts) };
    join.replace_with(convert(module, &builder, whole, join.ty()));
    // A field may be a structure itself.
    parts
        .into_iter()
        .filter(|part| part.opcode().is_some())
        .for_each(|part| join_plain_values(module, part));
}

/// Takes the type out of an `alloca`, or of a step through an array.
fn count_in_bytes<'c>(module: &Module<'c>, instruction: Value<'c>) {
    let (builder, word) = (Builder::before(instruction), module.context.int(64));
    match (instruction.opcode(), &instruction.operands()[..]) {
        (Some(LLVMAlloca), [count]) if count.as_integer() == Some(1) => {
            let bytes =
                module.context.int(8).array(module.size_of(instruction.allocated_type()).max(1));
            instruction.replace_with(builder.alloca(bytes, instruction.alignment()));
        }
        (Some(LLVMGetElementPtr), &[pointer, index]) => {
            let step = word.constant(module.size_of(instruction.element_type()));
            let bytes = builder.binary(LLVMMul, builder.resize(index, word, true), step);
            instruction.replace_with(builder.offset_by(pointer, bytes));
        }
        _ => {}
    }
}

/// Casts each pointer that `user` takes anew from its address.
fn give_own_pointers<'c>(module: &Module<'c>, user: Value<'c>) {
    let callee = user.callee();
    // The format of a `printf` must stay a literal.
    if user.is(LLVMPtrToInt) || callee.is_some_and(|callee| super::provides(&callee.name())) {
        return;
    }
    let builder = Builder::before(user);
    for (index, operand) in user.operands().into_iter().enumerate() {
        if operand.ty().address_space().is_some() && Some(operand) != callee {
            let address = builder.insert_cast(LLVMPtrToInt, operand, module.context.int(64));
            let wanted = if user.is(LLVMICmp) { address.ty() } else { operand.ty() };
            user.set_operand(index, convert(module, &builder, address, wanted));
        }
    }
}
