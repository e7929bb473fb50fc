//! Builds the `gpu-rt` crate for programs that use `std` and do not depend on it themselves.
//!
//! It is compiled once for each family of GPUs, and from that come a bitcode library and a crt1 for
//! each architecture. The standard library knows it only by C symbols.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;
use gpu_rt_link::{Arch, Linker, Runtime};
use object::read::archive::ArchiveFile;

use crate::{cache, rustc, sources, sysroot, target::Target, toolchain::Toolchain};

/// A package that exists only to have Cargo build libraries of gpu-rt's for a device.
pub struct Package {
    /// What errors call it.
    pub name: &'static str,
    /// It finds gpu-rt's source in the subfolder `gpu-rt`.
    pub manifest: &'static str,
    pub source: &'static str,
    /// Changes with whatever else shapes the libraries.
    pub recipe: String,
    /// Adds what Cargo needs to know for it.
    pub prepare: fn(&mut Command) -> Result<()>,
}

/// The files of one architecture's runtime.
const LIBRARY: &str = "libgpu_rt.bc";
const CRT1: &str = "crt1.o";

fn list(path: PathBuf, files: &mut Vec<PathBuf>) -> Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| list(entry?.path(), files));
    }
    files.extend(path.exists().then_some(path));
    Ok(())
}

/// The folder with the bitcode library and the crt1 of `arch`.
pub fn for_arch(toolchain: &Toolchain, arch: Arch) -> Result<PathBuf> {
    let target = Target::own(arch);
    let mut libraries = get(toolchain, target)?;
    let name = format!("{arch}-{}", cache::key((&libraries, gpu_rt_link::FINGERPRINT)));
    cache::get_or_make(&cache::folder("runtimes")?, &name, |folder| {
        let mut standard = Vec::new();
        list(sysroot::libraries(&sysroot::get(toolchain, target)?), &mut standard)?;
        standard.sort();
        libraries.extend(standard.into_iter().filter(|path| is_core_or_alloc(path)));
        let runtime = Linker::new(&toolchain.sysroot)?.build_runtime(&libraries, arch)?;
        fs::write(folder.join(LIBRARY), runtime.library)?;
        Ok(fs::write(folder.join(CRT1), runtime.crt1)?)
    })
}

fn is_core_or_alloc(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".rlib") && (name.starts_with("libcore-") || name.starts_with("liballoc-"))
}

/// The runtime in a folder from [`for_arch`].
pub fn read(folder: &Path) -> Result<Runtime> {
    let read = |name| {
        fs::read(folder.join(name))
            .with_context(|| format!("cannot read `{name}`\nhelp: delete `{}`", folder.display()))
    };
    Ok(Runtime { library: read(LIBRARY)?, crt1: read(CRT1)? })
}

/// The Rust libraries of the runtime and of its dependencies.
pub fn get(toolchain: &Toolchain, target: &Target) -> Result<Vec<PathBuf>> {
    let package = Package {
        name: "gpu-rt's runtime",
        manifest: include_str!("../template/runtime.toml"),
        source: "",
        recipe: String::new(),
        prepare: |cargo| {
            cargo.args(["--package", "gpu-rt"]);
            Ok(())
        },
    };
    libraries(toolchain, target, &package)
}

/// The libraries that come of building `package`.
pub fn libraries(
    toolchain: &Toolchain,
    target: &Target,
    package: &Package,
) -> Result<Vec<PathBuf>> {
    let sysroot = sysroot::get(toolchain, target)?;
    let key = cache::key((
        &sysroot,
        cache::identity(&sysroot::libraries(&sysroot))?,
        (package.manifest, package.source, &package.recipe),
        rustc::RUNTIME_FLAGS,
        sources::version(),
    ));
    let runtimes = cache::folder("runtimes")?;
    let folder = cache::get_or_make(&runtimes, &format!("{}-{key}", target.name), |folder| {
        // The next version of the source then finds the host's procedural macros built.
        let name = format!("target-{}", cache::key(&toolchain.description));
        cache::with_workspace(&runtimes, &name, |target_dir| {
            build(toolchain, target, &sysroot, package, target_dir, folder)
        })
        .with_context(|| format!("cannot build {} for {}", package.name, target.name))
    })?;
    let mut libraries = Vec::new();
    list(folder, &mut libraries)?;
    libraries.retain(|path| !path.ends_with(cache::SEAL));
    libraries.sort();
    Ok(libraries)
}

fn build(
    toolchain: &Toolchain,
    target: &Target,
    sysroot: &Path,
    Package { manifest, source, prepare, .. }: &Package,
    target_dir: &Path,
    folder: &Path,
) -> Result<()> {
    let package = tempfile::tempdir_in(folder)?;
    fs::write(package.path().join("Cargo.toml"), manifest)?;
    fs::write(package.path().join("lib.rs"), source)?;
    fs::write(package.path().join("Cargo.lock"), sources::lock_file()?)?;
    sources::unpack(&package.path().join("gpu-rt"), true)?;

    let mut cargo = sysroot::isolated_cargo(toolchain, package.path());
    prepare(cargo.args(["build", "--release"]))?;
    sysroot::aim(&mut cargo, target, sysroot)?;
    cargo.arg("--message-format=json-render-diagnostics");
    cargo.env("CARGO_TARGET_DIR", target_dir).env("CARGO_BUILD_BUILD_DIR", target_dir);
    // The program may have the same dependencies, whose symbols must then differ from these.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "-Cmetadata=gpu-rt");
    // This process may have these from a build that it is a part of.
    for name in ["CARGO_MAKEFLAGS", "RUSTC_BOOTSTRAP"] {
        cargo.env_remove(name);
    }
    let output = cargo.output().context("cannot run cargo")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    for message in Message::parse_stream(&output.stdout[..]) {
        let Message::CompilerArtifact(artifact) = message? else { continue };
        for file in artifact.filenames {
            if let (Some(name), Some("rlib" | "a")) = (file.file_name(), file.extension())
                && contains_bitcode(&fs::read(&file)?)?
            {
                fs::copy(&file, folder.join(name))?;
            }
        }
    }
    Ok(())
}

/// Whether `archive` is built for a device. Cargo's messages also report the dependencies of
/// procedural macros and build scripts, whose members are ELF objects.
fn contains_bitcode(archive: &[u8]) -> Result<bool> {
    for member in ArchiveFile::parse(archive)?.members() {
        if member?.data(archive)?.starts_with(b"BC\xc0\xde") {
            return Ok(true);
        }
    }
    Ok(false)
}
