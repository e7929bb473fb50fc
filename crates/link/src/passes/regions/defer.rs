//! Takes the panics out of a kernel, and leaves them to the thread that waits for it.
//!
//! In place of the call, the thread copies its arguments to a record of the caller's, with the
//! locals that they point to, and ends. So a bounds check or an `assert!` costs one branch.

use std::collections::HashMap;

use gpu_rt_abi::region::PANIC_OPERAND_BYTES;

use crate::{
    Result,
    llvm::{Builder, Module, Opcode::*, Type, Value},
};

/// The alignment of the record.
const ALIGN: u64 = 16;

/// Whether this is a function of the standard library that ends the program, which it does as well
/// on any thread.
pub fn is_deferrable(function: Value<'_>) -> bool {
    function.has_flag("noreturn") && {
        let name = function.rust_name();
        ["core::", "alloc::", "std::"].iter().any(|library| name.starts_with(library))
            && (function.has_flag("cold") || name.contains("panic") || name.contains("process::"))
    }
}

/// The function that makes a deferred call on the waiting thread: a switch over the callees.
pub struct Replay<'m, 'c> {
    module: &'m Module<'c>,
    switch: Option<Value<'c>>,
    sites: HashMap<Value<'c>, u64>,
}

/// Deals out the room of a record.
#[derive(Default)]
struct Layout(u64);

impl Layout {
    fn place(&mut self, size: u64, align: u64) -> u64 {
        let offset = self.0.next_multiple_of(align);
        self.0 = offset + size;
        offset
    }

    /// The offset and the alignment for each of a function's arguments.
    fn arguments<'c>(&mut self, module: &Module<'c>, types: &[Type<'c>]) -> Vec<(u64, u64)> {
        let place = |&of: &Type<'c>| {
            let align = module.size_of(of).next_power_of_two().min(ALIGN);
            (self.place(module.size_of(of), align), align)
        };
        types.iter().map(place).collect()
    }
}

impl<'m, 'c> Replay<'m, 'c> {
    pub fn new(module: &'m Module<'c>) -> Self {
        let switch = module.function("__gpu_rt_link_replay").map(|replay| {
            let (builder, otherwise) = (Builder::define(replay), Builder::append_block(replay));
            ["cold", "noinline"].into_iter().for_each(|flag| replay.add_flag(flag));
            builder.switch(replay.parameters()[0], otherwise.unreachable().block())
        });
        Self { module, switch, sites: HashMap::new() }
    }

    /// The number under which `callee` is replayed.
    fn site(&mut self, switch: Value<'c>, callee: Value<'c>) -> Value<'c> {
        let (number, int) = (self.sites.len() as u64 + 1, self.module.context.int(32));
        int.constant(*self.sites.entry(callee).or_insert_with(|| {
            let (builder, record) =
                (Builder::append_block(switch.function()), switch.function().parameters()[1]);
            let types = callee.contents().parameters();
            let places = Layout::default().arguments(self.module, &types);
            let load =
                |(of, (offset, align))| builder.load(of, builder.offset(record, offset), align);
            builder.call(callee, &types.into_iter().zip(places).map(load).collect::<Vec<_>>());
            switch.add_case(int.constant(number), builder.unreachable().block());
            number
        }))
    }

    /// `record` is the address of the caller's.
    pub fn take_panics(&mut self, kernel: Value<'c>, record: Value<'c>) -> Result<()> {
        let Some(switch) = self.switch else { return Ok(()) };
        let (begin, end) =
            (self.module.hook("__gpu_rt_defer_begin")?, self.module.hook("__gpu_rt_defer_end")?);
        for call in kernel.instructions() {
            let Some(callee) = call
                .callee()
                .filter(|&callee| is_deferrable(callee) && callee.contents() == call.call_type())
            else {
                continue;
            };
            let Some(plan) = Plan::of(self.module, call) else { continue };
            let builder = Builder::before(call);
            let record = builder.call(begin, &[record]);
            plan.write(self.module, &builder, record, call);
            builder.call(end, &[record, self.site(switch, callee)]);
            call.erase();
        }
        Ok(())
    }
}

