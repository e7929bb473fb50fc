//! The gpu-rt link step: from rustc's bitcode to an image.
//!
//! [`Linker::gather`] merges what rustc hands over into a [`Program`], which suits every
//! architecture of one family. [`Linker::lower`] makes an image of it. On the way it removes the
//! faults that rustc and LLVM have on GPU targets, each in a pass of its own. It uses the LLVM and
//! the `rust-lld` of the Rust toolchain, and for SPIR-V alone clang.

mod arch;
mod error;
mod gather;
mod generate;
mod llvm;
mod lower;
mod passes;
mod program;
mod runtime;
mod spirv;
mod workaround;

use std::path::{Path, PathBuf};

use gpu_rt_parts::Workshop;

use crate::llvm::{Context, Machine, Module};
#[doc(hidden)]
pub use crate::workaround::Workaround;
pub use crate::{
    arch::Arch,
    error::{Error, Result},
    generate::avoid_ptxas_faults,
    program::{Effort, Program},
    runtime::Runtime,
};

/// Changes whenever this crate's source does, and so belongs in the key of anything kept from it.
pub const FINGERPRINT: &str = env!("FINGERPRINT");

/// A symbol's name as it stands in Rust source, without its hash, or else in C++ source.
pub fn demangle(symbol: &str) -> String {
    // PTX has no dot in a name, so this is how a suffix starts there.
    let name = stem(symbol.split("_$_").next().unwrap_or(symbol));
    let in_cpp = || cpp_demangle::Symbol::new(name).ok()?.demangle().ok();
    match rustc_demangle::try_demangle(name) {
        Ok(in_rust) => format!("{in_rust:#}"),
        // A plain `f` would be taken for the type `float`.
        Err(_) => name.starts_with("_Z").then(in_cpp).flatten().unwrap_or_else(|| name.into()),
    }
}

/// A Rust symbol without what LLVM has added to it, and any other as it is.
fn stem(symbol: &str) -> &str {
    let name = symbol.split(".llvm.").next().unwrap_or(symbol);
    // LLVM tells two of one name apart by a number at the end, which for NVIDIA has no dot.
    let shortest = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let mut stems = (shortest.len()..=name.len()).map(|end| &name[..end]);
    stems.find(|stem| rustc_demangle::try_demangle(stem).is_ok()).unwrap_or(symbol)
}

/// What kind of image to make.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Options {
    /// What the image runs on.
    pub arch: Arch,
    /// For the CPU device: check each memory access, and fault where a GPU would go wrong.
    pub checked: bool,
}

/// The link step of one Rust toolchain.
pub struct Linker {
    sysroot: PathBuf,
    runtime: Option<Runtime>,
    workshop: Workshop,
    clang: PathBuf,
}

impl Linker {
    /// Loads the LLVM of the toolchain at `sysroot`. A process can use only one toolchain.
    pub fn new(sysroot: &Path) -> Result<Self> {
        llvm::load(sysroot)?;
        Ok(Self {
            sysroot: sysroot.to_owned(),
            runtime: None,
            workshop: Workshop::default(),
            clang: "clang".into(),
        })
    }

    /// Gives `runtime` to each program that [lacks one](Program::lacks_runtime).
    pub fn with_runtime(self, runtime: Runtime) -> Self {
        Self { runtime: Some(runtime), ..self }
    }

    /// Keeps generated code in `workshop`, whose version must change with the toolchain.
    pub fn with_workshop(self, workshop: Workshop) -> Self {
        Self { workshop, ..self }
    }

    /// Generates SPIR-V with the clang at this path, which must have the toolchain's LLVM version.
    pub fn with_clang(self, clang: PathBuf) -> Self {
        Self { clang, ..self }
    }

    /// Merges object files and libraries of bitcode, and drops what the program cannot reach.
    pub fn gather(&self, inputs: &[PathBuf], effort: Effort) -> Result<Program> {
        gather::run(inputs, effort)
    }

    /// The triple of the C or C++ code in `inputs`, if they have any. They then need the C library.
    pub fn triple_of_c(&self, inputs: &[PathBuf]) -> Result<Option<String>> {
        gather::triple_of_c(inputs)
    }

    /// Makes the runtime of `arch` from the Rust libraries of the `gpu-rt` crate and of all that it
    /// depends on.
    pub fn build_runtime(&self, libraries: &[PathBuf], arch: Arch) -> Result<Runtime> {
        runtime::build(libraries, arch)
    }

    /// Makes an image: PTX, an AMD code object, SPIR-V, or a shared object for the CPU device.
    pub fn lower(&self, program: &Program, options: Options) -> Result<Vec<u8>> {
        if options.arch == Arch::Spirv {
            return spirv::to_image(program, &self.clang);
        }
        let (context, machine) = (Context::new(), options.arch.machine()?);
        let module = self.run_passes(&context, &machine, program, options)?;
        generate::image(module, &machine, options.arch, &self.workshop, &self.sysroot)
    }

    /// The LLVM IR that [`Self::lower`] generates its code from.
    pub fn lower_to_ir(&self, program: &Program, options: Options) -> Result<String> {
        if options.arch == Arch::Spirv {
            return spirv::to_ir(program);
        }
        Ok(self.run_passes(&Context::new(), &options.arch.machine()?, program, options)?.to_text())
    }

    fn run_passes<'c>(
        &self,
        context: &'c Context,
        machine: &Machine,
        program: &Program,
        options: Options,
    ) -> Result<Module<'c>> {
        let module = context.parse("program", &program.code)?;
        if let Some(runtime) = self.runtime.as_ref().filter(|_| program.lacks_runtime) {
            runtime::add(&module, runtime)?;
        }
        lower::run(&module, program, options, machine).map(|()| module)
    }
}
