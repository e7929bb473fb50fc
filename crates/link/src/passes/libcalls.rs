//! Turns the operations that a GPU has no right instruction for into calls of `compiler_builtins`.
//!
//! Left to the back end, `1e30 % 7.0` is silently wrong, `sin` aborts LLVM, and
//! `memcpy` becomes a loop over single bytes at each call.

use super::{c, memory, symbols::HOST_LIBCALLS};
use crate::{
    Arch, Error, Result, Workaround,
    llvm::{Builder, Linkage, Module, Opcode::*, Type, Value, Visibility},
};

/// Intrinsics that have the name of their function in libm.
const LIBM: [&str; 17] = [
    "acos", "asin", "atan", "atan2", "cos", "cosh", "exp", "exp2", "ldexp", "log", "log10", "log2",
    "pow", "sin", "sinh", "tan", "tanh",
];

/// Intrinsics that are instructions on every GPU, but calls into libm on some hosts.
pub const LIBM_ON_HOST: [&str; 2] = ["fma", "round"];

/// A copy of a known length up to this stays inline.
const LONGEST_INLINE_COPY: u64 = 128;

pub fn run<'c>(
    module: &Module<'c>,
    arch: Arch,
    builtins: impl Fn() -> Result<Module<'c>>,
) -> Result<()> {
    c::names::run(module);
    memory::provide(module);
    if arch == Arch::Cpu {
        // Each definition brings its own signature.
        for name in HOST_LIBCALLS {
            module.declare(name, module.context.void().returned_from(&[]));
        }
        module.link(builtins()?)?;
        // Nothing calls them yet, so they would count as dead.
        for function in HOST_LIBCALLS.into_iter().filter_map(|name| module.function(name)) {
            function.set_linkage(Linkage::LLVMExternalLinkage, Visibility::LLVMHiddenVisibility);
        }
    }
    // A builtin may itself hold such an operation, so this goes on until nothing new comes in.
    let mut missing_before = Vec::new();
    loop {
        for instruction in module.instructions() {
            refuse_f128(instruction)?;
            lower_memory(module, instruction)
                .or_else(|| lower_arithmetic(module, instruction, arch));
        }
        let missing: Vec<_> = module
            .functions()
            .into_iter()
            .filter(|each| each.is_declaration())
            .map(Value::name)
            .collect();
        if missing.iter().all(|name| name.starts_with("llvm.") || missing_before.contains(name)) {
            return Ok(());
        }
        module.link(builtins()?)?;
        missing_before = missing;
    }
}

/// `compiler_builtins` has no functions for this unstable type on a GPU, and LLVM would abort.
fn refuse_f128(instruction: Value<'_>) -> Result<()> {
    let computes = matches!(
        instruction.opcode(),
        Some(
            LLVMFAdd
                | LLVMFSub
                | LLVMFMul
                | LLVMFDiv
                | LLVMFRem
                | LLVMFCmp
                | LLVMFPExt
                | LLVMFPTrunc
                | LLVMFPToSI
                | LLVMFPToUI
                | LLVMSIToFP
                | LLVMUIToFP
        )
    );
    if computes
        && [instruction, instruction.operand(0)]
            .iter()
            .any(|value| value.ty().float_bits() == Some(128))
    {
        return Err(Error::Unsupported {
            function: instruction.function().rust_name(),
            what: "computes with `f128`",
        });
    }
    Ok(())
}

fn lower_memory<'c>(module: &Module<'c>, call: Value<'c>) -> Option<()> {
    let intrinsic = call.intrinsic()?;
    let name = ["memcpy", "memmove", "memset"]
        .into_iter()
        .find(|name| intrinsic.starts_with(&format!("{name}.p")))?;
    if call.operand(2).as_integer().is_some_and(|len| len <= LONGEST_INLINE_COPY) {
        return None;
    }
    let (pointer, context) = (module.context.pointer(0), module.context);
    let source = if name == "memset" { context.int(32) } else { pointer };
    // The runtime has one function for both, which SPIR-V's lacks.
    let serves_both = name == "memcpy" && memory::is_provided(module);
    let name = if serves_both { "memmove" } else { name };
    let function = module.declare(name, pointer.returned_from(&[pointer, source, context.int(64)]));
    let builder = Builder::before(call);
    let fit = |(argument, to): (Value<'c>, Type<'c>)| match to.address_space() {
        Some(_) => builder.cast_pointer(argument, to),
        None => builder.resize(argument, to, false),
    };
    let arguments: Vec<_> =
        call.arguments().into_iter().zip(function.contents().parameters()).map(fit).collect();
    builder.call(function, &arguments);
    call.erase();
    Some(())
}

