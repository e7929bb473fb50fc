//! `gpu-rt cc` and `gpu-rt c++`: clang compiles to bitcode, and the link step does the rest.

pub mod cargo;
mod clang;
pub mod library;
mod line;

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use gpu_rt_link::{Arch, Effort, Error, Linker, Options};

pub use self::clang::Language;
use self::{
    clang::Clang,
    line::{Input, Line, Stage},
};
use crate::{
    devices::DeviceChoice,
    flags::{self, BuildFlags},
    target::Target,
    toolchain::Toolchain,
};

/// Compiles C or C++, and links it into an image. Every flag that is not listed here is clang's.
#[derive(Parser)]
#[command(override_usage = "gpu-rt cc|c++ [OPTIONS] [CLANG'S FLAGS] FILE... [-c] [-o OUTPUT]")]
struct Command {
    #[command(flatten)]
    build: BuildFlags,
    /// The device whose architecture is the default
    #[arg(long, env = "GPU_RT_DEVICE", default_value = "auto")]
    device: DeviceChoice,
}

/// The clang that these commands would run.
pub fn find_clang() -> Result<PathBuf> {
    Ok(Clang::find(Language::C, Target::own(Arch::Cpu))?.path().into())
}

pub fn main(language: Language, args: &[OsString]) -> Result<u8> {
    let line = Line::sort(args)?;
    let ours = ["gpu-rt".into()].into_iter().chain(line.ours.iter().cloned());
    let command = Command::try_parse_from(ours).unwrap_or_else(|error| flags::exit_with(&error));
    let archs = command.build.archs.get();
    ensure!(
        archs.len() <= 1 && !archs.contains(&Arch::Spirv),
        "C and C++ are built for one `--arch` at a time, which cannot be `spirv`"
    );
    if line.stage != Stage::Link {
        let target = Target::own(archs.first().copied().unwrap_or(Arch::Cpu));
        return compile_only(&Clang::find(language, target)?, &line);
    }
    ensure!(!line.inputs.is_empty(), "there are no input files");
    let arch = command.device.for_build(&archs)?[0];
    let target = Target::own(arch);

    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let (clang, mut objects) = (Clang::find(language, target)?, Vec::new());
    for (index, input) in line.inputs.iter().enumerate() {
        objects.push(match input {
            Input::Object(path) => path.clone(),
            Input::Library(name) => library::find(name, &line.folders).with_context(|| {
                format!("no folder that `-L` names has `lib{}.a`", name.display())
            })?,
            Input::Source(source) => {
                let object = folder.path().join(format!("{index}.o"));
                match clang.run(&line.flags, ["-c".as_ref(), source.as_os_str()], Some(&object))? {
                    0 => object,
                    status => return Ok(status),
                }
            }
        });
    }

    let toolchain = Toolchain::find()?;
    objects.extend(library::with_runtime(&toolchain, target)?);
    let linker = Linker::new(&toolchain.sysroot)?;
    let options = Options { arch, checked: command.build.cpu_check };
    let effort = if line.optimizes() { Effort::Release } else { Effort::Debug };
    let image = linker.gather(&objects, effort).and_then(|all| linker.lower(&all, options));
    let image = image.map_err(|error| match error {
        Error::NoEntry => anyhow!("the program has no `main`\nhelp: `-c` compiles without linking"),
        error => error.into(),
    })?;
    let output = line.output.unwrap_or_else(|| Path::new("a").with_extension(arch.extension()));
    fs::write(&output, image).with_context(|| format!("cannot write `{}`", output.display()))?;
    Ok(0)
}

fn compile_only(clang: &Clang, line: &Line) -> Result<u8> {
    let sources: Vec<_> = line.inputs.iter().filter_map(Input::source).collect();
    // Clang would name its bitcode `.bc`, where a makefile expects `.o`.
    if line.stage != Stage::Compile || line.output.is_some() || sources.is_empty() {
        return clang.run(&line.flags, sources, line.output.as_deref());
    }
    for source in sources {
        let object = PathBuf::from(Path::new(source).file_name().unwrap_or_default());
        let status = clang.run(&line.flags, [source], Some(&object.with_extension("o")))?;
        if status != 0 {
            return Ok(status);
        }
    }
    Ok(0)
}
