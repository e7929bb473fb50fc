//! The passes. Each opens with the fault that it prevents; `lower` has their order.

pub mod aborts;
pub mod allocator;
pub mod amd_inputs;
pub mod amd_signed_zeros;
pub mod atomics;
pub mod block_memory;
pub mod c;
pub mod call_graph;
pub mod cpu;
pub mod cyclic_statics;
mod escape;
pub mod exports;
pub mod finished;
pub mod fixed_frames;
pub mod float_selects;
mod generic_pointers;
pub mod init_arrays;
pub mod kernels;
pub mod known_branches;
pub mod late_addresses;
pub mod libcalls;
pub mod math;
pub mod memory;
pub mod phi_hoists;
pub mod regions;
pub mod retarget;
pub mod second_stack;
pub mod shared;
pub mod signatures;
pub mod stack_checks;
pub mod stack_needs;
pub mod symbols;
pub mod thread_locals;
pub mod twins;
pub mod undefined;
pub mod wide_shifts;

use crate::llvm::{Module, Value};

/// Defines a constant that the runtime has declared as `name`, with whatever type.
fn define_constant<'c>(module: &Module<'c>, name: &str, value: Value<'c>, align: u64) -> Value<'c> {
    // On amdgcn a static lies in the global address space; elsewhere, in the generic one.
    let space = module.triple().starts_with("amdgcn").into();
    let constant = module.add_variable("", value.ty(), space);
    constant.set_initializer(value);
    constant.set_constant(true);
    constant.set_alignment(align);
    constant.make_local();
    if let Some(declaration) = module.variable(name).filter(|found| found.is_declaration()) {
        declaration.replace_uses_with(constant.constant_cast(declaration.ty()));
        declaration.delete();
    }
    constant.set_name(name);
    constant
}

/// The functions and variables whose addresses a constant holds.
fn symbols_in(constant: Value<'_>) -> Vec<Value<'_>> {
    if constant.is_function() || constant.is_variable() {
        return vec![constant];
    }
    // An integer with symbols in it is the distance between two, in a table for the host.
    if constant.ty().int_bits().is_some() {
        return Vec::new();
    }
    constant.operands().into_iter().flat_map(symbols_in).collect()
}

/// An attribute of the functions of `compiler_builtins`.
pub const BUILTIN: &str = "gpu-rt-builtin";

/// Whether the function is at either end of any chain of calls: a region's kernel, or a builtin.
/// Its frame then fits the room past the hardware stack's limit, and needs no help from the runtime.
fn has_known_frame(function: Value<'_>) -> bool {
    function.has_attribute(BUILTIN) || regions::is_kernel(function)
}