/// The local that `pointer` leads into, if that is plain to see.
fn home(pointer: Value<'_>) -> Option<Value<'_>> {
    match pointer.opcode()? {
        LLVMAlloca => Some(pointer),
        LLVMGetElementPtr | LLVMAddrSpaceCast => home(pointer.operand(0)),
        _ => None,
    }
}

/// What goes into the record for one call.
///
/// Any address of a local that this misses is stored as it is. The local then moves to the second
/// stack, which is right too, only dearer.
struct Plan<'c> {
    arguments: Vec<(u64, u64)>,
    /// Each local that is copied, with its offset and its size.
    locals: Vec<(Value<'c>, u64, u64)>,
    /// The stores before the call that put the address of one local into another.
    links: Vec<Value<'c>>,
}

impl<'c> Plan<'c> {
    fn of(module: &Module<'c>, call: Value<'c>) -> Option<Self> {
        let mut before = call.block().instructions();
        before.truncate(before.iter().position(|&each| each == call)?);
        let reads_local = |each: &Value<'c>| {
            let is_marker = each.intrinsic().is_some_and(|name| name.starts_with("lifetime."));
            (each.is(LLVMLoad) || each.is(LLVMCall))
                && !is_marker
                && each.operands().into_iter().any(|operand| home(operand).is_some())
        };
        let is_link = |each: &Value<'c>| {
            each.is(LLVMStore) && each.operands().into_iter().all(|operand| home(operand).is_some())
        };
        let links: Vec<_> =
            before.rsplit(reads_local).next()?.iter().copied().filter(is_link).collect();

        let mut layout = Layout::default();
        let arguments = layout.arguments(module, &call.call_type().parameters());
        // An address in any other space means nothing to the caller.
        let mut values =
            call.arguments().into_iter().chain(links.iter().map(|link| link.operand(0)));
        if values.any(|value| value.ty().address_space().is_some_and(|space| space != 0)) {
            return None;
        }
        let mut locals = Vec::<(_, _, _)>::new();
        let pointers =
            call.arguments().into_iter().chain(links.iter().flat_map(|link| link.operands()));
        for local in pointers.filter_map(home) {
            if !locals.iter().any(|&(known, ..)| known == local) {
                let size = local.operand(0).as_integer()? * module.size_of(local.allocated_type());
                let align = Some(local.alignment()).filter(|&align| align <= ALIGN)?;
                locals.push((local, layout.place(size, align), size));
            }
        }
        (layout.0 <= PANIC_OPERAND_BYTES as u64).then_some(Self { arguments, locals, links })
    }

    fn write(self, module: &Module<'c>, builder: &Builder<'c>, record: Value<'c>, call: Value<'c>) {
        let mut copies = HashMap::new();
        for (local, offset, size) in self.locals {
            let copy = builder.offset(record, offset);
            builder.copy_aligned(
                copy,
                local,
                module.context.int(64).constant(size),
                local.alignment(),
            );
            copies.insert(local, copy);
        }
        let moved =
            |value| if home(value).is_some() { rebase(builder, value, &copies) } else { value };
        for link in self.links {
            builder.store(moved(link.operand(0)), moved(link.operand(1)), link.alignment());
            link.erase();
        }
        for (argument, (offset, align)) in call.arguments().into_iter().zip(self.arguments) {
            builder.store(moved(argument), builder.offset(record, offset), align);
        }
    }
}

/// The place in a local's copy that `pointer` has in the local.
fn rebase<'c>(
    builder: &Builder<'c>,
    pointer: Value<'c>,
    copies: &HashMap<Value<'c>, Value<'c>>,
) -> Value<'c> {
    match pointer.opcode() {
        Some(LLVMGetElementPtr) => {
            builder.index_like(pointer, rebase(builder, pointer.operand(0), copies))
        }
        Some(LLVMAddrSpaceCast) => rebase(builder, pointer.operand(0), copies),
        _ => copies[&pointer],
    }
}
