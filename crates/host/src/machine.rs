//! The devices of this machine, and the choice of one for a program.

use std::fmt;

use crate::{
    DeviceId, Image, ImageKind, Needs, NvidiaGpu, Result, amd_gpu,
    device::{cuda, hsa},
    local_rank,
};

/// What a device is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Hardware {
    /// The CPU device.
    Cpu,
    /// An NVIDIA GPU.
    Nvidia(NvidiaGpu),
    /// An AMD GPU.
    Amd {
        /// Its product name.
        name: String,
        /// Its architecture, such as `gfx942`.
        arch: String,
    },
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("the CPU device"),
            Self::Nvidia(NvidiaGpu { name, capability, driver, .. }) => {
                write!(f, "the {name}, sm_{capability}, with a driver for CUDA {driver}")
            }
            Self::Amd { name, arch } => write!(f, "the {name}, {arch}"),
        }
    }
}

impl DeviceId {
    /// What the device is, or the reason why it cannot be used.
    pub fn hardware(self) -> Result<Hardware> {
        match self {
            Self::Cpu => Ok(Hardware::Cpu),
            Self::Nvidia(index) => cuda::nvidia_gpu(index).map(Hardware::Nvidia),
            Self::Amd(index) => {
                amd_gpu(index).map(|gpu| Hardware::Amd { name: gpu.name, arch: gpu.arch })
            }
        }
    }

    /// The devices that run images of this `kind`, among those that `CUDA_VISIBLE_DEVICES` or
    /// `ROCR_VISIBLE_DEVICES` lets a driver show. Number 0 is always there, to say why it cannot be
    /// used. GPUs whose watchdog would stop a long program come last.
    pub fn all_for(kind: ImageKind) -> impl Iterator<Item = Self> {
        let exists = move |&index: &u32| match kind {
            _ if index == 0 => true,
            ImageKind::Nvidia => index < cuda::nvidia_gpu_count(),
            ImageKind::Amd => Self::Amd(index).check().is_ok(),
            ImageKind::Cpu => false,
        };
        let mut devices: Vec<_> =
            (0..).take_while(exists).map(|index| Self::numbered(kind, index)).collect();
        if kind == ImageKind::Nvidia && devices.len() > 1 {
            let has_watchdog = |device: &Self| matches!(device.hardware(), Ok(Hardware::Nvidia(gpu)) if gpu.has_watchdog());
            devices.sort_by_cached_key(has_watchdog);
        }
        devices.into_iter()
    }

    fn numbered(kind: ImageKind, index: u32) -> Self {
        match kind {
            ImageKind::Nvidia => Self::Nvidia(index),
            ImageKind::Amd => Self::Amd(index),
            ImageKind::Cpu => Self::Cpu,
        }
    }

    /// The device of this `kind` that [`choose`] would take for an image with these `needs`. If none
    /// meets them, it is one that can say why not.
    pub fn own(kind: ImageKind, needs: Option<&Needs>) -> Self {
        let own = |needs: Option<&Needs>| {
            let meets = |hardware| needs.is_none_or(|needs| needs.rank(&hardware).is_some());
            this_ranks(Self::all_for(kind).filter(|device| device.hardware().is_ok_and(meets)))
        };
        own(needs).or_else(|| own(None)).unwrap_or(Self::numbered(kind, 0))
    }

    /// [`Self::own`] for an image that exists.
    pub fn for_image(image: &Image) -> Self {
        let needs = match image.kind() {
            ImageKind::Nvidia => Needs::of_nvidia(&image.bytes),
            ImageKind::Amd => {
                hsa::Metadata::read(&image.bytes).map(|note| Needs::Amd(note.arch().into()))
            }
            ImageKind::Cpu => None,
        };
        Self::own(image.kind(), needs.as_ref())
    }
}

/// The one of `devices` whose place is the local rank. With too few, the ranks take turns.
fn this_ranks<T>(devices: impl Iterator<Item = T>) -> Option<T> {
    let rank = local_rank().unwrap_or(0) as usize;
    let mut devices: Vec<_> = devices.take(rank.saturating_add(1)).collect();
    Some(devices.swap_remove(rank.checked_rem(devices.len())?))
}

/// A device, and the image to run on it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Choice<T> {
    /// The device.
    pub device: DeviceId,
    /// The image that makes the most of it.
    pub image: T,
    /// For each device that would have been preferred, a sentence on why it was not chosen.
    pub passed_over: Vec<String>,
}

/// Finds the first device that can run one of `images`, and the best of them for it. NVIDIA's GPUs
/// come first, then AMD's, and then the CPU device. With `only`, no other device is considered.
///
/// A process with a [local rank](local_rank) of N takes not the first of a vendor's GPUs that will
/// do but number N, and counts on from the first if there are too few.
///
/// The error has a sentence for each device.
pub fn choose<T: Copy>(
    images: &[(T, Needs)],
    only: Option<DeviceId>,
) -> std::result::Result<Choice<T>, Vec<String>> {
    let mut passed_over = Vec::new();
    let mut judge = |device: DeviceId| {
        match device.hardware().map(|hardware| (best(images, &hardware), hardware)) {
            Ok((Some(image), _)) => return Some((device, image)),
            Ok((None, hardware)) => {
                passed_over.push(format!("no image suits `{device}`, which is {hardware}"))
            }
            Err(error) => passed_over.push(error.to_string()),
        }
        None
    };
    // A vendor's driver is started only once its turn has come.
    let found = match only {
        Some(device) => judge(device),
        None => [ImageKind::Nvidia, ImageKind::Amd, ImageKind::Cpu]
            .into_iter()
            .find_map(|kind| this_ranks(DeviceId::all_for(kind).filter_map(&mut judge))),
    };
    match found {
        Some((device, image)) => Ok(Choice { device, image, passed_over }),
        None => Err(passed_over),
    }
}

fn best<T: Copy>(images: &[(T, Needs)], hardware: &Hardware) -> Option<T> {
    let ranked = images.iter().filter_map(|(image, needs)| Some((needs.rank(hardware)?, *image)));
    ranked.max_by_key(|&(rank, _)| rank).map(|(_, image)| image)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amd_gpu_takes_only_its_own_architecture() {
        let amd = |arch: &'static str| (arch, Needs::Amd(arch.into()));
        let images = [("sm_70", Needs::ptx(70, (6, 3))), amd("gfx90a"), amd("gfx1100")];
        let gpu = |arch: &str| Hardware::Amd { name: String::new(), arch: arch.into() };
        assert_eq!(best(&images, &gpu("gfx90a")), Some("gfx90a"));
        assert_eq!(best(&images, &gpu("gfx1101")), None);
    }
}
