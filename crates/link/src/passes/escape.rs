//! Finds out whether the address of a local may reach anything but plain loads and stores of its
//! own thread. It trusts no attribute: a callee that keeps no copy may still use an atomic.

use std::collections::{HashMap, HashSet};

use crate::{
    Workaround,
    llvm::{
        Opcode::*,
        Predicate::{LLVMIntEQ, LLVMIntNE},
        Value,
    },
};

/// Intrinsics that only read or write through their pointers.
const HARMLESS: [&str; 6] =
    ["lifetime.", "memcpy.", "memmove.", "memset.", "assume", "experimental.noalias"];

/// Functions of the runtime or of `compiler_builtins` that do the same, though they compute with the addresses.
/// No caller uses the pointer that they return.
const HARMLESS_BUILTINS: [&str; 6] = ["memcpy", "memmove", "memset", "memcmp", "bcmp", "strlen"];

/// `infer-address-spaces` converts both sides of a comparison to the local's address space. For a
/// constant that is no private address, `cvta.to.local` wraps around, so `&local > 7` is false. The
/// check of `ptr::offset` in a debug build has such a comparison.
fn is_ordered_against_constant(comparison: Value<'_>) -> bool {
    !matches!(comparison.predicate(), LLVMIntEQ | LLVMIntNE)
        && comparison.operands().into_iter().any(Value::is_constant)
        && !Workaround::AddressComparisons.is_disabled()
}

#[derive(Default)]
pub struct Escapes<'c> {
    /// The verdicts on parameters.
    known: HashMap<Value<'c>, bool>,
}

impl<'c> Escapes<'c> {
    pub fn escapes(&mut self, pointer: Value<'c>) -> bool {
        let (mut seen, mut pending) = (HashSet::from([pointer]), vec![pointer]);
        while let Some(alias) = pending.pop() {
            for user in alias.users() {
                let harmless = match user.opcode() {
                    Some(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMPHI | LLVMSelect) => {
                        pending.extend(seen.insert(user).then_some(user));
                        user.ty().lanes().is_none()
                    }
                    Some(LLVMLoad) => !user.is_atomic(),
                    Some(LLVMStore) => !user.is_atomic() && user.operand(0) != alias,
                    Some(LLVMICmp) => !is_ordered_against_constant(user),
                    Some(LLVMCall) => !self.escapes_through(user, alias),
                    _ => false,
                };
                if !harmless {
                    return true;
                }
            }
        }
        false
    }

    fn escapes_through(&mut self, call: Value<'c>, pointer: Value<'c>) -> bool {
        if let Some(intrinsic) = call.intrinsic() {
            return !HARMLESS.iter().any(|name| intrinsic.starts_with(name));
        }
        let Some(callee) = call.callee() else {
            return !(call.is_empty_assembly() && call.ty().is_void());
        };
        if HARMLESS_BUILTINS.contains(&callee.name().as_str()) {
            return call.ty().address_space().is_some() && !call.users().is_empty();
        }
        let parameters = callee.parameters();
        let passed =
            call.arguments().into_iter().enumerate().filter(|&(_, argument)| argument == pointer);
        passed.into_iter().any(|(index, _)| {
            parameters.get(index).is_none_or(|&parameter| self.parameter_escapes(parameter))
        })
    }

    fn parameter_escapes(&mut self, parameter: Value<'c>) -> bool {
        if let Some(&verdict) = self.known.get(&parameter) {
            return verdict;
        }
        // A recursive call gets the safe answer.
        self.known.insert(parameter, true);
        let verdict = self.escapes(parameter);
        self.known.insert(parameter, verdict);
        verdict
    }
}
