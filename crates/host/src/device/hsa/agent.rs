//! Finding the runtime's GPUs, and the memory to use with each.

use std::{
    ffi::{CStr, c_void},
    ptr,
    sync::LazyLock,
};

use rustix::{fs::Access, io::Errno};

use super::{api::*, fault};
use crate::{DeviceId, Result};

/// The runtime's way to the kernel's driver.
const DEVICE_FILE: &str = "/dev/kfd";

/// An AMD GPU of this machine's.
#[derive(Clone, Debug)]
pub struct AmdGpu {
    /// Its product name.
    pub name: String,
    /// Its architecture, such as `gfx942`.
    pub arch: String,
    pub(super) agent: hsa_agent_t,
}

/// The GPU with this number, or the reason why it cannot be used.
pub fn amd_gpu(index: u32) -> Result<AmdGpu> {
    static STARTED: LazyLock<std::result::Result<(), String>> = LazyLock::new(start);
    let unavailable = |reason: String| DeviceId::Amd(index).unavailable(reason);
    STARTED.clone().map_err(unavailable)?;
    let gpus = agents(HSA_DEVICE_TYPE_GPU)?;
    let &agent = gpus.get(index as usize).ok_or_else(|| {
        unavailable(format!("the HSA runtime shows {} GPU(s), numbered from 0", gpus.len()))
    })?;
    let text = |attribute| -> Result<String> {
        let mut text = [0_u8; 64];
        call!(hsa_agent_get_info(agent, attribute, text.as_mut_ptr().cast()))?;
        Ok(String::from_utf8_lossy(CStr::from_bytes_until_nul(&text).map_or(&text, CStr::to_bytes))
            .into_owned())
    };
    let (name, arch) = (text(HSA_AMD_AGENT_INFO_PRODUCT_NAME)?, text(HSA_AGENT_INFO_NAME)?);
    Ok(AmdGpu { name, arch, agent })
}

/// Starts the runtime for the rest of the process.
fn start() -> std::result::Result<(), String> {
    load()?;
    // The runtime says that it is out of resources, whatever keeps it from the driver.
    call!(hsa_init()).map_err(|error| {
        match rustix::fs::access(DEVICE_FILE, Access::READ_OK | Access::WRITE_OK) {
            Err(Errno::NOENT) => {
                format!("there is no {DEVICE_FILE}, so no GPU has AMD's driver (amdgpu)")
            }
            Err(Errno::ACCESS) => format!(
                "this user may not use {DEVICE_FILE}\nhelp: join its group, usually `render`"
            ),
            _ => error.to_string(),
        }
    })?;
    call!(hsa_amd_register_system_event_handler(fault::on_event, ptr::null_mut()))
        .map_err(|error| error.to_string())
}

/// The callback of an iteration whose data is a `Vec<T>`.
unsafe extern "C" fn collect<T>(item: T, list: *mut c_void) -> hsa_status_t {
    // SAFETY: the iteration's caller lends the list, and the runtime calls this on the same thread.
    unsafe { (*list.cast::<Vec<T>>()).push(item) };
    HSA_STATUS_SUCCESS
}

fn agents(kind: hsa_device_type_t) -> Result<Vec<hsa_agent_t>> {
    let mut agents: Vec<hsa_agent_t> = Vec::new();
    call!(hsa_iterate_agents(collect, (&raw mut agents).cast()))?;
    agents.retain(|&agent| {
        info!(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE) as u32).ok() == Some(kind)
    });
    Ok(agents)
}

/// A kind of memory, and the agent that has it.
#[derive(Clone, Copy)]
pub struct Pool {
    pub owner: hsa_agent_t,
    pub handle: hsa_amd_memory_pool_t,
}

impl Pool {
    fn find(owner: hsa_agent_t, flag: hsa_amd_memory_pool_global_flag_t) -> Option<Self> {
        let mut pools: Vec<hsa_amd_memory_pool_t> = Vec::new();
        call!(hsa_amd_agent_iterate_memory_pools(owner, collect, (&raw mut pools).cast())).ok()?;
        pools.into_iter().map(|handle| Self { owner, handle }).find(|pool| {
            pool.info(HSA_AMD_MEMORY_POOL_INFO_SEGMENT).ok() == Some(HSA_AMD_SEGMENT_GLOBAL)
                && pool
                    .info(HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS)
                    .is_ok_and(|flags: u32| flags & flag != 0)
        })
    }

    pub fn info<T: Default>(self, attribute: hsa_amd_memory_pool_info_t) -> Result<T> {
        info!(hsa_amd_memory_pool_get_info(self.handle, attribute) as T)
    }
}

impl AmdGpu {
    pub(super) fn info<T: Default>(&self, attribute: hsa_agent_info_t) -> Result<T> {
        info!(hsa_agent_get_info(self.agent, attribute) as T)
    }

    /// An attribute whose type is `uint32_t`.
    pub(super) fn count(&self, attribute: hsa_agent_info_t) -> Result<u64> {
        self.info::<u32>(attribute).map(u64::from)
    }

    /// Host memory that a running kernel shares with the host, as near to the GPU as there is any.
    pub(super) fn host_pool(&self) -> Option<Pool> {
        let nearest = self.info(HSA_AMD_AGENT_INFO_NEAREST_CPU);
        let mut cpus = nearest.into_iter().chain(agents(HSA_DEVICE_TYPE_CPU).ok()?);
        cpus.find_map(|cpu| Pool::find(cpu, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT))
    }

    /// The GPU's own memory. HSA promises that a running kernel sees a copy only in the fine-grained
    /// kind, which the runtime does not offer on every GPU.
    pub(super) fn device_pool(&self) -> Option<Pool> {
        [
            HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED,
            HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED,
        ]
        .into_iter()
        .find_map(|flag| Pool::find(self.agent, flag))
    }
}
