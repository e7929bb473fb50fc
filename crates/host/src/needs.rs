//! What an image asks of the device that runs it.

use std::{fmt, ops::RangeInclusive};

use object::{Endianness, elf::FileHeader64, read::elf::FileHeader};

use crate::{CudaVersion, Hardware};

/// From this version of the cubin ABI on, the architecture is the second byte of the flags.
const SHIFTED_CUBIN_ABI: u8 = 8;

/// What an image asks of the device that runs it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Needs {
    /// The CPU device.
    Cpu,
    /// An NVIDIA GPU.
    Nvidia {
        /// The compute capabilities that will do, such as 90.
        capabilities: RangeInclusive<u32>,
        /// The oldest driver that reads the image, if that is known.
        driver: Option<CudaVersion>,
    },
    /// An AMD GPU of exactly this architecture, such as `gfx942`.
    Amd(String),
}

impl Needs {
    /// Those of PTX for a compute capability, such as 90, in a version, such as `(7, 8)`.
    pub fn ptx(capability: u32, version: (u32, u32)) -> Self {
        Self::Nvidia { capabilities: capability..=u32::MAX, driver: first_reader(version) }
    }

    /// What the header of PTX or of a cubin says.
    pub(crate) fn of_nvidia(image: &[u8]) -> Option<Self> {
        let generation = |capability: u32| capability..=(capability / 10 * 10).saturating_add(9);
        if let Ok(header) = FileHeader64::<Endianness>::parse(image) {
            let [low, high, ..] = header.e_flags(header.endian().ok()?).0.to_le_bytes();
            let is_shifted = header.e_ident.abi_version >= SHIFTED_CUBIN_ABI;
            let capabilities = generation(if is_shifted { high } else { low }.into());
            return Some(Self::Nvidia { capabilities, driver: None });
        }
        let (major, minor) = directive(image, ".version")?.split_once('.')?;
        let target = directive(image, ".target")?.strip_prefix("sm_")?;
        let capability = target.trim_end_matches(['a', 'f']).parse().ok()?;
        let capabilities = match target.chars().last() {
            Some('a') => capability..=capability,
            Some('f') => generation(capability),
            _ => capability..=u32::MAX,
        };
        let driver = first_reader((major.parse().ok()?, minor.parse().ok()?));
        Some(Self::Nvidia { capabilities, driver })
    }

    /// Nothing if the image cannot run on `hardware`, and else a number that is higher for an image
    /// that makes more of it.
    pub(crate) fn rank(&self, hardware: &Hardware) -> Option<u32> {
        match (self, hardware) {
            (Self::Cpu, Hardware::Cpu) => Some(0),
            (Self::Nvidia { capabilities, driver }, Hardware::Nvidia(gpu)) => {
                let runs = capabilities.contains(&gpu.capability) && *driver <= Some(gpu.driver);
                runs.then_some(*capabilities.start())
            }
            (Self::Amd(needed), Hardware::Amd { arch, .. }) => (needed == arch).then_some(0),
            _ => None,
        }
    }
}

impl fmt::Display for Needs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("the CPU device"),
            Self::Amd(arch) => write!(f, "an AMD {arch}"),
            Self::Nvidia { capabilities, driver } => {
                match capabilities.clone().into_inner() {
                    (first, u32::MAX) => write!(f, "sm_{first} or later"),
                    (first, last) if first == last => write!(f, "sm_{first}"),
                    (first, last) => write!(f, "sm_{first} to sm_{last}"),
                }?;
                driver.map_or(Ok(()), |cuda| write!(f, ", with a driver for CUDA {cuda} or later"))
            }
        }
    }
}

/// The first operand of the first line that starts with `name`.
fn directive<'a>(ptx: &'a [u8], name: &str) -> Option<&'a str> {
    let mut lines = ptx.split(|&byte| byte == b'\n');
    let rest = lines.find_map(|line| line.trim_ascii_start().strip_prefix(name.as_bytes()))?;
    str::from_utf8(rest).ok()?.split([' ', '\t', '\r', ',', '/']).find(|word| !word.is_empty())
}

/// The first CUDA release that reads a version of PTX, by the release history in NVIDIA's PTX
/// manual. Older versions suit every driver that gpu-rt accepts, and the driver judges newer ones.
fn first_reader(ptx: (u32, u32)) -> Option<CudaVersion> {
    let (major, minor) = match ptx {
        (6, minor @ 3..=5) => (10, minor - 3),
        (7, minor @ 0..=8) => (11, minor),
        (8, minor @ 0..=5) => (12, minor),
        // CUDA 12.6 brought no new version.
        (8, minor @ 6..=8) => (12, minor + 1),
        (9, minor @ 0..=3) => (13, minor),
        _ => return None,
    };
    Some(CudaVersion { major, minor })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_says_what_ptx_needs() {
        for (header, gpu, cuda) in [
            (".version 6.3\n.target sm_70\n", "sm_70 or later", "10.0"),
            ("// .version 1.0\n.version 6.5\r\n.target sm_75, debug\r\n", "sm_75 or later", "10.2"),
            (".version\t7.0// why\n .target  sm_80", "sm_80 or later", "11.0"),
            (".version 8.5\n.target sm_90a\n", "sm_90", "12.5"),
            (".version 8.6\n.target sm_100\n", "sm_100 or later", "12.7"),
            (".version 9.0\n.target sm_103f\n", "sm_103 to sm_109", "13.0"),
        ] {
            let needs = Needs::of_nvidia(header.as_bytes()).unwrap().to_string();
            assert_eq!(needs, format!("{gpu}, with a driver for CUDA {cuda} or later"));
        }
    }

    #[test]
    fn what_is_unknown_is_left_to_the_driver() {
        let future = Needs::of_nvidia(b".version 99.0\n.target sm_4294967295f\n");
        assert_eq!(future, Some(Needs::ptx(u32::MAX, (99, 0))));
        for header in ["", ".version 7\n.target sm_70", ".version 7.0\n.target sm_99999999999"] {
            assert_eq!(Needs::of_nvidia(header.as_bytes()), None);
        }
    }
}
