//! Turns off machine-level common subexpression elimination for AMD's back end.
//!
//! Where a `select` and a branch have the same uniform condition, that pass has both depend on one
//! `s_and`, and a later peephole deletes it as needless for the branch. The `select` then reads a
//! stale condition code, which can make a loop over `k..=n` endless
//! (<https://github.com/llvm/llvm-project/issues/215745>). The peephole cannot be turned off.

use std::sync::{PoisonError, RwLock};

use crate::{
    Arch, Result,
    llvm::{self, Machine, Module},
};

/// LLVM's options are global, so no other back end may run while this one is set.
static OPTION_LOCK: RwLock<()> = RwLock::new(());

/// [`Machine::emit`], with the option that `arch` needs.
pub fn emit_code(
    machine: &Machine,
    module: Module<'_>,
    arch: Arch,
    is_assembly: bool,
) -> Result<Vec<u8>> {
    if !matches!(arch, Arch::Amd(_)) {
        let _guard = OPTION_LOCK.read().unwrap_or_else(PoisonError::into_inner);
        return machine.emit(module, is_assembly);
    }
    let _guard = OPTION_LOCK.write().unwrap_or_else(PoisonError::into_inner);
    llvm::set_option(c"-disable-machine-cse=true");
    let code = machine.emit(module, is_assembly);
    llvm::set_option(c"-disable-machine-cse=false");
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A triangular loop nest, whose inner loop ends at the result of a `select`.
    const REPRODUCER: &str = "
        define amdgpu_kernel void @f(ptr addrspace(1) %data, i64 %n) {
        entry:
            br label %outer
        outer:
            %k = phi i64 [1, %entry], [%next_k, %latch]
            %previous_k = add i64 %k, -1
            %is_empty = icmp sgt i64 %k, %n
            %last = select i1 %is_empty, i64 %previous_k, i64 %n
            br i1 %is_empty, label %latch, label %inner
        inner:
            %r = phi i64 [%k, %outer], [%next_r, %inner]
            store volatile i64 %r, ptr addrspace(1) %data
            %next_r = add i64 %r, 1
            %is_inner_done = icmp eq i64 %r, %last
            br i1 %is_inner_done, label %latch, label %inner
        latch:
            store volatile i64 %previous_k, ptr addrspace(1) %data
            %next_k = add i64 %k, 1
            %is_outer_done = icmp eq i64 %k, %n
            br i1 %is_outer_done, label %exit, label %outer
        exit:
            ret void
        }";

    /// Whether the `select` reads a condition code that an `s_and` has set, if the code is emitted
    /// with the option of `option_arch`.
    fn is_condition_code_set(option_arch: Arch) -> bool {
        llvm::load_for_test();
        let (context, machine) = (llvm::Context::new(), Arch::Amd("gfx942").machine().unwrap());
        let module = context.parse("test", REPRODUCER.as_bytes()).unwrap();
        machine.adopt(&module);
        let code = String::from_utf8(emit_code(&machine, module, option_arch, true).unwrap());
        let code = code.unwrap();
        let (before_select, _) = code.split_once("s_cselect_b32").expect(&code);
        let (_, after_comparison) = before_select.rsplit_once("v_cmp_").expect(&code);
        after_comparison.contains("s_and_b64")
    }

    #[test]
    fn llvm_still_needs_the_workaround() {
        assert!(!is_condition_code_set(Arch::Cpu), "check whether `machine_cse` can be deleted");
    }

    #[test]
    fn keeps_the_condition_code_and_restores_the_option() {
        let before = is_condition_code_set(Arch::Cpu);
        assert!(is_condition_code_set(Arch::Amd("gfx942")));
        assert_eq!(is_condition_code_set(Arch::Cpu), before);
    }
}
