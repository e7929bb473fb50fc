//! The system: a CPU that has no memory, one that has, and the GPUs.

use std::{
    env,
    ffi::{c_char, c_void},
    fs::File,
    io::Write,
    path::PathBuf,
    sync::OnceLock,
};

use gpu_rt_host::device::hsa::api::*;

use crate::{memory, put, setting};

const NEAREST_CPU: hsa_agent_t = hsa_agent_t { handle: 1 };
pub const CPU: hsa_agent_t = hsa_agent_t { handle: 2 };
const FIRST_GPU: u64 = 3;

pub const QUEUE_SIZE: u32 = 2;

pub static ON_EVENT: OnceLock<OnEvent> = OnceLock::new();

pub fn is_gpu(agent: hsa_agent_t) -> bool {
    agent.handle >= FIRST_GPU
}

/// The numbers in the machine of the GPUs that the runtime shows. A wrong one ends the list.
fn visible() -> Vec<u64> {
    let all = 0..setting("GPUS").unwrap_or(1);
    let Ok(list) = env::var("ROCR_VISIBLE_DEVICES") else { return all.collect() };
    list.split(',')
        .map_while(|number| number.parse().ok().filter(|gpu| all.contains(gpu)))
        .collect()
}

pub fn log_use(gpu: hsa_agent_t) {
    if let Some(log) = setting::<PathBuf>("USED") {
        let line = format!("{}\n", gpu.handle - FIRST_GPU);
        File::options().append(true).open(log).unwrap().write_all(line.as_bytes()).unwrap();
    }
}

/// Calls an iteration's callback for each item.
pub fn visit<T>(
    items: impl IntoIterator<Item = T>,
    callback: unsafe extern "C" fn(T, *mut c_void) -> hsa_status_t,
    data: *mut c_void,
) {
    // SAFETY: the callback gets the data that came with it.
    items.into_iter().for_each(|item| assert_eq!(unsafe { callback(item, data) }, 0));
}

fn name(text: &str) -> [u8; 64] {
    std::array::from_fn(|index| text.as_bytes().get(index).copied().unwrap_or(0))
}

runtime! {
    fn hsa_init() {}

    fn hsa_status_string(status: hsa_status_t, text: *mut *const c_char) {
        match status {
            0x1016 => put(text, c"a hardware exception".as_ptr()),
            _ => return HSA_STATUS_ERROR,
        }
    }

    fn hsa_system_get_info(attribute: hsa_system_info_t, value: *mut c_void) {
        assert_eq!(attribute, HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED);
        put(value, memory::has_virtual_memory());
    }

    fn hsa_amd_register_system_event_handler(handler: OnEvent, _data: *mut c_void) {
        assert!(ON_EVENT.set(handler).is_ok(), "a handler stays for good, so one is enough");
    }

    fn hsa_iterate_agents(callback: OnAgent, data: *mut c_void) {
        let handles = (1..FIRST_GPU).chain(visible().into_iter().map(|gpu| FIRST_GPU + gpu));
        visit(handles.map(|handle| hsa_agent_t { handle }), callback, data);
    }

    fn hsa_agent_get_info(agent: hsa_agent_t, attribute: hsa_agent_info_t, value: *mut c_void) {
        match attribute {
            HSA_AGENT_INFO_DEVICE if is_gpu(agent) => put(value, HSA_DEVICE_TYPE_GPU),
            HSA_AGENT_INFO_DEVICE => put(value, HSA_DEVICE_TYPE_CPU),
            _ if !is_gpu(agent) => panic!("a CPU is taken for a GPU"),
            HSA_AGENT_INFO_NAME => put(value, name(&setting("ARCH").unwrap_or("gfx942".to_owned()))),
            HSA_AMD_AGENT_INFO_PRODUCT_NAME => put(value, name("Mock GPU")),
            HSA_AGENT_INFO_QUEUE_MIN_SIZE => put(value, QUEUE_SIZE),
            HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT => put(value, 2_u32),
            HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU => put(value, 128_u32),
            HSA_AMD_AGENT_INFO_NUM_XCC => put(value, 1_u32),
            HSA_AMD_AGENT_INFO_MEMORY_AVAIL => put(value, memory::free() as u64),
            // The CPU device counts nanoseconds.
            HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY => put(value, 1_000_000_000_u64),
            HSA_AMD_AGENT_INFO_NEAREST_CPU => put(value, NEAREST_CPU),
            _ => unimplemented!("attribute {attribute:#x}"),
        }
    }
}
