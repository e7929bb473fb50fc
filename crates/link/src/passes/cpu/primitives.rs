//! Puts the CPU device's primitives in the place of NVIDIA's.

use gpu_rt_abi::cpu::PROCESSOR;

use crate::{Error, Result, llvm::Module, passes::block_memory::FOR_CONTEXTS};

pub fn run(module: &Module<'_>) -> Result<()> {
    for function in module.functions() {
        let name = function.name();
        let primitive = name.strip_prefix("__gpu_rt_arch_").filter(|_| name != FOR_CONTEXTS);
        let Some(primitive) = primitive else { continue };
        let replacement = module.hook(&format!("__gpu_rt_cpu_{primitive}"))?;
        // Its call into the simulator is the barrier now, so that is what must not be copied.
        for call in replacement.instructions().into_iter().filter(|call| call.is_indirect_call()) {
            call.add_flag("convergent");
        }
        function.replace_uses_with(replacement);
        function.delete();
    }
    module.variable(PROCESSOR).ok_or(Error::NoRuntime)?.make_host_thread_local();
    module.remove_dead_symbols()?;

    let native =
        module.functions().into_iter().filter(|function| function.name().starts_with("llvm.nvvm."));
    match native.flat_map(|intrinsic| intrinsic.calls()).next() {
        Some(call) => Err(Error::NvidiaOnly { function: call.function().rust_name() }),
        None => Ok(()),
    }
}
