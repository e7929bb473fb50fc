//! Chooses the device to measure.

use std::{env, thread};

use anyhow::{Result, bail};
use gpu_rt_host::{DeviceId, amd_gpu, nvidia_gpu};
use gpu_rt_testing::ANY_NVIDIA;

/// The device to measure. Choosing one by name does not initialize its driver, which would add a
/// tenth of a second to each case.
#[derive(Clone, Copy)]
pub struct Device(pub DeviceId);

impl Device {
    /// The device that `GPU_RT_DEVICE` names. The default is a GPU, or else the CPU device.
    pub fn choose() -> Result<Self> {
        let name = env::var("GPU_RT_DEVICE").unwrap_or("auto".into());
        let (family, index) = name.split_once(':').unwrap_or((&name, "0"));
        Ok(Self(match (family, index.parse()) {
            ("auto", _) => {
                let mut gpus = [DeviceId::Nvidia(0), DeviceId::Amd(0)].into_iter();
                gpus.find(|gpu| gpu.check().is_ok()).unwrap_or(DeviceId::Cpu)
            }
            ("cpu", _) => DeviceId::Cpu,
            ("nvidia", Ok(index)) => DeviceId::Nvidia(index),
            ("amd", Ok(index)) => DeviceId::Amd(index),
            _ => bail!("GPU_RT_DEVICE is `{name}`, and must be auto, cpu, nvidia[:N] or amd[:N]"),
        }))
    }

    pub fn is_gpu(self) -> bool {
        self.0 != DeviceId::Cpu
    }

    pub fn is_nvidia(self) -> bool {
        matches!(self.0, DeviceId::Nvidia(_))
    }

    /// The architecture that its images are built for.
    pub fn get_arch(self) -> Result<&'static str> {
        Ok(match self.0 {
            DeviceId::Cpu => "cpu",
            DeviceId::Nvidia(_) => ANY_NVIDIA,
            DeviceId::Amd(index) => amd_gpu(index)?.arch.leak(),
        })
    }

    /// A sentence about the device and its host. It is an error if the device is missing.
    pub fn describe_machine(self) -> Result<String> {
        let device = match self.0 {
            DeviceId::Cpu => {
                "The CPU device, a simulator, with scaled-down work and no targets".into()
            }
            DeviceId::Nvidia(index) => {
                let gpu = nvidia_gpu(index)?;
                format!("{}, with the driver for CUDA {}", gpu.name, gpu.driver)
            }
            DeviceId::Amd(index) => amd_gpu(index)?.name,
        };
        Ok(format!("{device}, on a host with {} cores.", thread::available_parallelism()?))
    }
}
