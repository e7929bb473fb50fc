//! Chooses the device, and the architecture to build for.

use std::{env, fmt, str::FromStr};

use anyhow::{Result, anyhow, bail, ensure};
use gpu_rt_host::{Bundle, Choice, DeviceId, Image, ImageKind, Needs, choose, local_rank};
use gpu_rt_link::Arch;

use crate::{run::say, target::Target, values};

/// The value of `--device`.
#[derive(Clone, Copy)]
pub enum DeviceChoice {
    Auto,
    /// A GPU of one vendor, which the local rank picks.
    Any(ImageKind),
    Named(DeviceId),
}

impl FromStr for DeviceChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let (kind, index) =
            text.split_once(':').map_or((&*text, None), |(kind, index)| (kind, Some(index)));
        match (kind, index, index.unwrap_or("0").parse()) {
            ("auto", None, _) => Ok(Self::Auto),
            ("cpu", None, _) => Ok(Self::Named(DeviceId::Cpu)),
            ("nvidia", None, _) => Ok(Self::Any(ImageKind::Nvidia)),
            ("amd", None, _) => Ok(Self::Any(ImageKind::Amd)),
            ("nvidia", _, Ok(index)) => Ok(Self::Named(DeviceId::Nvidia(index))),
            ("amd", _, Ok(index)) => Ok(Self::Named(DeviceId::Amd(index))),
            _ => Err(
                "expected `auto`, `cpu`, `nvidia`, `amd`, or a GPU with its number, such as `nvidia:1`",
            ),
        }
    }
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Any(ImageKind::Nvidia) => f.write_str("nvidia"),
            Self::Any(ImageKind::Amd) => f.write_str("amd"),
            Self::Any(ImageKind::Cpu) => f.write_str("cpu"),
            Self::Named(device) => device.fmt(f),
        }
    }
}

impl DeviceChoice {
    /// The one device that this leaves, unless it is `auto`.
    fn named(self) -> Option<DeviceId> {
        match self {
            Self::Auto => None,
            Self::Any(kind) => Some(DeviceId::own(kind, None)),
            Self::Named(device) => Some(device),
        }
    }

    /// The device for an image of this `kind`, for which `own` would be the best.
    fn for_kind(self, kind: ImageKind, own: impl FnOnce() -> DeviceId) -> DeviceId {
        let device = match self {
            Self::Any(wanted) if wanted == kind => own(),
            _ => self.named().unwrap_or_else(own),
        };
        self.note_sharing(device);
        device
    }

    /// The device for an image that exists already.
    pub fn for_image(self, image: &Image) -> DeviceId {
        if let (Self::Auto, ImageKind::Cpu) = (self, image.kind()) {
            say("note: using the CPU device, which the image is for");
        }
        self.for_kind(image.kind(), || DeviceId::for_image(image))
    }

    /// The device, and the best of the images in `bundle` for it.
    pub fn for_bundle(self, bundle: &Bundle<'_>) -> Result<(DeviceId, Image)> {
        self.announce(bundle.choose(self.named())?)
    }

    /// The device for an image that is yet to be made, and the best of `archs` for it. With no
    /// `archs`, any will do.
    pub fn for_run(self, archs: &[Arch]) -> Result<(DeviceId, Arch)> {
        self.check(archs)?;
        if let &[arch] = archs
            && let Some((kind, needs)) = image_of(arch)
        {
            let device = self.for_kind(kind, || DeviceId::own(kind, Some(&needs)));
            device.check()?;
            return Ok((device, arch));
        }
        self.announce(self.choose(archs)?)
    }

    /// What to build for: `archs`, which need no device, or else the device's architecture.
    pub fn for_build(self, archs: &[Arch]) -> Result<Vec<Arch>> {
        self.check(archs)?;
        Ok(if archs.is_empty() { vec![self.for_run(archs)?.1] } else { archs.to_vec() })
    }

