//! Gives the three kernels what Rust cannot spell: launch bounds, and a thread's set-up.
//!
//! Without the bounds, nothing keeps `_begin` and `_end` from being launched on a whole grid, which
//! would run each constructor many times.

use gpu_rt_abi::{HANDOVER, KERNELS, MAX_BLOCK_THREADS, WORKERS};

use crate::{
    Arch, Error, Result,
    llvm::{Builder, Module, Value},
};

const C_CONVENTION: u32 = 0;

/// The three kernels, and the workers' if the program has it.
pub fn of_program<'c>(module: &Module<'c>) -> Result<Vec<Value<'c>>> {
    KERNELS
        .into_iter()
        .map(|name| module.hook(name))
        .chain(module.function(WORKERS).map(Ok))
        .collect()
}

/// Drops the workers' kernel unless the program spawns threads, so that it pays nothing for them.
/// That is known once all but the image's interface is hidden.
pub fn drop_unused_workers(module: &Module<'_>) -> Result<()> {
    module.remove_dead_symbols()?;
    if module.function("__gpu_rt_thread_spawn").is_none() {
        module.function(WORKERS).inspect(|workers| workers.delete());
    }
    Ok(())
}

pub fn prepare(module: &Module<'_>, arch: Arch) -> Result<()> {
    module.variable(HANDOVER).ok_or(Error::NoRuntime)?;
    for kernel in of_program(module)? {
        let single = matches!(&*kernel.name(), "_begin" | "_end");
        match arch {
            Arch::Nvidia(_) if single => kernel.set_attribute("nvvm.maxntid", "1,1,1"),
            Arch::Nvidia(_) => {}
            Arch::Amd(_) if single => {
                kernel.set_attribute("amdgpu-flat-work-group-size", "1,1");
                kernel.set_attribute("amdgpu-max-num-workgroups", "1,1,1");
                kernel.set_attribute("amdgpu-waves-per-eu", "1,1");
            }
            Arch::Amd(_) => kernel
                .set_attribute("amdgpu-flat-work-group-size", &format!("1,{MAX_BLOCK_THREADS}")),
            Arch::Cpu | Arch::Spirv => kernel.set_convention(C_CONVENTION),
        }
    }
    module.hook("main").map(drop).map_err(|_| Error::NoEntry)
}

/// Brackets each kernel with the runtime's set-up of a thread. This comes last, since `main` may
/// have been inlined, and its frame on the second stack needs the set-up before it.
pub fn set_up_threads(module: &Module<'_>) -> Result<()> {
    of_program(module)?.into_iter().try_for_each(|kernel| set_up_thread(module, kernel, false))
}

pub fn set_up_thread<'c>(module: &Module<'c>, kernel: Value<'c>, is_region: bool) -> Result<()> {
    let start = Builder::before(kernel.start());
    start.call(
        module.hook("__gpu_rt_thread_enter")?,
        &[module.context.int(1).constant(is_region.into())],
    );
    if kernel.name() == WORKERS {
        start.call(module.hook("__gpu_rt_worker_enter")?, &kernel.parameters());
    }
    for end in kernel.returns() {
        Builder::before(end).call(module.hook("__gpu_rt_thread_leave")?, &[]);
    }
    Ok(())
}
