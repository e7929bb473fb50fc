//! The devices that the cases run on.

use std::{env, path::Path, process::Command};

use gpu_rt_host::{CpuModel, DeviceId, Schedule, amd_gpu};
use gpu_rt_testing::{ANY_NVIDIA, CHECKED, PROGRAMS, REGIONS, Suite, gpu_rt, with_ptx_executor};

/// The name of the PTX executor, behind the mock CUDA driver.
pub const PTX_EXECUTOR: &str = "ptx";

#[derive(Clone)]
pub struct Device {
    pub name: String,
    pub arch: &'static str,
    flags: String,
}

impl Device {
    /// Each schedule and warp size, with so few resident blocks that most grids exceed them.
    pub fn cpu_modes() -> [Self; 4] {
        [
            ("converged", ""),
            (
                "random",
                "--cpu-schedule random --cpu-seed 7 --cpu-kernels 2 --cpu-resident-blocks 5",
            ),
            ("lockstep32", "--cpu-schedule lockstep --cpu-resident-blocks 3 --cpu-fixed-heap"),
            ("lockstep64", "--cpu-schedule lockstep --cpu-resident-blocks 4 --cpu-lanes 64"),
        ]
        .map(|(name, flags)| Self {
            name: format!("cpu_{name}"),
            arch: CHECKED,
            flags: format!("--device cpu {flags}"),
        })
    }

    /// The GPU that `--device` calls `name`. An AMD one runs only images for its own architecture.
    pub fn gpu(name: &str) -> Self {
        let arch = match name.split_once(':').unwrap_or((name, "0")) {
            // If it is not there, any image serves to have the loader say why.
            ("amd", index) => (index.parse().ok().and_then(|index| amd_gpu(index).ok()))
                .map_or("gfx942", |gpu| gpu.arch.leak()),
            _ => ANY_NVIDIA,
        };
        Self { name: name.into(), arch, flags: format!("--device {name}") }
    }

    /// An H100 whose kernels the PTX executor runs.
    pub fn ptx_executor() -> Self {
        Self { name: PTX_EXECUTOR.into(), arch: "sm_90", ..Self::gpu("nvidia") }
    }

    pub fn is_ptx_executor(&self) -> bool {
        self.name == PTX_EXECUTOR
    }

    /// Whether the device runs a GPU's image through that GPU's loader.
    pub fn is_gpu(&self) -> bool {
        self.arch != CHECKED
    }

    /// Whether the device is a real GPU, and so fast enough for the largest inputs.
    pub fn is_hardware(&self) -> bool {
        self.is_gpu() && !self.is_ptx_executor()
    }

    pub fn is_amd(&self) -> bool {
        self.arch.starts_with("gfx")
    }

    pub fn is_lockstep(&self) -> bool {
        self.name.contains("lockstep") || self.is_amd()
    }

    /// Runs a test program with the loader's `flags`. `line` is its name and its arguments.
    pub fn program(&self, flags: &str, line: &str) -> Command {
        self.command(PROGRAMS, flags, line)
    }

    pub fn command(&self, suite: Suite, flags: &str, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let image = suite.image(words.next().expect("a line starts with a program"), self.arch);
        let mut command = self.run_image(flags, &image);
        command.args(words);
        command
    }

    /// Runs an image for [`Self::arch`] with the loader's `flags`.
    pub fn run_image(&self, flags: &str, image: &Path) -> Command {
        let mut command = self.with_driver(gpu_rt());
        // No test may wait for good on a kernel. A slow device needs longer, and a flag overrides it.
        command.env("GPU_RT_TIMEOUT", env::var_os("GPU_RT_TIMEOUT").unwrap_or("120".into()));
        command
            .arg("run")
            .args(self.flags.split_whitespace())
            .args(flags.split_whitespace())
            .arg(image);
        command
    }

    /// Runs a case of the [application](crate::application).
    pub fn application(&self, case: &str) -> Command {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--application", case, &self.name]).arg(REGIONS.image("embedded", self.arch));
        self.with_driver(command)
    }

    /// Gives `command` and its children the device's driver, if that is the mock.
    pub fn with_driver(&self, command: Command) -> Command {
        if self.is_ptx_executor() { with_ptx_executor(command) } else { command }
    }
}

/// What a device's name says of it.
pub fn parse(name: &str) -> (DeviceId, CpuModel) {
    let (family, index) = name.split_once(':').unwrap_or((name, "0"));
    let (id, schedule) = match family {
        "nvidia" | PTX_EXECUTOR => (DeviceId::Nvidia(index.parse().unwrap()), Schedule::default()),
        "amd" => (DeviceId::Amd(index.parse().unwrap()), Schedule::default()),
        "cpu_converged" => (DeviceId::Cpu, Schedule::Converged),
        "cpu_random" => (DeviceId::Cpu, Schedule::Random),
        _ => (DeviceId::Cpu, Schedule::Lockstep),
    };
    (id, CpuModel { schedule, wide_warps: name.ends_with("64"), ..CpuModel::default() })
}