    /// What rustc must compile for, if [`Self::for_run`] is to link the result.
    pub fn target(self, archs: &[Arch]) -> Result<&'static Target> {
        self.check(archs)?;
        // Without an AMD GPU there is one answer, which is not worth starting NVIDIA's driver for.
        let is_plain = || matches!(self, Self::Auto) && DeviceId::Amd(0).check().is_err();
        Ok(Target::own(match archs {
            &[arch] if image_of(arch).is_some() => arch,
            [] if is_plain() => Arch::Cpu,
            _ => self.choose(archs)?.image,
        }))
    }

    /// Fails if a named device is of a kind that none of `archs` is for.
    fn check(self, archs: &[Arch]) -> Result<()> {
        let wanted = match self {
            Self::Auto => return Ok(()),
            Self::Any(kind) => kind,
            Self::Named(device) => device.runs(),
        };
        let mut kinds = archs.iter().filter_map(|&arch| Some(image_of(arch)?.0));
        ensure!(
            archs.is_empty() || kinds.any(|kind| kind == wanted),
            "an image for `--arch {}` cannot run on `--device {self}`",
            values::list(archs)
        );
        Ok(())
    }

    /// [`Self::for_run`], with nothing said.
    pub fn choose(self, archs: &[Arch]) -> Result<Choice<Arch>> {
        let allowed = Arch::all().filter(|arch| archs.is_empty() || archs.contains(arch));
        let images: Vec<_> = allowed.filter_map(|arch| Some((arch, image_of(arch)?.1))).collect();
        if images.is_empty() {
            bail!("gpu-rt builds images for `--arch {}`, but runs none", values::list(archs));
        }
        choose(&images, self.named()).map_err(|devices| match archs {
            [] => anyhow!("{}", devices.join("\n")),
            _ => anyhow!(
                "nothing in `--arch {}` can run here\n  {}",
                values::list(archs),
                devices.join("\n  ")
            ),
        })
    }

    /// Nobody should take the CPU device for a GPU.
    fn announce<T>(self, choice: Choice<T>) -> Result<(DeviceId, T)> {
        if choice.device == DeviceId::Cpu && !choice.passed_over.is_empty() {
            let reasons = choice.passed_over.join("; ");
            // The job's other ranks would wait for hours for this one.
            if let Some(rank) = local_rank() {
                bail!(
                    "local rank {rank} has no GPU, since {reasons}\n\
                     help: to run a job on the CPU device, pass `--device cpu`"
                );
            }
            say(&format!("note: using the CPU device, since {reasons}"));
        }
        self.note_sharing(choice.device);
        Ok((choice.device, choice.image))
    }

    /// Says so if the ranks on this machine have run out of GPUs.
    fn note_sharing(self, device: DeviceId) {
        let (Self::Auto | Self::Any(_), Some(rank @ 1..)) = (self, local_rank()) else { return };
        let variable = match device {
            DeviceId::Cpu => return,
            DeviceId::Nvidia(_) => "CUDA_VISIBLE_DEVICES",
            DeviceId::Amd(_) => "ROCR_VISIBLE_DEVICES",
        };
        let position = DeviceId::all_for(device.runs()).position(|each| each == device);
        // That is how `srun --gpus-per-task=1` shows each rank its own.
        let is_assigned = env::var(variable).is_ok_and(|list| !list.contains(','));
        if position.is_some_and(|position| rank as usize > position) && !is_assigned {
            say(&format!(
                "note: local rank {rank} sees too few GPUs, so it may share `{device}` with another"
            ));
        }
    }
}

/// What the loader will find in an image for `arch`, if it runs those.
fn image_of(arch: Arch) -> Option<(ImageKind, Needs)> {
    match arch {
        Arch::Nvidia(sm) => Some((ImageKind::Nvidia, Needs::ptx(sm, arch.ptx_version()?))),
        Arch::Amd(name) => Some((ImageKind::Amd, Needs::Amd(name.into()))),
        Arch::Spirv => None,
        Arch::Cpu => Some((ImageKind::Cpu, Needs::Cpu)),
    }
}
