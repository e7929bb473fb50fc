//! Faults, which the runtime reports on a thread of its own. Unhandled, they abort the process.

use std::{ffi::c_void, sync::OnceLock};

use super::api::*;

/// A memory fault stops every queue of the process for good, so there is one of these for all.
static FIRST: OnceLock<String> = OnceLock::new();

const CAUSES: [(hsa_amd_memory_fault_reason_t, &str); 7] = [
    (HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT, "nothing is mapped there"),
    (HSA_AMD_MEMORY_FAULT_READ_ONLY, "the page is read-only"),
    (HSA_AMD_MEMORY_FAULT_NX, "the page holds no code"),
    (HSA_AMD_MEMORY_FAULT_HOST_ONLY, "the page is the host's"),
    (HSA_AMD_MEMORY_FAULT_DRAMECC, "the memory has an ECC error"),
    (HSA_AMD_MEMORY_FAULT_SRAMECC, "the chip has an ECC error"),
    (HSA_AMD_MEMORY_FAULT_HANG, "the GPU hung and was reset"),
];

/// Why the GPU has faulted, if it has.
pub fn reason() -> Option<&'static str> {
    FIRST.get().map(String::as_str)
}

pub fn report(reason: String) {
    FIRST.get_or_init(|| reason);
}

pub unsafe extern "C" fn on_event(event: *const hsa_amd_event_t, _: *mut c_void) -> hsa_status_t {
    // SAFETY: the runtime passes an event, and its type says which member of it is set.
    match unsafe { (*event).event_type } {
        // SAFETY: as above.
        HSA_AMD_GPU_MEMORY_FAULT_EVENT => report(describe_access(unsafe { (*event).memory_fault })),
        HSA_AMD_GPU_HW_EXCEPTION_EVENT => report("the GPU was reset".into()),
        _ => return HSA_STATUS_ERROR,
    }
    HSA_STATUS_SUCCESS
}

fn describe_access(fault: hsa_amd_gpu_memory_fault_info_t) -> String {
    let has = |flag| fault.fault_reason_mask & flag != 0;
    let place = if has(HSA_AMD_MEMORY_FAULT_IMPRECISE) { "near" } else { "at" };
    let cause = CAUSES.iter().find(|(flag, _)| has(*flag)).map(|(_, cause)| format!(": {cause}"));
    format!(
        "an illegal memory access {place} {:#x}{}",
        fault.virtual_address,
        cause.unwrap_or_default()
    )
}

/// Gets a trap, an illegal instruction, or a launch that the GPU has refused.
pub extern "C" fn on_queue_error(status: hsa_status_t, _: *mut hsa_queue_t, _: *mut c_void) {
    report(match status {
        HSA_STATUS_ERROR_OUT_OF_RESOURCES => {
            "there is no room for a kernel's call stacks\nhelp: lower `--stack-size`".into()
        }
        _ => describe(status),
    });
}
