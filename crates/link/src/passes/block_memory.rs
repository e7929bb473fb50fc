//! Gives the address of the block's dynamically sized shared memory, whose address space Rust
//! cannot name. The loader gives the size at launch.

use gpu_rt_abi::grid::DYNAMIC_SHARED_ALIGN;

use super::undefined::BLOCK_MEMORY;
use crate::{
    Arch, Result,
    llvm::{Builder, Module, Value},
};

/// The number is the same for NVIDIA's shared memory and AMD's local data share.
pub const SHARED_SPACE: u32 = 3;

/// The primitive by which a thread finds its context. It stays a call until the end, and so shows
/// which kernels need the runtime.
pub const FOR_CONTEXTS: &str = "__gpu_rt_arch_block_memory";

/// The same for the program's shared slices.
pub const FOR_PROGRAM: &str = "__gpu_rt_link_dynamic_memory";

/// The CPU device's definition.
pub const CPU_HOOK: &str = "__gpu_rt_cpu_block_memory";

pub fn start<'c>(module: &Module<'c>, builder: &Builder<'c>, arch: Arch) -> Result<Value<'c>> {
    if arch == Arch::Cpu {
        return Ok(builder.call(module.hook(CPU_HOOK)?, &[]));
    }
    let memory = module.variable(BLOCK_MEMORY).unwrap_or_else(|| {
        let memory =
            module.add_variable(BLOCK_MEMORY, module.context.int(8).array(0), SHARED_SPACE);
        memory.set_alignment(DYNAMIC_SHARED_ALIGN as u64);
        memory
    });
    Ok(memory.constant_cast(module.context.pointer(0)))
}

/// Replaces the calls of `primitive`.
pub fn resolve(module: &Module<'_>, primitive: &str, arch: Arch) -> Result<()> {
    for call in module.calls_of(primitive) {
        call.replace_with(start(module, &Builder::before(call), arch)?);
    }
    Ok(())
}
