//! Keeps AMD's back end from losing a value where divergent paths meet.
//!
//! As it nests a function's branches, it hoists what a `phi` takes from an `else` if that costs
//! nothing, as a truncation does. Unless the branch is a plain `if`, some lanes then silently get
//! garbage. So each such value goes through a `select` that is never hoisted, and whose condition
//! is known only to the instruction selector, which drops it again.

use std::collections::HashMap;

use crate::llvm::{Builder, Module, Opcode::*, Value};

pub fn run(module: &Module<'_>) {
    let context = module.context;
    let (flag, text, line) = (context.int(1), context.pointer(0), context.int(32));
    let signature = flag.returned_from(&[flag, text, text, line]);
    let identity = module.declare("llvm.annotation.i1.p0", signature);
    let arguments = [flag.constant(1), text.zero(), text.zero(), line.zero()];

    let (mut conditions, mut guarded) = (HashMap::new(), HashMap::new());
    for phi in module.instructions().into_iter().filter(|each| each.is(LLVMPHI)) {
        for (index, (value, block)) in phi.incoming().into_iter().enumerate() {
            if may_cost_nothing(value) {
                let builder = Builder::before(block.end());
                let always =
                    *conditions.entry(block).or_insert_with(|| builder.call(identity, &arguments));
                let guard = || builder.select(always, value, value.ty().zero());
                phi.set_operand(index, *guarded.entry((block, value)).or_insert_with(guard));
            }
        }
    }
}

/// The back end's own passes turn loads and a `phi` of vectors into extractions, which are free.
fn may_cost_nothing(value: Value<'_>) -> bool {
    value.ty().lanes().is_some()
        || !matches!(
            value.opcode(),
            None | Some(LLVMPHI | LLVMAdd | LLVMSub | LLVMICmp | LLVMSelect)
        )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Arch, llvm};

    /// LLVM 23 hoists `%hoisted` to `entry`, and then returns `%x` on the path through `first`
    /// and `second`.
    const REPRODUCER: &str = "
        declare void @effect()
        define i32 @f(i1 %a, i1 %b, i1 %c, i1 %d, i32 %x, i64 %y) {
        entry: br i1 %a, label %first, label %second
        first: br i1 %b, label %second, label %third
        second:
            call void @effect()
            br label %else
        third: br i1 %c, label %else, label %fourth
        fourth: br i1 %d, label %else, label %then
        then: br label %exit
        else:
            %hoisted = trunc i64 %y to i32
            br label %exit
        exit:
            %result = phi i32 [ %x, %then ], [ %hoisted, %else ]
            ret i32 %result
        }";

    /// Whether the structurizer moves the truncation to the entry block, after `prepare`.
    fn is_hoisted_after(prepare: fn(&Module<'_>)) -> bool {
        llvm::load_for_test();
        let (context, machine) = (llvm::Context::new(), Arch::Amd("gfx942").machine().unwrap());
        let module = context.parse("test", REPRODUCER.as_bytes()).unwrap();
        machine.adopt(&module);
        prepare(&module);
        machine.optimize(&module, "structurizecfg").unwrap();
        let entry = module.function("f").unwrap().blocks()[0];
        entry.instructions().into_iter().any(|instruction| instruction.is(LLVMTrunc))
    }

    #[test]
    fn llvm_still_needs_the_workaround() {
        assert!(is_hoisted_after(|_| {}), "check whether `phi_hoists` can be deleted");
    }

    #[test]
    fn prevents_the_hoist() {
        assert!(!is_hoisted_after(run));
    }
}
