//! Moves locals whose address escapes to a second stack in global memory.
//!
//! The hardware stack is private memory. ptxas rejects an atomic on it, so a `Mutex` could not be a
//! local, and to any other thread or the copy engine its addresses mean something else. Large
//! locals move too, since the hardware stack is small and is paid for every resident thread.

use std::collections::{HashMap, HashSet};

use super::{escape::Escapes, generic_pointers, has_known_frame, symbols::THREAD_HOOKS};
use crate::{
    Error, Result, Workaround,
    llvm::{Block, Builder, Module, Opcode, Value},
};

/// The bytes of locals that a function may keep on the hardware stack, and one that may recurse.
const PRIVATE_BYTES: u64 = 512;
const RECURSIVE_PRIVATE_BYTES: u64 = 64;

/// The same for a function whose frame is never one of a long chain.
const KNOWN_PRIVATE_BYTES: u64 = 1536;

/// The most that the hardware stack is aligned to, and the least that the second is.
const STACK_ALIGN: u64 = 16;

struct Local<'c> {
    alloca: Value<'c>,
    size: u64,
}

pub fn run<'c>(module: &Module<'c>, recursive: &HashSet<Value<'c>>) -> Result<()> {
    if Workaround::DataStack.is_disabled() {
        return Ok(());
    }
    module.definitions().into_iter().for_each(separate_dead_ends);
    // All verdicts come first, since moving a local changes how its function uses pointers.
    let mut escapes = Escapes::default();
    let mut frames = Vec::new();
    for function in module.definitions() {
        if !THREAD_HOOKS.contains(&function.name().as_str()) {
            let budget = match function {
                _ if recursive.contains(&function) => RECURSIVE_PRIVATE_BYTES,
                _ if has_known_frame(function) => KNOWN_PRIVATE_BYTES,
                _ => PRIVATE_BYTES,
            };
            frames.push((function, locals_to_move(module, function, budget, &mut escapes)?));
        }
    }
    let [top, push, pop, last] = ["stack_top", "push_frame", "pop_frame", "last_frame"]
        .map(|name| module.hook(&format!("__gpu_rt_{name}")));
    let (top, push, pop, last) = (top?, push?, pop?, last?);
    for (function, mut locals) in frames {
        // What only a panic needs gets its frame there. A thread that needs no other then never
        // claims a second stack, which costs it an atomic operation and two fences.
        let mut dead_ends = Vec::<(Block<'c>, Vec<_>)>::new();
        for local in std::mem::take(&mut locals) {
            let Some(block) = dead_end_of(local.alloca) else {
                locals.push(local);
                continue;
            };
            match dead_ends.iter_mut().find(|(other, _)| *other == block) {
                Some((_, own)) => own.push(local),
                None => dead_ends.push((block, vec![local])),
            }
        }
        for (block, own) in dead_ends {
            build_frame(module, Builder::before(block.start()), last, None, own)?;
        }
        if !locals.is_empty() {
            let builder = Builder::before(function.start());
            let before = builder.call(top, &[]);
            build_frame(module, builder, push, Some(before), locals)?;
            function
                .returns()
                .into_iter()
                .for_each(|end| _ = Builder::before(end).call(pop, &[before]));
        }
    }
    Ok(())
}

/// The uses of `alloca`, if the function never gets out of a block that has one.
fn dead_end_users(alloca: Value<'_>) -> Option<Vec<Value<'_>>> {
    let mut users = alloca.users();
    users.retain(|user| !user.intrinsic().is_some_and(|name| name.starts_with("lifetime.")));
    let is_last = |user: &Value<'_>| {
        user.block().end().is(Opcode::LLVMUnreachable) && !user.is(Opcode::LLVMPHI)
    };
    users.iter().all(is_last).then_some(users)
}

/// Gives each dead end a local of its own where the optimizer has had them share one.
fn separate_dead_ends(function: Value<'_>) {
    for alloca in function.instructions().into_iter().filter(|each| each.is(Opcode::LLVMAlloca)) {
        let mut own = HashMap::new();
        for user in dead_end_users(alloca).unwrap_or_default() {
            let is_first = own.is_empty();
            let local = *own.entry(user.block()).or_insert_with(|| {
                if is_first { alloca } else { Builder::before(alloca).copy_of(alloca) }
            });
            for (index, _) in
                user.operands().into_iter().enumerate().filter(|&(_, operand)| operand == alloca)
            {
                user.set_operand(index, local);
            }
        }
    }
}

/// The dead end that is the only block to use `alloca`, once they are separated.
fn dead_end_of(alloca: Value<'_>) -> Option<Block<'_>> {
    Some(dead_end_users(alloca)?.first()?.block())
}

fn locals_to_move<'c>(
    module: &Module<'c>,
    function: Value<'c>,
    mut budget: u64,
    escapes: &mut Escapes<'c>,
) -> Result<Vec<Local<'c>>> {
    let mut locals = Vec::new();
    for alloca in function.instructions().into_iter().filter(|each| each.is(Opcode::LLVMAlloca)) {
        let count = alloca.operand(0).as_integer().ok_or_else(|| Error::Unsupported {
            function: function.rust_name(),
            what: "has a local whose size is known only at run time",
        })?;
        locals.push(Local { alloca, size: count * module.size_of(alloca.allocated_type()) });
    }
    locals.sort_by_key(|local| local.size);
    locals.retain(|local| {
        let moves = local.size > budget
            || local.alloca.alignment() > STACK_ALIGN
            || escapes.escapes(local.alloca);
        budget -= if moves { 0 } else { local.size };
        moves
    });
    Ok(locals)
}

/// Moves `locals` into a frame that `hook` takes, given `top` if it needs that, a size and an
/// alignment.
fn build_frame<'c>(
    module: &Module<'c>,
    builder: Builder<'c>,
    hook: Value<'c>,
    top: Option<Value<'c>>,
    mut locals: Vec<Local<'c>>,
) -> Result<()> {
    locals.sort_by_key(|local| std::cmp::Reverse(local.alloca.alignment()));
    let align = locals[0].alloca.alignment().max(STACK_ALIGN);
    let mut size = 0_u64;
    let mut place = |local: &Local<'c>| {
        let offset = size.next_multiple_of(local.alloca.alignment());
        size = offset + local.size;
        offset
    };
    let offsets: Vec<_> = locals.iter().map(&mut place).collect();

    let shape = [size, align].map(|number| module.context.int(64).constant(number));
    let frame = builder.call(hook, &top.into_iter().chain(shape).collect::<Vec<_>>());
    let moves = locals
        .iter()
        .zip(offsets)
        .map(|(local, offset)| (local.alloca, builder.offset(frame, offset)))
        .collect();
    generic_pointers::replace(module, frame.function(), moves)
}
