//! Builds the C library, once for each family of GPUs, and only when there is C to link.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use anyhow::Result;
use gpu_rt_link::Linker;

use super::{cargo, clang};
use crate::{
    linker,
    runtime::{self, Package},
    target::{self, Target},
    toolchain::Toolchain,
};

/// The starts of the names of the library's files, and of the one that has the runtime.
const OWN: [&str; 3] = ["libgpu_rt_libc-", "liblibm-", "libmemchr-"];
const RUNTIME: &str = "libc_runtime";

/// Linking the runtime takes a final crate, which has the panic handler and the allocator.
const FINAL_CRATE: &str = "#![no_std]\ngpu_rt::__freestanding!();\n";

/// The library, if the `inputs` of a Rust program have any C.
pub fn needed_by(inputs: &[PathBuf], linker: &Linker, sysroot: &Path) -> Result<Vec<PathBuf>> {
    let triple = linker.triple_of_c(inputs)?;
    let is_it = |target: &&Target| Some(target.default_arch.triple()) == triple.as_deref();
    match target::ALL.iter().filter(|target| target.has_std()).find(is_it) {
        Some(target) => files(&Toolchain::of(sysroot.join("bin/rustc").as_ref())?, target, &OWN),
        None => Ok(Vec::new()),
    }
}

/// All that a program without a Rust half needs.
pub fn with_runtime(toolchain: &Toolchain, target: &Target) -> Result<Vec<PathBuf>> {
    files(toolchain, target, &[&OWN[..], &[RUNTIME]].concat())
}

fn files(toolchain: &Toolchain, target: &Target, starts: &[&str]) -> Result<Vec<PathBuf>> {
    let package = Package {
        name: "the C library",
        manifest: include_str!("../../template/c_library.toml"),
        source: FINAL_CRATE,
        recipe: clang::identity(),
        prepare: |cargo| {
            cargo.env_remove(linker::JOB).envs(cargo::compilers()?);
            // Flags for the user's own code must not shape what all will share.
            for (name, _) in std::env::vars_os() {
                if ["CFLAGS", "CPPFLAGS"].iter().any(|flags| name.to_string_lossy().contains(flags))
                {
                    cargo.env_remove(name);
                }
            }
            Ok(())
        },
    };
    let mut files = runtime::libraries(toolchain, target, &package)?;
    files.retain(|path| starts.iter().any(|start| has_start(path, start)));
    Ok(files)
}

fn has_start(path: &Path, start: &str) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(start.as_bytes()))
}

/// The archive that `-l` with this `name` stands for.
pub fn find(name: &OsStr, folders: &[PathBuf]) -> Option<PathBuf> {
    let file = ["lib".as_ref(), name, ".a".as_ref()].join(OsStr::new(""));
    folders.iter().map(|folder| folder.join(&file)).find(|path| path.exists())
}
