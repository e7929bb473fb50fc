//! Fits libm, which is written for a processor that it knows nothing of, to a GPU.
//!
//! Without this pass, a square root or a fused multiplication inside it takes a hundred integer
//! instructions, and a region that calls `exp` takes several times the registers that it needs.
//! No result changes: each operation that becomes an instruction has only one right answer.

use super::{BUILTIN, libcalls::LIBM_ON_HOST};
use crate::{
    Arch, Result,
    llvm::{Builder, Machine, Module, Opcode::*, Value},
};

/// The functions of `compiler_builtins`' copy, and of the crate.
const PATHS: [&str; 2] = ["compiler_builtins::math::libm_math::", "libm::math::"];

/// The functions that have an intrinsic of their name, and their numbers of parameters.
const INSTRUCTIONS: [(&str, usize); 7] =
    [("sqrt", 1), ("fma", 3), ("floor", 1), ("ceil", 1), ("trunc", 1), ("rint", 1), ("round", 1)];

/// Reduces the huge arguments of trigonometric functions. It is long, and seldom runs.
const COLD: &str = "rem_pio2_large";

/// The instructions that a kernel may take in.
const BUDGET: usize = 4000;

const TIDY: &str = "sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg";

/// The name of one of libm's functions that lies directly in one of its modules.
fn name_in_libm(function: Value<'_>) -> Option<String> {
    let path = function.name().contains("libm").then(|| function.rust_name())?;
    let (_, name) = PATHS.iter().find_map(|start| path.strip_prefix(start))?.split_once("::")?;
    Some(name.into())
}

/// Before optimizing, for the program and for the builtins.
pub fn prepare(module: &Module<'_>, arch: Arch) {
    for function in module.definitions() {
        let name = name_in_libm(function);
        if name.is_some() || function.has_attribute(BUILTIN) {
            drop_forced_results(function);
        }
        name.inspect(|name| _ = use_instruction(module, function, name, arch));
    }
}

/// libm computes some results only to raise a flag, of which a GPU has none. It keeps each alive by
/// a volatile load from a local, and that would give the function a frame.
fn drop_forced_results(function: Value<'_>) {
    let is_forced = |load: &Value<'_>| {
        load.is(LLVMLoad)
            && load.is_volatile()
            && load.operand(0).is(LLVMAlloca)
            && load.users().is_empty()
    };
    function.instructions().into_iter().filter(is_forced).for_each(Value::erase);
}

fn use_instruction<'c>(
    module: &Module<'c>,
    function: Value<'c>,
    name: &str,
    arch: Arch,
) -> Option<()> {
    let float = function.contents().result();
    let name = if float.float_bits()? == 32 { name.strip_suffix('f')? } else { name };
    let &(name, count) = INSTRUCTIONS.iter().find(|(known, _)| *known == name)?;
    // On the CPU device, these intrinsics lead back here.
    if function.contents().parameters() != vec![float; count]
        || (arch == Arch::Cpu && LIBM_ON_HOST.contains(&name))
    {
        return None;
    }
    let intrinsic = module.intrinsic(&format!("llvm.{name}"), &[float]);
    for call in function.calls() {
        call.replace_with(Builder::before(call).call(intrinsic, &call.arguments()));
    }
    Some(())
}

fn is_math(function: Value<'_>) -> bool {
    let is_inside = |each: Value<'_>| each.name().contains("compiler_builtins4math");
    // Each function's C name only passes its arguments on.
    function.has_attribute(BUILTIN)
        && (is_inside(function) || function.start().callee().is_some_and(is_inside))
        && name_in_libm(function).is_none_or(|name| name != COLD)
}

/// Once the builtins are there: inlines libm into the regions' `kernels`.
pub fn inline<'c>(module: &Module<'c>, kernels: &[Value<'c>], machine: &Machine) -> Result<()> {
    let mut budgets = vec![BUDGET; kernels.len()];
    loop {
        let mut has_grown = false;
        for (kernel, budget) in kernels.iter().zip(&mut budgets) {
            for call in kernel.instructions() {
                // A call that has the flag already is one that LLVM has refused.
                if let Some(callee) = call.callee().filter(|&callee| is_math(callee))
                    && let Some(rest) = budget.checked_sub(callee.instructions().len())
                    && !call.has_flag("alwaysinline")
                {
                    callee.remove_flag("noinline");
                    call.add_flag("alwaysinline");
                    (*budget, has_grown) = (rest, true);
                }
            }
        }
        if !has_grown {
            break;
        }
        machine.optimize(module, "always-inline")?;
    }
    let grown = kernels.iter().zip(budgets).filter(|&(_, budget)| budget != BUDGET);
    grown.into_iter().try_for_each(|(&kernel, _)| machine.optimize_function(module, kernel, TIDY))
}
