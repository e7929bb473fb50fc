// What the loader uses of `hsa.h` and `hsa_ext_amd.h`, under the same names. Each file that includes
// this one defines the macros: `api.rs` makes bindings of it, and `tests/hsa_headers.rs` makes C
// that compiles only if it agrees with those headers.

enums! {
    hsa_status_t {
        HSA_STATUS_SUCCESS = 0,
        HSA_STATUS_ERROR = 0x1000,
        HSA_STATUS_ERROR_INVALID_ALLOCATION = 0x1003,
        HSA_STATUS_ERROR_OUT_OF_RESOURCES = 0x1008,
    }
    hsa_system_info_t {
        HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED = 0x205,
    }
    hsa_agent_info_t {
        HSA_AGENT_INFO_NAME = 0,
        HSA_AGENT_INFO_QUEUE_MIN_SIZE = 13,
        HSA_AGENT_INFO_DEVICE = 17,
        HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT = 0xA002,
        HSA_AMD_AGENT_INFO_PRODUCT_NAME = 0xA009,
        HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU = 0xA00A,
        HSA_AMD_AGENT_INFO_MEMORY_AVAIL = 0xA015,
        HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY = 0xA016,
        HSA_AMD_AGENT_INFO_NUM_XCC = 0xA111,
        HSA_AMD_AGENT_INFO_NEAREST_CPU = 0xA113,
    }
    hsa_device_type_t {
        HSA_DEVICE_TYPE_CPU = 0,
        HSA_DEVICE_TYPE_GPU = 1,
    }
    hsa_amd_memory_pool_info_t {
        HSA_AMD_MEMORY_POOL_INFO_SEGMENT = 0,
        HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS = 1,
        HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE = 6,
    }
    hsa_amd_segment_t {
        HSA_AMD_SEGMENT_GLOBAL = 0,
    }
    hsa_amd_memory_pool_global_flag_t {
        HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT = 1,
        HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED = 2,
        HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED = 4,
    }
    hsa_amd_memory_type_t {
        MEMORY_TYPE_PINNED = 1,
    }
    hsa_access_permission_t {
        HSA_ACCESS_PERMISSION_RW = 3,
    }
    hsa_profile_t {
        HSA_PROFILE_FULL = 1,
    }
    hsa_default_float_rounding_mode_t {
        HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT = 0,
    }
    hsa_executable_symbol_info_t {
        HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS = 21,
        HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT = 22,
    }
    hsa_signal_condition_t {
        HSA_SIGNAL_CONDITION_LT = 2,
    }
    hsa_wait_state_t {
        HSA_WAIT_STATE_BLOCKED = 0,
    }
    hsa_queue_type_t {
        HSA_QUEUE_TYPE_MULTI = 0,
    }
    hsa_packet_type_t {
        HSA_PACKET_TYPE_INVALID = 1,
        HSA_PACKET_TYPE_KERNEL_DISPATCH = 2,
    }
    hsa_packet_header_t {
        HSA_PACKET_HEADER_BARRIER = 8,
        HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE = 9,
        HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE = 11,
    }
    hsa_fence_scope_t {
        HSA_FENCE_SCOPE_SYSTEM = 2,
    }
    hsa_amd_event_type_t {
        HSA_AMD_GPU_MEMORY_FAULT_EVENT = 0,
        HSA_AMD_GPU_HW_EXCEPTION_EVENT = 1,
    }
    hsa_amd_memory_fault_reason_t {
        HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT = 1,
        HSA_AMD_MEMORY_FAULT_READ_ONLY = 2,
        HSA_AMD_MEMORY_FAULT_NX = 4,
        HSA_AMD_MEMORY_FAULT_HOST_ONLY = 8,
        HSA_AMD_MEMORY_FAULT_DRAMECC = 16,
        HSA_AMD_MEMORY_FAULT_IMPRECISE = 32,
        HSA_AMD_MEMORY_FAULT_SRAMECC = 64,
        HSA_AMD_MEMORY_FAULT_HANG = 0x8000_0000,
    }
}

structs! {
    hsa_agent_t { handle: u64 }
    hsa_signal_t { handle: u64 }
    hsa_code_object_reader_t { handle: u64 }
    hsa_loaded_code_object_t { handle: u64 }
    hsa_executable_t { handle: u64 }
    hsa_executable_symbol_t { handle: u64 }
    hsa_amd_memory_pool_t { handle: u64 }
    hsa_amd_vmem_alloc_handle_t { handle: u64 }

    hsa_queue_t {
        r#type: u32, features: u32, base_address: *mut c_void, doorbell_signal: hsa_signal_t,
        size: u32, reserved1: u32, id: u64
    }
    hsa_kernel_dispatch_packet_t {
        header: u16, setup: u16,
        workgroup_size_x: u16, workgroup_size_y: u16, workgroup_size_z: u16, reserved0: u16,
        grid_size_x: u32, grid_size_y: u32, grid_size_z: u32,
        private_segment_size: u32, group_segment_size: u32,
        kernel_object: u64, kernarg_address: *mut c_void, reserved2: u64,
        completion_signal: hsa_signal_t
    }
    hsa_amd_memory_access_desc_t { permissions: hsa_access_permission_t, agent_handle: hsa_agent_t }
    hsa_amd_gpu_memory_fault_info_t {
        agent: hsa_agent_t, virtual_address: u64, fault_reason_mask: u32
    }
    // In C, the second field is the largest member of a union.
    hsa_amd_event_t {
        event_type: hsa_amd_event_type_t, memory_fault: hsa_amd_gpu_memory_fault_info_t
    }
}

