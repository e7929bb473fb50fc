//! Finds clang, and runs it for a family of GPUs.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use gpu_rt_abi::status;
use gpu_rt_libc::HEADERS;

use crate::{cache, target::Target};

/// That of rustc's LLVM, whose link step must read the bitcode and know its conventions.
const VERSION: &str = "23";

/// The variable that names a clang.
const CHOICE: &str = "GPU_RT_CLANG";

/// Flags that the user's can override.
const DEFAULTS: [&str; 6] = [
    "-D__GPU_RT__",
    // As in Rust: a fused multiplication would give each device other results.
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-exceptions",
    "-fno-rtti",
    // Some of these are only for C++, and some of the user's only for linking.
    "-Wno-unused-command-line-argument",
];

/// Flags that the link step counts on. No architecture is named, so an object suits its family.
const REQUIRED: [&str; 12] = [
    // The link step recognizes C by `llvm.ident`, which `-fno-ident` would omit.
    "-Qy",
    "-emit-llvm",
    "-nogpulib",
    "-nostdlibinc",
    "-fno-lto",
    "-fno-stack-protector",
    // As in Rust, an atomic must work wherever the heap lies.
    "-fatomic-fine-grained-memory",
    "-fatomic-remote-memory",
    // The link step optimizes, once it has made the code safe to.
    "-Xclang",
    "-disable-llvm-passes",
    "-Xclang",
    "-disable-O0-optnone",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cpp,
}

pub struct Clang {
    tool: cc::Tool,
    triple: &'static str,
    headers: PathBuf,
}

impl Clang {
    pub fn find(language: Language, target: &Target) -> Result<Self> {
        let help = format!(
            "help: install Debian's or conda-forge's `clang-{VERSION}`, or set {CHOICE} to its path"
        );
        let names = match env::var_os(CHOICE).filter(|name| !name.is_empty()) {
            Some(name) => vec![name],
            None => vec![format!("clang-{VERSION}").into(), "clang".into()],
        };
        let path = names.iter().find_map(|name| which::which(name).ok()).with_context(|| {
            format!(
                "C, C++ and SPIR-V need clang {VERSION}, and there is no `{}`\n{help}",
                names[0].display()
            )
        })?;

        let triple = target.default_arch.triple();
        let mut build = cc::Build::new();
        // Outside a build script, the crate must be told all that Cargo would tell it.
        build.target(triple).host(&format!("{}-unknown-linux-gnu", env::consts::ARCH));
        build
            .opt_level(0)
            .no_default_flags(true)
            .inherit_rustflags(false)
            .inherit_trim_paths(false);
        build.cargo_metadata(false).cargo_warnings(false).warnings(true).extra_warnings(false);
        if language == Language::Cpp {
            build.cpp(true).flag("--driver-mode=g++");
        }
        let tool = build.compiler(&path).flags(DEFAULTS).try_get_compiler()?;

        let version = Command::new(&path).arg("-dumpversion").output();
        let version = version.with_context(|| format!("cannot run `{}`", path.display()))?.stdout;
        ensure!(
            tool.is_like_clang() && version.starts_with(format!("{VERSION}.").as_bytes()),
            "C, C++ and SPIR-V need clang {VERSION}, and `{}` is not that\n{help}",
            path.display()
        );
        Ok(Self { tool, triple, headers: headers()? })
    }

    pub fn path(&self) -> &Path {
        self.tool.path()
    }

    /// Runs clang with the user's `flags` and then `args`, and returns its status.
    pub fn run<'a>(
        &self,
        flags: &[OsString],
        args: impl IntoIterator<Item = &'a OsStr>,
        output: Option<&Path>,
    ) -> Result<u8> {
        let mut clang = Command::new(self.tool.path());
        // The crate asks for all warnings or for none, and they are the user's to choose.
        clang.args(self.tool.args().iter().skip_while(|flag| *flag == "-Wall"));
        clang.args(flags).args(REQUIRED).arg(format!("--target={}", self.triple));
        // For AMD and ELF, clang writes invalid bitcode for a static of a template that has a
        // constructor. The link step undoes the little else that the format changes. Only the
        // front end accepts this triple: the driver rejects it.
        if self.triple.starts_with("amdgcn") {
            clang.args(["-Xclang", "-triple", "-Xclang", &format!("{}-macho", self.triple)]);
        }
        clang.arg("-isystem").arg(&self.headers).args(args);
        output.map(|path| clang.arg("-o").arg(path));
        let status = clang.status().context("cannot run clang")?;
        Ok(status.code().map_or(status::FAILURE, |code| code as u8))
    }
}

/// Changes whenever gpu-rt would compile the same source differently.
pub fn identity() -> String {
    cache::key((VERSION, DEFAULTS, REQUIRED, HEADERS))
}

/// The folder of the C library's headers.
fn headers() -> Result<PathBuf> {
    cache::get_or_make(&cache::folder("include")?, &cache::key(HEADERS), |folder| {
        Ok(HEADERS.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?)
    })
}
