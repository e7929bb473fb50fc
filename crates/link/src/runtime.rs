//! The runtime of one architecture, for programs that do not bring it along as a crate.

use std::path::PathBuf;

use gpu_rt_abi::HANDOVER;

use crate::{
    Arch, Result, gather,
    llvm::{Context, Linkage, Module, Value, Visibility},
};

/// The runtime of one architecture, as two modules of bitcode.
pub struct Runtime {
    /// The `gpu-rt` crate, with all that it needs of `core` and `alloc`.
    pub library: Vec<u8>,
    /// The kernels and the architecture's primitives.
    pub crt1: Vec<u8>,
}

pub(crate) fn build(libraries: &[PathBuf], arch: Arch) -> Result<Runtime> {
    let context = Context::new();
    let (library, crt1) = (context.parse("runtime", b"")?, context.parse("crt1", b"")?);
    for path in libraries {
        for (name, object) in gather::objects(path)? {
            let into = if name.ends_with("(crt1.o)") { &crt1 } else { &library };
            into.link(context.parse(&name, &object)?)?;
        }
    }
    // What has a Rust name stays only if the runtime uses it, and gives way to a program's copy.
    for symbol in exports(&library) {
        if rustc_demangle::try_demangle(&symbol.name()).is_ok() {
            symbol.set_linkage(Linkage::LLVMLinkOnceODRLinkage, Visibility::LLVMHiddenVisibility);
        }
    }
    library.remove_dead_symbols()?;
    Ok(Runtime { library: commit(&library, arch), crt1: commit(&crt1, arch) })
}

fn exports<'c>(module: &Module<'c>) -> impl Iterator<Item = Value<'c>> + use<'c> {
    module.symbols().into_iter().filter(|symbol| !symbol.is_declaration() && !symbol.is_local())
}

/// The bitcode of `module`, with each function marked for the GPU and its version of PTX.
fn commit(module: &Module<'_>, arch: Arch) -> Vec<u8> {
    // The other architectures start from their family's bitcode, which they could not be named in.
    if let Arch::Nvidia(_) | Arch::Amd(_) = arch {
        let backend = arch.backend();
        for function in module.definitions() {
            function.set_attribute("target-cpu", &backend.cpu);
            function.set_attribute("target-features", &backend.features);
        }
    }
    module.to_bitcode()
}

/// Whether `module` calls the runtime and does not have it, as a program that has only `std` does.
pub(crate) fn is_missing(module: &Module<'_>) -> bool {
    let is_call = |symbol: &Value<'_>| symbol.name().starts_with("__gpu_rt_");
    module.variable(HANDOVER).is_none() && module.functions().iter().any(is_call)
}

pub(crate) fn add(module: &Module<'_>, runtime: &Runtime) -> Result<()> {
    let context = module.context;
    let library = context.parse("runtime", &runtime.library)?;
    // Gathering has hidden the program's part of `core`, of which one copy is enough.
    let is_shared = |symbol: &Value<'_>| symbol.linkage() == Linkage::LLVMLinkOnceODRLinkage;
    for name in exports(&library).filter(is_shared).map(Value::name) {
        if let Some(own) = module.function(&name).filter(|own| own.is_local()) {
            own.set_linkage(Linkage::LLVMExternalLinkage, Visibility::LLVMHiddenVisibility);
        }
    }
    module.link(library)?;
    module.link(context.parse("crt1", &runtime.crt1)?)
}
