//! AMDGCN-flavoured SPIR-V: the passes that only it needs, and their order.
//!
//! rustc has no such target, so the program is compiled and optimized as amdgcn code, with a runtime
//! that names nothing of AMD's. SPIR-V's own address spaces come last, and clang writes
//! the image, since rustc's LLVM lacks that back end.

mod address_spaces;
mod alignments;
mod atomics;
mod carriers;
mod clang;
mod dispatch;
mod exits;
mod hints;
mod integers;
mod kernels;
mod limits;
mod min_max;
mod nesting;
mod panics;
mod parameters;
mod printf;
mod runtime;
mod statics;
mod vectors;

use std::path::Path;

use crate::{
    Arch, Program, Result,
    llvm::Context,
    passes::{self, aborts, libcalls, retarget, shared, signatures, undefined},
};

/// Drops the values that nothing formats any more, and the code that would.
const AFTER_PANICS: &str = "function(sroa,adce),deadargelim,function(sroa,adce),globaldce";

/// The number is the same for amdgcn and SPIR-V.
const GLOBAL_SPACE: u32 = 1;

/// Whether a function that nothing defines is one of SPIR-V's instructions, or becomes code here.
pub fn provides(name: &str) -> bool {
    (name.starts_with("_Z") && name.contains("__spirv_")) || name == exits::EXIT_THREAD
}

/// The IR for the SPIR-V back end.
pub fn to_ir(program: &Program) -> Result<String> {
    let (context, arch) = (Context::new(), Arch::Spirv);
    let machine = arch.machine()?;
    let load = |name, bitcode| {
        let module = context.parse(name, bitcode)?;
        retarget::run(&module, arch, &machine).map(|()| module)
    };
    let module = load("program", &program.code)?;

    passes::kernels::prepare(&module, arch)?;
    shared::prepare(&module);
    aborts::on_alloc_error(&module)?;
    signatures::check(&module)?;
    passes::atomics::narrow_scopes(&module, arch);
    runtime::adapt(&module)?;
    let (users, culprits) = (undefined::Users::note(&module), limits::Culprits::note(&module));

    // Every profile is optimized alike, so that none is refused for code that another drops.
    module.optimize_for_any_target("default<O2>")?;
    panics::run(&module);
    module.optimize_for_any_target(AFTER_PANICS)?;

    limits::check(&module, culprits)?;
    shared::place(&module, arch)?;
    libcalls::run(&module, arch, || load("builtins", &program.builtins))?;
    aborts::on_trap(&module)?;
    signatures::repair(&module)?;
    printf::run(&module)?;
    undefined::check(&module, users)?;

    hints::run(&module);
    vectors::run(&module)?;
    min_max::lower_min_max(&module);
    alignments::run(&module);
    atomics::run(&module, &machine)?;
    nesting::run(&module, &dispatch::run(&module)?)?;
    kernels::run(&module)?;
    module.remove_dead_symbols()?;
    exits::run(&module)?;
    statics::run(&module)?;
    module.optimize_for_any_target("function(lower-switch)")?;
    integers::run(&module)?;
    carriers::run(&module)?;
    kernels::set_conventions(&module);
    module.verify()?;
    Ok(address_spaces::translate(&module))
}

pub fn to_image(program: &Program, clang: &Path) -> Result<Vec<u8>> {
    clang::compile(clang, &to_ir(program)?)
}
