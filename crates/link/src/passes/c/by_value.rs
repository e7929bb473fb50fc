//! Has each function make its own copy of a structure that it takes by value.
//!
//! On NVIDIA the back end would make that copy, in private memory, after `second_stack` has had
//! its look. Its address could then escape, and its size would count against no stack.

use super::is_c;
use crate::{
    Error, Result,
    llvm::{Builder, Module, Opcode, Type, Value},
};

const BY_VALUE: &str = "byval";

pub fn run<'c>(module: &Module<'c>, function: Value<'c>) {
    for (index, parameter) in function.parameters().into_iter().enumerate() {
        let Some(contents) = function.parameter_type(index, BY_VALUE) else { continue };
        let alignment = function.parameter_alignment(index);
        let copy = function.add_local(contents, alignment);
        parameter.replace_uses_with(copy);
        let size = module.context.int(64).constant(module.size_of(contents));
        Builder::before(function.start()).copy_aligned(copy, parameter, size, alignment);
        function.remove_parameter_attribute(index, BY_VALUE);
    }
    for call in function.instructions().into_iter().filter(|each| each.is(Opcode::LLVMCall)) {
        for index in 0..call.arguments().len() {
            call.remove_parameter_attribute(index, BY_VALUE);
        }
    }
}

/// Refuses a program that may pass a structure by value between Rust and C through a pointer to a
/// function. The two spell that differently, and `signatures` can fit only a direct call.
pub fn refuse_indirect<'c>(module: &Module<'c>) -> Result<()> {
    // For AMD, rustc's code does not show where it passes a structure.
    if module.triple().starts_with("amdgcn") {
        return Ok(());
    }
    let has_structure = |side: Value<'c>, signature: Type<'c>| {
        let mut types = signature.parameters().into_iter().chain([signature.result()]).enumerate();
        types.any(|(index, of)| {
            (of.is_aggregate() && !of.is_pair()) || side.parameter_type(index, BY_VALUE).is_some()
        })
    };
    let mut calls = module.instructions();
    calls.retain(|&call| call.is_indirect_call() && has_structure(call, call.call_type()));
    for function in module.definitions() {
        if has_structure(function, function.contents())
            && function.users().len() > function.calls().len()
            && let Some(call) = calls.iter().find(|call| is_c(call.function()) != is_c(function))
        {
            let (caller, callee) = (call.function().rust_name(), function.rust_name());
            let what =
                format!("a pointer that may pass a structure by value to or from `{callee}`");
            return Err(Error::UnsupportedInC { user: caller, what });
        }
    }
    Ok(())
}

/// Refuses a call between Rust and C that passes a structure of one pointer for AMD. Clang passes
/// that pointer, and rustc the structure's address, so `signatures` sees no difference.
pub fn refuse_lone_pointers(module: &Module<'_>) -> Result<()> {
    if !module.triple().starts_with("amdgcn") {
        return Ok(());
    }
    // Clang marks each parameter that the source has as a pointer, but not in calls of its own.
    let is_from_source = |function: &Value<'_>| !function.name().starts_with("__");
    for callee in module.definitions().into_iter().filter(is_from_source) {
        for call in callee.calls().into_iter().filter(|call| is_c(call.function()) != is_c(callee))
        {
            let side = if is_c(callee) { callee } else { call };
            let is_structure = |(index, of): (usize, Type<'_>)| {
                of.address_space().is_some()
                    && !["noundef", "sret"].iter().any(|mark| side.parameter_has(index, mark))
            };
            let signature = if is_c(callee) { callee.contents() } else { call.call_type() };
            if signature.parameters().into_iter().enumerate().any(is_structure) {
                let what =
                    format!("a structure by value in a call of `{}` for AMD", callee.rust_name());
                return Err(Error::UnsupportedInC { user: call.function().rust_name(), what });
            }
        }
    }
    Ok(())
}
