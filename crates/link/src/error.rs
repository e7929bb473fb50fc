//! Why a link fails. Each message says whether the fault is the program's or ours.

use std::path::PathBuf;

/// The result of a link.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a link fails.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum Error {
    #[error("cannot load LLVM from `{}`: {reason}\nhelp: use the Rust 1.100 that rustup installs", folder.display())]
    NoLlvm { folder: PathBuf, reason: String },

    #[error("`{name}` is not LLVM bitcode for a GPU: {reason}")]
    BadInput { name: String, reason: String },

    #[error("the inputs do not fit together: {0}")]
    Conflict(String),

    #[error("the program was compiled for {triple}, so it cannot be linked for {arch}")]
    WrongFamily { triple: String, arch: String },

    #[error(
        "the program does not have gpu-rt's runtime, so there is nothing to launch\n\
         help: depend on the `gpu-rt` crate, and put `#[gpu_rt::entry]` on `main`"
    )]
    NoRuntime,

    #[error(
        "the program has no `main`\n\
         help: put `#[gpu_rt::entry]` on the program's `main` function\n\
         help: for its tests to have one, write `#![cfg_attr(not(test), no_main)]`"
    )]
    NoEntry,

    #[error("{}\nhelp: a GPU program has no system libraries; each function must come from its own code or, if it has C code, from gpu-rt's C headers", .0.join("\n"))]
    Undefined(Vec<String>),

    #[error(
        "`{caller}` calls `{callee}` as `{expected}`, but it is `{actual}`\n\
         help: make the `extern` declaration match the definition"
    )]
    Signature { caller: String, callee: String, expected: String, actual: String },

    #[error("`{name}` is in the section `{section}`, but {reason}")]
    ArrayEntry { name: String, section: String, reason: &'static str },

    #[error("`{function}` {what}, which a GPU cannot do")]
    Unsupported { function: String, what: &'static str },

    #[error("`{user}` uses {what}, which gpu-rt does not support with C or C++")]
    UnsupportedInC { user: String, what: String },

    #[error(
        "`{function}` uses an NVIDIA intrinsic, which the CPU device does not have\n\
         help: `gpu_rt::grid` works on every device"
    )]
    NvidiaOnly { function: String },

    #[error(
        "a kernel can reach {bytes} bytes of shared variables, and a block may have {}\n\
         help: make them smaller; shared slices all use the same memory",
        gpu_rt_abi::grid::MAX_SHARED_BYTES
    )]
    SharedMemory { bytes: u64 },

    #[error(
        "the constant variables have {bytes} bytes, and a program may have {limit}\n\
         help: make the large ones `#[gpu_rt::global]`"
    )]
    ConstantMemory { bytes: u64, limit: u64 },

    #[error(
        "`{function}` needs {what}, which a SPIR-V image cannot have\n\
         help: build for a GPU's own architecture, such as `--arch gfx942`"
    )]
    NotInSpirv { function: String, what: &'static str },

    #[error("LLVM's SPIR-V back end cannot express {0}")]
    SpirvBackEnd(String),

    #[error(
        "`{0}` cannot be exported, since the runtime or a device has its own use for that name"
    )]
    ReservedName(String),

    #[error("{action}: {source}")]
    Io { action: String, source: std::io::Error },

    #[error("the link step failed, which is a bug in gpu-rt: {0}")]
    Internal(String),
}

impl Error {
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(std::io::Error) -> Self {
        move |source| Self::Io { action: action.into(), source }
    }
}