callbacks! {
    OnAgent(hsa_agent_t, *mut c_void) -> hsa_status_t;
    OnPool(hsa_amd_memory_pool_t, *mut c_void) -> hsa_status_t;
    OnEvent(*const hsa_amd_event_t, *mut c_void) -> hsa_status_t;
    OnQueueError(hsa_status_t, *mut hsa_queue_t, *mut c_void) -> ();
}

functions! {
    hsa_init() -> hsa_status_t;
    hsa_status_string(status: hsa_status_t, text: *mut *const c_char) -> hsa_status_t;
    hsa_system_get_info(attribute: hsa_system_info_t, value: *mut c_void) -> hsa_status_t;
    hsa_iterate_agents(visit: OnAgent, data: *mut c_void) -> hsa_status_t;
    hsa_agent_get_info(
        agent: hsa_agent_t, attribute: hsa_agent_info_t, value: *mut c_void
    ) -> hsa_status_t;
    hsa_amd_register_system_event_handler(handler: OnEvent, data: *mut c_void) -> hsa_status_t;

    hsa_amd_agent_iterate_memory_pools(
        agent: hsa_agent_t, visit: OnPool, data: *mut c_void
    ) -> hsa_status_t;
    hsa_amd_memory_pool_get_info(
        pool: hsa_amd_memory_pool_t, attribute: hsa_amd_memory_pool_info_t, value: *mut c_void
    ) -> hsa_status_t;
    hsa_amd_memory_pool_allocate(
        pool: hsa_amd_memory_pool_t, size: usize, flags: u32, address: *mut *mut c_void
    ) -> hsa_status_t;
    hsa_amd_memory_pool_free(address: *mut c_void) -> hsa_status_t;
    hsa_amd_agents_allow_access(
        count: u32, agents: *const hsa_agent_t, flags: *const u32, address: *const c_void
    ) -> hsa_status_t;
    hsa_amd_memory_async_copy(
        to: *mut c_void, receiver: hsa_agent_t, from: *const c_void, sender: hsa_agent_t,
        len: usize, count: u32, dependencies: *const hsa_signal_t, completion: hsa_signal_t
    ) -> hsa_status_t;

    hsa_amd_vmem_address_reserve_align(
        address: *mut *mut c_void, size: usize, hint: u64, align: u64, flags: u64
    ) -> hsa_status_t;
    hsa_amd_vmem_address_free(address: *mut c_void, size: usize) -> hsa_status_t;
    hsa_amd_vmem_handle_create(
        pool: hsa_amd_memory_pool_t, size: usize, kind: hsa_amd_memory_type_t, flags: u64,
        memory: *mut hsa_amd_vmem_alloc_handle_t
    ) -> hsa_status_t;
    hsa_amd_vmem_handle_release(memory: hsa_amd_vmem_alloc_handle_t) -> hsa_status_t;
    hsa_amd_vmem_map(
        address: *mut c_void, size: usize, offset: usize, memory: hsa_amd_vmem_alloc_handle_t,
        flags: u64
    ) -> hsa_status_t;
    hsa_amd_vmem_unmap(address: *mut c_void, size: usize) -> hsa_status_t;
    hsa_amd_vmem_set_access(
        address: *mut c_void, size: usize, access: *const hsa_amd_memory_access_desc_t, count: usize
    ) -> hsa_status_t;

    hsa_code_object_reader_create_from_memory(
        bytes: *const c_void, len: usize, reader: *mut hsa_code_object_reader_t
    ) -> hsa_status_t;
    hsa_code_object_reader_destroy(reader: hsa_code_object_reader_t) -> hsa_status_t;
    hsa_executable_create_alt(
        profile: hsa_profile_t, rounding: hsa_default_float_rounding_mode_t,
        options: *const c_char, executable: *mut hsa_executable_t
    ) -> hsa_status_t;
    hsa_executable_load_agent_code_object(
        executable: hsa_executable_t, agent: hsa_agent_t, reader: hsa_code_object_reader_t,
        options: *const c_char, loaded: *mut hsa_loaded_code_object_t
    ) -> hsa_status_t;
    hsa_executable_freeze(executable: hsa_executable_t, options: *const c_char) -> hsa_status_t;
    hsa_executable_destroy(executable: hsa_executable_t) -> hsa_status_t;
    hsa_executable_get_symbol_by_name(
        executable: hsa_executable_t, name: *const c_char, agent: *const hsa_agent_t,
        symbol: *mut hsa_executable_symbol_t
    ) -> hsa_status_t;
    hsa_executable_symbol_get_info(
        symbol: hsa_executable_symbol_t, attribute: hsa_executable_symbol_info_t, value: *mut c_void
    ) -> hsa_status_t;

    hsa_signal_create(
        value: i64, count: u32, consumers: *const hsa_agent_t, signal: *mut hsa_signal_t
    ) -> hsa_status_t;
    hsa_signal_destroy(signal: hsa_signal_t) -> hsa_status_t;
    hsa_signal_load_scacquire(signal: hsa_signal_t) -> i64;
    hsa_signal_store_screlease(signal: hsa_signal_t, value: i64) -> ();
    hsa_signal_wait_scacquire(
        signal: hsa_signal_t, condition: hsa_signal_condition_t, operand: i64, ticks: u64,
        state: hsa_wait_state_t
    ) -> i64;

    hsa_queue_create(
        agent: hsa_agent_t, size: u32, kind: u32, on_error: OnQueueError, data: *mut c_void,
        private_size: u32, group_size: u32, queue: *mut *mut hsa_queue_t
    ) -> hsa_status_t;
    hsa_queue_destroy(queue: *mut hsa_queue_t) -> hsa_status_t;
    hsa_queue_add_write_index_relaxed(queue: *const hsa_queue_t, count: u64) -> u64;
}
