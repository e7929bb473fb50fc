//! From a region's body, which takes a pointer to its parameter, to a kernel.

use gpu_rt_abi::{MAX_BLOCK_THREADS, WORKERS, region::Parameter};

use crate::{
    Arch, Error, Result,
    llvm::{Builder, Module, Value},
};

/// The section of the bodies.
const SECTION: &str = ".gpu_rt.region";

/// That of the bodies whose blocks have 256 threads, each of which may take twice the registers.
const ROOMY_SECTION: &str = ".gpu_rt.region.roomy";

/// That of the bodies that the host launches by their names.
const NAMED_SECTION: &str = ".gpu_rt.region.named";

const REGISTER_CAP: &str = "nvvm.maxnreg";

/// Whether the function's address is only ever a name for a kernel, which nothing calls.
pub fn is_region(function: Value<'_>) -> bool {
    function.section().starts_with(SECTION)
}

pub fn is_named(function: Value<'_>) -> bool {
    function.section() == NAMED_SECTION
}

pub fn find_all<'c>(module: &Module<'c>) -> Vec<Value<'c>> {
    module.definitions().into_iter().filter(|&function| is_region(function)).collect()
}

pub fn make_all<'c>(module: &Module<'c>, arch: Arch) -> Result<Vec<Value<'c>>> {
    find_all(module).into_iter().map(|body| kernel_of(module, body, arch)).collect()
}

pub fn kernel_of<'c>(module: &Module<'c>, body: Value<'c>, arch: Arch) -> Result<Value<'c>> {
    // The CPU device passes the pointer itself.
    if arch == Arch::Cpu {
        return Ok(body);
    }
    let convention = module.hook("_start")?.convention();
    let parameter = module.context.int(64).array(size_of::<Parameter>() as u64 / 8);
    let kernel = module.add_function("region", module.context.void().returned_from(&[parameter]));
    body.replace_uses_with(kernel);
    let builder = Builder::define(kernel);
    let copy = builder.alloca(parameter, align_of::<Parameter>() as u64);
    builder.store(kernel.parameters()[0], copy, align_of::<Parameter>() as u64);
    builder.call(body, &[builder.cast_pointer(copy, module.context.pointer(0))]);
    builder.ret(None);
    body.always_inline();

    if is_named(body) {
        let name = body.name();
        body.set_name("body");
        body.make_local();
        kernel.set_name(&name);
        kernel.export();
    }
    let section = body.section();
    body.clear_section();
    kernel.set_section(&section);
    kernel.set_convention(convention);
    kernel.set_attribute("no-builtins", "");
    ["convergent", "nounwind"].into_iter().for_each(|flag| kernel.add_flag(flag));
    match arch {
        Arch::Nvidia(_) if section == ROOMY_SECTION => kernel.set_attribute(REGISTER_CAP, "128"),
        Arch::Nvidia(_) => {}
        _ => {
            let most = if section == ROOMY_SECTION { 256 } else { MAX_BLOCK_THREADS };
            kernel.set_attribute("amdgpu-flat-work-group-size", &format!("1,{most}"));
        }
    }
    Ok(kernel)
}

/// Workers may take three quarters of the registers, which leaves a block only the usual cap.
pub fn cap_registers<'c>(module: &Module<'c>, kernels: &[Value<'c>]) {
    if module.function(WORKERS).is_some() {
        kernels.iter().for_each(|kernel| kernel.remove_attribute(REGISTER_CAP));
    }
}

/// The parts of a kernel's parameter that passes use.
pub struct Entry<'c> {
    /// The first instruction that has them.
    pub first: Value<'c>,
    pub panic: Value<'c>,
    pub shared: Value<'c>,
}

/// Removes the call by which each body shows them.
pub fn take_entries<'c>(module: &Module<'c>, kernels: &[Value<'c>]) -> Result<Vec<Entry<'c>>> {
    let calls = module.calls_of("__gpu_rt_link_enter");
    let take = |&kernel: &Value<'c>| {
        let call = calls.iter().find(|call| call.function() == kernel)?;
        let entry = Entry { first: call.next(), panic: call.operand(0), shared: call.operand(1) };
        Some((entry, *call))
    };
    let found: Option<Vec<_>> = kernels.iter().map(take).collect();
    let found =
        found.ok_or_else(|| Error::Internal("a region's body is not in its kernel".into()))?;
    found.iter().for_each(|(_, call)| call.erase());
    Ok(found.into_iter().map(|(entry, _)| entry).collect())
}
