//! Gives atomic operations the scope of one device.
//!
//! rustc and clang give them the system's scope, in which each would wait for the bus.

use crate::{Arch, llvm::Module};

const SYSTEM: &str = "";

/// LLVM's name for the scope of a whole device.
pub fn device_scope(arch: Arch) -> &'static str {
    match arch {
        Arch::Nvidia(_) | Arch::Spirv => "device",
        Arch::Amd(_) => "agent",
        Arch::Cpu => SYSTEM,
    }
}

/// Runs before inlining, while the runtime's few other scopes can be told by their functions.
pub fn narrow_scopes(module: &Module<'_>, arch: Arch) {
    for function in module.definitions() {
        let scope = match (function.name().as_str(), arch) {
            ("__gpu_rt_system_fence", _) => SYSTEM,
            ("__gpu_rt_arch_sync_warp", Arch::Amd(_)) => "wavefront",
            ("__gpu_rt_arch_sync_block", Arch::Amd(_)) => "workgroup",
            _ => device_scope(arch),
        };
        for instruction in function.instructions() {
            if instruction.is_atomic() && instruction.has_scope(SYSTEM) {
                instruction.set_scope(scope);
            }
        }
    }
}