fn lower_arithmetic<'c>(module: &Module<'c>, instruction: Value<'c>, arch: Arch) -> Option<()> {
    let name = builtin_for(instruction, arch)?;
    let operands =
        if instruction.is(LLVMCall) { instruction.arguments() } else { instruction.operands() };
    // There are no functions for `f16`, and an `f64` has room for its results.
    let widen =
        |of: Type<'c>| if of.float_bits() == Some(16) { module.context.double() } else { of };
    let parameters: Vec<_> = operands.iter().map(|operand| widen(operand.ty().scalar())).collect();
    let signature = widen(instruction.ty().scalar()).returned_from(&parameters);
    let function = module.declare(&name, signature);

    let builder = Builder::before(instruction);
    let call = |operands: Vec<Value<'c>>| {
        let arguments: Vec<_> = operands
            .into_iter()
            .map(|operand| builder.convert_float(operand, widen(operand.ty())))
            .collect();
        builder.convert_float(
            builder.call_as(signature, function, &arguments),
            instruction.ty().scalar(),
        )
    };
    let result = match instruction.ty().lanes() {
        None => call(operands),
        Some(lanes) => (0..lanes).fold(instruction.ty().poison(), |vector, lane| {
            let lane = module.context.int(32).constant(lane.into());
            let element = |&operand: &Value<'c>| {
                operand.ty().lanes().map_or(operand, |_| builder.extract(operand, lane))
            };
            builder.insert(vector, call(operands.iter().map(element).collect()), lane)
        }),
    };
    instruction.replace_with(result);
    Some(())
}

/// The name of the function that does what `instruction` does, if it needs one.
fn builtin_for(instruction: Value<'_>, arch: Arch) -> Option<String> {
    let result = instruction.ty().scalar();
    let source = || instruction.operand(0).ty().scalar();
    let wide = |of: Type<'_>| (of.int_bits() == Some(128)).then_some("ti");
    let mode = |of: Type<'_>| of.float_bits().map(|bits| if bits == 32 { "sf" } else { "df" });
    let libm = |name: &str| {
        result.float_bits().map(|bits| format!("{name}{}", if bits == 32 { "f" } else { "" }))
    };
    // These saturate, so they serve the plain conversions and the saturating ones.
    let to_integer =
        |sign: &str| Some(format!("__fix{sign}{1}{0}", wide(result)?, mode(source())?));
    let to_float = |sign: &str| Some(format!("__float{sign}{}{}", wide(source())?, mode(result)?));
    let divide = |name: &str| Some(format!("__{name}{}3", wide(result)?));

    match instruction.opcode()? {
        LLVMFRem if Workaround::FloatRemainder.is_disabled() => None,
        LLVMCall if Workaround::MathLibcalls.is_disabled() => None,
        LLVMFRem => libm("fmod"),
        LLVMSDiv => divide("div"),
        LLVMUDiv => divide("udiv"),
        LLVMSRem => divide("mod"),
        LLVMURem => divide("umod"),
        LLVMSIToFP => to_float(""),
        LLVMUIToFP => to_float("un"),
        LLVMFPToSI => to_integer(""),
        LLVMFPToUI => to_integer("uns"),
        LLVMCall => match instruction.intrinsic()?.split('.').next()? {
            "fptosi" => to_integer(""),
            "fptoui" => to_integer("uns"),
            "powi" => Some(format!("__powi{}2", mode(result)?)),
            name if LIBM.contains(&name) || (arch == Arch::Cpu && LIBM_ON_HOST.contains(&name)) => {
                libm(name)
            }
            _ => None,
        },
        _ => None,
    }
}
