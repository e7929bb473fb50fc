//! Makes images of the programs that Cargo has built, and keeps each beside its program.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, Result};
use gpu_rt_link::{Arch, Linker, Options, Program};

use crate::{cache, cc, programs::ProgramFile, runtime, toolchain::Toolchain, workshop};

/// Returns the path and the contents of the image of `file`, which is linked unless it is up to
/// date. Only the contents are reliable: another program of the same name may reuse the path.
pub fn make(file: &ProgramFile, mut options: Options) -> Result<(PathBuf, Vec<u8>)> {
    options.checked &= options.arch == Arch::Cpu;
    let ProgramFile { path: program, contents: bytes } = file;
    let variant = format!("{}{}", options.arch, if options.checked { "-checked" } else { "" });
    let image = program.with_extension(format!("{variant}.{}", options.arch.extension()));

    // The stamp covers the image too, so a damaged one is made again.
    let stamp = image.with_added_extension("stamp");
    let own = cache::identity(&env::current_exe()?)?;
    let key = |image: &[u8]| cache::key((bytes, options, &own, image));
    let read_if_fresh = || {
        let (contents, stamp) = (fs::read(&image).ok()?, fs::read_to_string(&stamp).ok()?);
        (key(&contents) == stamp).then_some(contents)
    };
    if let Some(contents) = read_if_fresh() {
        return Ok((image, contents));
    }
    // Of the ranks of a job, one links and the others wait.
    let _turn = cache::Turn::take(&image);
    if let Some(contents) = read_if_fresh() {
        return Ok((image, contents));
    }

    let parsed = Program::from_bytes(bytes)
        .with_context(|| format!("`{}` was not built by `cargo gpu-rt`", program.display()))?;
    let contents =
        link(&parsed, options, &program.file_stem().unwrap_or_default().to_string_lossy())?;
    cache::write_atomically(&image, &contents)?;
    cache::write_atomically(&stamp, key(&contents).as_bytes())?;
    Ok((image, contents))
}

fn link(program: &Program, options: Options, name: &str) -> Result<Vec<u8>> {
    let toolchain = Toolchain::find()?;
    let workshop = workshop::open(&toolchain.description);
    let mut linker = Linker::new(&toolchain.sysroot)?.with_workshop(workshop.clone());
    if options.arch == Arch::Spirv {
        linker = linker.with_clang(cc::find_clang()?);
    }
    workshop::watch(&workshop, "Linking", &format!("{name} for {}", options.arch), || {
        // `std` stands on the runtime, whose state must exist once.
        if program.lacks_runtime() {
            let runtime = runtime::read(&runtime::for_arch(&toolchain, options.arch)?)?;
            linker = linker.with_runtime(runtime);
        }
        Ok(linker.lower(program, options)?)
    })
}
