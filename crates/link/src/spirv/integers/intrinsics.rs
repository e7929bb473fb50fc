//! Spells intrinsics as plain operations, where their integers have an unusual width.
//!
//! Those that report an overflow go at any width. The back end leaves an intrinsic as an import for
//! the consumer to restore, which Khronos's translator cannot do if it returns a structure.

use super::is_odd;
use crate::llvm::{Builder, Module, Opcode::*, Predicate::*, Value};

pub fn run(module: &Module<'_>) {
    for call in module.instructions() {
        let Some((name, _)) = call.intrinsic().and_then(|name| {
            name.rsplit_once(".i").map(|(name, bits)| (name.to_owned(), bits.to_owned()))
        }) else {
            continue;
        };
        if (is_odd(call.operand(0).ty()) || name.ends_with(".with.overflow"))
            && let Some(value) = spell(module, call, &name)
        {
            call.replace_with(value);
        }
    }
}

fn spell<'c>(module: &Module<'c>, call: Value<'c>, name: &str) -> Option<Value<'c>> {
    let (builder, left, right) = (Builder::before(call), call.operand(0), call.operand(1));
    let (of, bits, signed) = (left.ty(), left.ty().int_bits()?, name.starts_with('s'));
    let is_less =
        |one, other| builder.compare(if signed { LLVMIntSLT } else { LLVMIntULT }, one, other);
    // The wrapped result, whether it is wrong, and the exact one at twice the width.
    let checked = |opcode| {
        let widen = |value| builder.resize(value, module.context.int(2 * bits), signed);
        let exact = builder.binary(opcode, widen(left), widen(right));
        let wrapped = builder.resize(exact, of, signed);
        (wrapped, builder.compare(LLVMIntNE, widen(wrapped), exact), exact)
    };
    Some(match name.get(1..)?.split_once('.').unwrap_or((&name[1..], "")) {
        (operation @ ("add" | "sub" | "mul"), kind @ ("with.overflow" | "sat")) => {
            let opcode = match operation {
                "add" => LLVMAdd,
                "sub" => LLVMSub,
                _ => LLVMMul,
            };
            let (wrapped, overflows, exact) = checked(opcode);
            if kind != "sat" {
                return Some(builder.aggregate(call.ty(), &[wrapped, overflows]));
            }
            let ones = builder.binary(LLVMSub, of.zero(), of.constant(1));
            let most = builder.binary(LLVMLShr, ones, of.constant(signed.into()));
            let is_negative = builder.compare(LLVMIntSLT, exact, exact.ty().zero());
            let limit = builder.select(is_negative, builder.binary(LLVMXor, most, ones), most);
            builder.select(overflows, limit, wrapped)
        }
        ("min", _) => builder.select(is_less(left, right), left, right),
        ("max", _) => builder.select(is_less(left, right), right, left),
        ("cmp", _) => {
            let number = |truth| builder.resize(truth, call.ty(), false);
            builder.binary(LLVMSub, number(is_less(right, left)), number(is_less(left, right)))
        }
        _ if name == "abs" => {
            let negated = builder.binary(LLVMSub, of.zero(), left);
            builder.select(builder.compare(LLVMIntSLT, left, of.zero()), negated, left)
        }
        _ if name == "fshl" || name == "fshr" => {
            let wide = module.context.int(2 * bits);
            let [high, low] = [left, right].map(|value| builder.resize(value, wide, false));
            let width = wide.constant(bits.into());
            let both = builder.binary(LLVMOr, builder.binary(LLVMShl, high, width), low);
            let amount = builder.resize(call.operand(2), module.context.int(64), false);
            let amount = builder.binary(LLVMURem, amount, amount.ty().constant(bits.into()));
            let amount = builder.resize(amount, wide, false);
            let amount =
                if name == "fshl" { builder.binary(LLVMSub, width, amount) } else { amount };
            builder.resize(builder.binary(LLVMLShr, both, amount), of, false)
        }
        _ => return None,
    })
}
