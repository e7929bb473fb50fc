//! The architectures that an image can be for, and what LLVM calls them.

use std::{fmt, str::FromStr};

/// Each NVIDIA architecture, with the first PTX version that has it.
const NVIDIA: [(u32, u32); 14] = [
    (70, 60),
    (72, 61),
    (75, 63),
    (80, 70),
    (86, 71),
    (87, 74),
    (88, 90),
    (89, 78),
    (90, 78),
    (100, 86),
    (103, 88),
    (110, 90),
    (120, 87),
    (121, 88),
];

/// The first PTX version that has `nanosleep`, with which every wait of the runtime's pauses.
const OLDEST_PTX: u32 = 63;

const AMD: [&str; 5] = ["gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"];

/// What an image runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arch {
    /// NVIDIA GPUs of this compute capability, such as 90, or a later one.
    Nvidia(u32),
    /// AMD GPUs of this name, such as `gfx942`.
    Amd(&'static str),
    /// AMDGCN-flavoured SPIR-V, which its consumer compiles for the GPU.
    Spirv,
    /// The CPU device, which runs the nvptx64 build.
    Cpu,
}

/// How to set up LLVM for an architecture.
pub(crate) struct Backend {
    pub name: &'static str,
    pub triple: String,
    pub cpu: String,
    pub features: String,
}

impl Arch {
    /// Every architecture.
    pub fn all() -> impl Iterator<Item = Self> {
        let nvidia = NVIDIA.into_iter().map(|(sm, _)| Self::Nvidia(sm));
        nvidia.chain(AMD.map(Self::Amd)).chain([Self::Spirv, Self::Cpu])
    }

    /// The version of an image's PTX, such as `(7, 8)`. It is the lowest that will do, so that the
    /// oldest driver for the architecture reads it.
    pub fn ptx_version(self) -> Option<(u32, u32)> {
        let (_, first) = NVIDIA.into_iter().find(|&(sm, _)| self == Self::Nvidia(sm))?;
        let version = first.max(OLDEST_PTX);
        Some((version / 10, version % 10))
    }

    /// The extension of an image's file.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Nvidia(_) => "ptx",
            Self::Amd(_) => "hsaco",
            Self::Spirv => "spv",
            Self::Cpu => "so",
        }
    }

    /// The triple of the bitcode that an image is made from.
    pub fn triple(self) -> &'static str {
        match self {
            Self::Nvidia(_) | Self::Cpu => "nvptx64-nvidia-cuda",
            Self::Amd(_) | Self::Spirv => "amdgcn-amd-amdhsa",
        }
    }

    pub(crate) fn machine(self) -> crate::Result<crate::llvm::Machine> {
        let Backend { name, triple, cpu, features } = self.backend();
        crate::llvm::Machine::new(name, &triple, &cpu, &features)
    }

    pub(crate) fn backend(self) -> Backend {
        let gpu = |name, features| Backend {
            name,
            triple: self.triple().into(),
            cpu: self.to_string(),
            features,
        };
        match self {
            Self::Nvidia(_) => {
                let feature = |(major, minor)| format!("+ptx{major}{minor}");
                gpu("NVPTX", self.ptx_version().map(feature).unwrap_or_default())
            }
            Self::Amd(_) => gpu("AMDGPU", String::new()),
            // It generates no code, and lends only its data layout.
            Self::Spirv => Backend { cpu: "generic".into(), ..gpu("AMDGPU", String::new()) },
            Self::Cpu => {
                let (name, cpu) = if cfg!(target_arch = "aarch64") {
                    ("AArch64", "generic")
                } else {
                    ("X86", "x86-64-v2")
                };
                let triple = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
                Backend { name, triple, cpu: cpu.into(), features: String::new() }
            }
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nvidia(sm) => write!(f, "sm_{sm}"),
            Self::Amd(name) => f.write_str(name),
            Self::Spirv => f.write_str("spirv"),
            Self::Cpu => f.write_str("cpu"),
        }
    }
}

impl FromStr for Arch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::all().find(|arch| arch.to_string().eq_ignore_ascii_case(text.trim())).ok_or_else(
            || {
                let names: Vec<_> = Self::all().map(|arch| arch.to_string()).collect();
                format!("the architectures are {}", names.join(", "))
            },
        )
    }
}
