//! Takes vectors apart. SPIR-V has only a few lengths of them, and no cast of one of `bool`s.

use crate::{
    Result,
    llvm::{Builder, Module, Opcode::*, Value},
};

pub fn run(module: &Module<'_>) -> Result<()> {
    module.optimize_for_any_target("function(expand-reductions)")?;
    for cast in module.instructions().into_iter().filter(|each| each.is(LLVMBitCast)) {
        if cast.ty().lanes().or(cast.operand(0).ty().lanes()).is_some() {
            by_way_of_integer(module, cast);
        }
    }
    module.optimize_for_any_target("function(scalarizer<load-store>,dce)")
}

/// Shifts the elements of the one side together, and those of the other side out.
fn by_way_of_integer<'c>(module: &Module<'c>, cast: Value<'c>) {
    let (builder, from, to) = (Builder::before(cast), cast.operand(0), cast.ty());
    let [from_bits, to_bits] =
        [from.ty().scalar(), to.scalar()].map(|of| of.int_bits().or(of.float_bits()).unwrap_or(64));
    let whole = module.context.int(from_bits * from.ty().lanes().unwrap_or(1));
    let index = |lane: u32| module.context.int(32).constant(lane.into());
    let shift = |opcode, value, by: u32| builder.binary(opcode, value, whole.constant(by.into()));

    let bits = (0..from.ty().lanes().unwrap_or(1)).fold(whole.zero(), |bits, lane| {
        let element = from.ty().lanes().map_or(from, |_| builder.extract(from, index(lane)));
        let element = builder.cast(LLVMBitCast, element, module.context.int(from_bits));
        let element = builder.resize(element, whole, false);
        builder.binary(LLVMOr, bits, shift(LLVMShl, element, lane * from_bits))
    });
    let element = |lane| {
        let element = shift(LLVMLShr, bits, lane * to_bits);
        builder.cast(
            LLVMBitCast,
            builder.resize(element, module.context.int(to_bits), false),
            to.scalar(),
        )
    };
    cast.replace_with(match to.lanes() {
        None => element(0),
        Some(lanes) => (0..lanes)
            .fold(to.poison(), |vector, lane| builder.insert(vector, element(lane), index(lane))),
    });
}
