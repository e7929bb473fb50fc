//! What `cargo gpu-rt build` makes of each program: an image, a bundle or an executable.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use clap::Args;
use gpu_rt_host::Bundle;
use gpu_rt_link::{Arch, Options};

use crate::{cache, images, programs::ProgramFile, run::say, standalone};

/// The flags that only `build` has.
#[derive(Args)]
pub struct ArtifactFlags {
    /// Copy what `build` makes here: NAME.ptx, .hsaco, .spv or .so, or a bundle as NAME.gpu
    #[arg(long, env = "GPU_RT_ARTIFACT_DIR", value_name = "DIR")]
    artifact_dir: Option<PathBuf>,
    /// Have `build` make an executable NAME, with the loader and the images inside
    #[arg(long, env = "GPU_RT_STANDALONE", value_parser = clap::builder::BoolishValueParser::new())]
    pub standalone: bool,
}

impl ArtifactFlags {
    /// One of the flags that are given.
    pub fn any(&self) -> Option<&'static str> {
        let folder = self.artifact_dir.as_ref().map(|_| "--artifact-dir");
        folder.or(self.standalone.then_some("--standalone"))
    }

    /// Makes the artifact of one program, from what Cargo has built of it for each architecture,
    /// and returns its path. `builds` must not be empty.
    pub fn make(&self, builds: &[(Arch, &ProgramFile)], checked: bool) -> Result<PathBuf> {
        let (first, program) = builds[0];
        let is_bundle = self.standalone || builds.len() > 1;
        let beside = program.path.with_extension(match is_bundle {
            true if self.standalone => "",
            true => "gpu",
            false => first.extension(),
        });
        let name = Path::new(beside.file_name().unwrap_or_default());
        let link = |&(arch, program): &(Arch, &ProgramFile)| {
            images::make(program, Options { arch, checked })
                .with_context(|| format!("cannot link `{}` for {arch}", name.display()))
        };
        let images = builds.iter().map(link).collect::<Result<Vec<_>>>()?;

        let path = match &self.artifact_dir {
            Some(folder) => {
                fs::create_dir_all(folder)
                    .with_context(|| format!("cannot create `{}`", folder.display()))?;
                folder.join(name)
            }
            None if is_bundle => beside.clone(),
            None => images[0].0.clone(),
        };
        if is_bundle {
            let names = builds.iter().map(|(arch, _)| arch.to_string());
            let images: Vec<_> = names.zip(images.into_iter().map(|(_, image)| image)).collect();
            let bundle = Bundle::pack(name.display().to_string(), &images)?;
            match self.standalone {
                true => cache::write_executable(&path, &standalone::make(&bundle)?)?,
                false => cache::write_atomically(&path, bundle.as_bytes())?,
            }
        } else if path != images[0].0 {
            cache::write_atomically(&path, &images[0].1)?;
        }
        say(&format!("      Linked {}", path.display()));
        Ok(path)
    }
}
