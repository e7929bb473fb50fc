//! Compiles PTX as the loader does, with caches that start empty.

use std::{fmt, fs, path::Path, time::Duration};

use anyhow::Result;
use gpu_rt_host::Workshop;
use gpu_rt_testing::{assemble_in, gpu_rt};

use super::{Device, measure_time, run::capture_stdout};

pub struct Loader {
    device: Device,
    caches: tempfile::TempDir,
}

impl Loader {
    pub fn cold(device: Device) -> Result<Self> {
        Ok(Self { device, caches: tempfile::tempdir()? })
    }

    /// The time that compiling `image` adds to a run.
    pub fn load(&self, image: &Path) -> Result<Duration> {
        let directory = self.caches.path();
        if !self.device.is_nvidia() {
            let workshop = Workshop::caching_in(directory.into(), ());
            return measure_time(|| {
                assemble_in(
                    &workshop,
                    &fs::read_to_string(image)?,
                    "sm_90",
                    &directory.join("cubin"),
                );
                Ok(())
            });
        }
        let mut run = gpu_rt();
        run.args(["run", "--timeout=1m", "--device", &self.device.0.to_string()]).arg(image);
        run.env("GPU_RT_HOME", directory.join("own"))
            .env("CUDA_CACHE_PATH", directory.join("driver"));
        let mut run = || measure_time(|| capture_stdout(&mut run).map(drop));
        Ok(run()?.saturating_sub(run()?))
    }
}

impl fmt::Display for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_driver = self.device.is_nvidia();
        f.write_str(if is_driver { "NVIDIA's driver" } else { "ptxas and nvlink for sm_90" })
    }
}
