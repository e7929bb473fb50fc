//! Computes with integers of unusual widths, such as `u128` or LLVM's own `i24`, in 64-bit limbs.
//!
//! SPIR-V has them only by an extension that most validators refuse, and with it the back end
//! silently drops the high bits of a constant.
//!
//! Each operation is replaced by itself, between calls that pack and unpack limbs. Once `carriers`
//! has done the same for what only passes values on, [`finish`] cancels those calls.

mod intrinsics;
mod limbs;

use self::limbs::Limbs;
use crate::{
    Error, Result,
    llvm::{Builder, Module, Opcode::*, Type, Value},
};

const PACK: &str = "__gpu_rt_pack.";
const UNPACK: &str = "__gpu_rt_unpack.";

fn is_odd(of: Type<'_>) -> bool {
    of.int_bits().is_some_and(|bits| ![1, 8, 16, 32, 64].contains(&bits))
}

fn touches_odd(instruction: Value<'_>) -> bool {
    is_odd(instruction.ty()) || instruction.operands().iter().any(|operand| is_odd(operand.ty()))
}

/// The structure that has the limbs of `of`, if that is an unusual integer.
pub fn carrier<'c>(module: &Module<'c>, of: Type<'c>) -> Option<Type<'c>> {
    let count = of.int_bits().filter(|_| is_odd(of))?.div_ceil(64) as usize;
    Some(module.context.structure(&vec![module.context.int(64); count]))
}

/// Casts between an unusual integer and its [`carrier`], either way.
pub fn convert<'c>(
    module: &Module<'c>,
    builder: &Builder<'c>,
    value: Value<'c>,
    to: Type<'c>,
) -> Value<'c> {
    let name = if is_odd(to) { format!("{PACK}{to}") } else { format!("{UNPACK}{}", value.ty()) };
    builder.call(module.declare(&name, to.returned_from(&[value.ty()])), &[value])
}

pub fn run(module: &Module<'_>) -> Result<()> {
    intrinsics::run(module);
    for instruction in module.instructions().into_iter().filter(|&each| touches_odd(each)) {
        let is_carried = match instruction.opcode() {
            Some(LLVMPHI | LLVMSelect | LLVMRet | LLVMInsertValue | LLVMExtractValue) => true,
            _ => instruction.callee().is_some_and(|callee| !callee.is_declaration()),
        };
        if !is_carried {
            let new = Limbs::before(module, instruction).compute(instruction);
            instruction.replace_with(new.ok_or_else(|| Error::NotInSpirv {
                function: instruction.function().rust_name(),
                what: "a rare operation on an integer of an unusual width",
            })?);
        }
    }
    Ok(())
}

pub fn finish(module: &Module<'_>) {
    let calls = |prefix: &str| -> Vec<_> {
        let markers = module.functions().into_iter().filter(|each| each.name().starts_with(prefix));
        markers.flat_map(Value::calls).collect()
    };
    for unpack in calls(UNPACK) {
        let (value, builder) = (unpack.operand(0), Builder::before(unpack));
        // What is not packed is a constant, so these instructions fold.
        let limb = |index: u64| {
            let shifted = builder.binary(LLVMLShr, value, value.ty().constant(64 * index));
            builder.resize(shifted, module.context.int(64), false)
        };
        let count = unpack.ty().fields().len() as u64;
        unpack.replace_with(match value.is(LLVMCall) {
            true => value.operand(0),
            false => builder.aggregate(unpack.ty(), &(0..count).map(limb).collect::<Vec<_>>()),
        });
    }
    calls(PACK).into_iter().for_each(|pack| pack.replace_with(pack.ty().poison()));
}
