//! Finding the driver and its GPUs.

use std::{ffi::CStr, fmt};

use cudarc::driver::sys::{CUcomputemode, CUdevice, CUdevice_attribute};

use super::api;
use crate::{DeviceId, Hardware, Image, Needs, Result};

/// It reads PTX 6.3, the oldest that the link step writes.
const OLDEST_DRIVER: CudaVersion = CudaVersion { major: 10, minor: 0 };

/// The first driver that can map memory into a reserved range.
const VIRTUAL_MEMORY: CudaVersion = CudaVersion { major: 10, minor: 2 };

/// A release of CUDA, such as 12.8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CudaVersion {
    /// The number before the point.
    pub major: u32,
    /// The number after it.
    pub minor: u32,
}

impl fmt::Display for CudaVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// An NVIDIA GPU of this machine's.
#[derive(Clone, Debug)]
pub struct NvidiaGpu {
    /// Its product name.
    pub name: String,
    /// Its compute capability, such as 90.
    pub capability: u32,
    /// The newest CUDA that its driver is for.
    pub driver: CudaVersion,
    pub(super) handle: CUdevice,
}

impl NvidiaGpu {
    pub(super) fn attribute(&self, attribute: CUdevice_attribute) -> Result<u64> {
        get!(cuDeviceGetAttribute(attribute, self.handle)).map(|value: i32| value as u64)
    }

    /// Whether the driver stops a kernel after a few seconds, as on a GPU that drives a display.
    pub(crate) fn has_watchdog(&self) -> bool {
        self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)
            .is_ok_and(|value| value != 0)
    }

    /// An older driver has neither the functions nor the attribute that tells of them.
    pub(super) fn has_virtual_memory(&self) -> Result<bool> {
        let attribute =
            CUdevice_attribute::CU_DEVICE_ATTRIBUTE_VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED;
        Ok(self.driver >= VIRTUAL_MEMORY && self.attribute(attribute)? != 0)
    }

    /// Refuses an image for another GPU or a newer driver, of which the driver would name neither.
    pub(super) fn check(&self, image: &Image) -> Result<()> {
        let hardware = Hardware::Nvidia(self.clone());
        match Needs::of_nvidia(&image.bytes) {
            Some(needs) if needs.rank(&hardware).is_none() => Err(image.problem(format!(
                "needs {needs}, and the GPU is {hardware}\n\
                 help: `cargo gpu-rt build` with no `--arch` makes an image for this GPU and driver"
            ))),
            _ => Ok(()),
        }
    }
}

/// How many GPUs the driver shows, if there is one that starts.
pub fn nvidia_gpu_count() -> u32 {
    call!(cuInit(0)).and_then(|()| get!(cuDeviceGetCount())).map_or(0, |count: i32| count as u32)
}

/// The GPU with this number, or the reason why it cannot be used.
pub fn nvidia_gpu(index: u32) -> Result<NvidiaGpu> {
    let unavailable = |reason: String| DeviceId::Nvidia(index).unavailable(reason);
    if !api::is_installed() {
        return Err(unavailable("NVIDIA's driver (libcuda) is not installed".into()));
    }
    call!(cuInit(0)).map_err(|error| unavailable(error.to_string()))?;
    let version = get!(cuDriverGetVersion()).map(|version: i32| version as u32)?;
    let driver = CudaVersion { major: version / 1000, minor: version % 1000 / 10 };
    if driver < OLDEST_DRIVER {
        return Err(unavailable(format!(
            "its driver is for CUDA {driver}, and gpu-rt needs {OLDEST_DRIVER} or later"
        )));
    }
    let count: i32 = get!(cuDeviceGetCount())?;
    if i64::from(index) >= count.into() {
        return Err(unavailable(format!("the driver shows {count} GPU(s), numbered from 0")));
    }

    let handle = get!(cuDeviceGet(index as i32))?;
    let mut name = [0_u8; 256];
    call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, handle))?;
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
    let mut gpu = NvidiaGpu { name, capability: 0, driver, handle };
    let major = gpu.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = gpu.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    gpu.capability = (major * 10 + minor) as u32;
    if gpu.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)?
        == CUcomputemode::CU_COMPUTEMODE_PROHIBITED as u64
    {
        return Err(unavailable(format!("the compute mode of the {} is `Prohibited`", gpu.name)));
    }
    if major < 7 {
        return Err(unavailable(format!(
            "the {} is sm_{}, and gpu-rt needs sm_70 or later",
            gpu.name, gpu.capability
        )));
    }
    Ok(gpu)
}
