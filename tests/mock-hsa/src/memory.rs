//! Pools, virtual memory and copies.

use std::{collections::BTreeMap, ffi::c_void, slice};

use gpu_rt_host::device::{Device, Direction, hsa::api::*};

use crate::{
    agent::{CPU, is_gpu, visit},
    put, setting,
    state::{Object, state, unpack},
    take,
};

const PAGE: usize = 4096;

// A pool's handle is its flags. As in the real runtime, the first of an agent's is the wrong one.
const COARSE: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
const FINE: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
const HOST: u32 = FINE | HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;

pub fn has_virtual_memory() -> bool {
    setting("VIRTUAL_MEMORY").unwrap_or(true)
}

pub fn free() -> usize {
    let used = |object: &Object| match *object {
        Object::Device { size } | Object::Backing { size } => size,
        _ => 0,
    };
    (setting("MEMORY").unwrap_or(2048) << 20) - state().objects.values().map(used).sum::<usize>()
}

fn has_room(pool: hsa_amd_memory_pool_t, size: usize) -> bool {
    assert_eq!(pool.handle, FINE.into(), "a running kernel may miss a copy to this pool");
    assert_ne!(size, 0, "an allocation is empty");
    size <= free()
}

/// Does something with the mappings of the reserved range that has these bytes.
fn with_mappings(
    address: *mut c_void,
    size: usize,
    act: impl FnOnce(&mut BTreeMap<u64, (usize, bool)>),
) {
    let mut state = state();
    unpack!(Some((_, Object::Range { mappings, .. })) = state.find(address as u64, size));
    act(mappings);
}

fn copy(direction: Direction, host: u64, device: u64, len: usize) -> std::io::Result<()> {
    let state = &mut *state();
    state.translate(host, len).expect("a copy has pageable memory");
    if let Some((_, Object::Range { mappings, .. })) = state.find(device, len) {
        let mut reachable = mappings.iter().filter(|(_, (_, has_access))| *has_access);
        let end = device + len as u64;
        let has_end =
            reachable.any(|(&start, &(size, _))| (start..=start + size as u64).contains(&end));
        assert!(has_end, "hsa_amd_vmem_set_access is missing");
    }
    // SAFETY: this is the pool's memory, which the caller leaves alone until the copy is done.
    let host = unsafe { slice::from_raw_parts_mut(host as *mut u8, len) };
    state.staging.bytes()[..len].copy_from_slice(host);
    if device == state.handover {
        for (index, word) in host.as_chunks().0.iter().enumerate() {
            if let Some(address) = state.translate(u64::from_le_bytes(*word), 0) {
                state.staging.bytes()[8 * index..][..8].copy_from_slice(&address.to_le_bytes());
            }
        }
    }
    state.engine.copy(0, direction, &mut state.staging, device, len)?;
    if let Direction::ToHost = direction {
        host.copy_from_slice(&state.staging.bytes()[..len]);
    }
    Ok(())
}

runtime! {
    fn hsa_amd_agent_iterate_memory_pools(agent: hsa_agent_t, callback: OnPool, data: *mut c_void) {
        let pools: &[u32] = match agent {
            CPU => &[COARSE, HOST],
            _ if is_gpu(agent) => &[COARSE, FINE],
            _ => &[],
        };
        visit(pools.iter().map(|&flags| hsa_amd_memory_pool_t { handle: flags.into() }), callback, data);
    }

    fn hsa_amd_memory_pool_get_info(
        pool: hsa_amd_memory_pool_t, attribute: hsa_amd_memory_pool_info_t, value: *mut c_void,
    ) {
        match attribute {
            HSA_AMD_MEMORY_POOL_INFO_SEGMENT => put(value, HSA_AMD_SEGMENT_GLOBAL),
            HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS => put(value, pool.handle as u32),
            HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE => put(value, PAGE),
            _ => unimplemented!("attribute {attribute}"),
        }
    }

    fn hsa_amd_memory_pool_allocate(
        pool: hsa_amd_memory_pool_t, size: usize, flags: u32, result: *mut *mut c_void,
    ) {
        assert_eq!(flags, 0);
        let (address, object) = if pool.handle == HOST.into() {
            // What is allocated during a kernel is for arguments, which only the mock reads.
            let (bytes, device_address) = match state().cpu.as_mut() {
                Some(cpu) => {
                    let pinned = Box::leak(Box::new(cpu.allocate_pinned(size).unwrap()));
                    let address = pinned.device_address();
                    (pinned.bytes(), address)
                }
                None => (bytemuck::cast_slice_mut(vec![0_u128; size.div_ceil(16)].leak()), 0),
            };
            // The runtime does not promise zeroes.
            bytes.fill(0xa5);
            (bytes.as_mut_ptr() as u64, Object::Host { size, device_address, is_shared: false })
        } else if has_room(pool, size) {
            (state().idle().allocate(size as u64).unwrap().unwrap(), Object::Device { size })
        } else {
            return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
        };
        state().objects.insert(address, object);
        put(result, address);
    }

    fn hsa_amd_memory_pool_free(address: *mut c_void) {
        unpack!((Object::Device { .. } | Object::Host { .. }) = state().remove(address as u64));
    }

    fn hsa_amd_agents_allow_access(
        count: u32, agents: *const hsa_agent_t, flags: *const u32, address: *const c_void,
    ) {
        assert!(count == 1 && is_gpu(take(agents)) && flags.is_null());
        let mut state = state();
        unpack!(Object::Host { is_shared, .. } = state.get(address as u64));
        *is_shared = true;
    }

    fn hsa_amd_memory_async_copy(
        to: *mut c_void, receiver: hsa_agent_t, from: *const c_void, sender: hsa_agent_t,
        len: usize, count: u32, dependencies: *const hsa_signal_t, completion: hsa_signal_t,
    ) {
        assert!(count == 0 && dependencies.is_null());
        let result = match (sender, receiver) {
            (CPU, gpu) if is_gpu(gpu) => copy(Direction::ToDevice, from as u64, to as u64, len),
            (gpu, CPU) if is_gpu(gpu) => copy(Direction::ToHost, to as u64, from as u64, len),
            _ => panic!("these agents do not have the memory"),
        };
        // After a fault, a copy never ends.
        if result.is_ok() {
            crate::queue::complete(completion);
        }
    }

    fn hsa_amd_vmem_address_reserve_align(
        result: *mut *mut c_void, size: usize, hint: u64, align: u64, flags: u64,
    ) {
        assert!(has_virtual_memory() && size.is_multiple_of(PAGE) && (hint, flags) == (0, 0));
        let address = state().idle().reserve(size as u64).unwrap().unwrap();
        assert!(align != 0 && address.is_multiple_of(align), "a range would be aligned to a page");
        state().objects.insert(address, Object::Range { size, mappings: BTreeMap::new() });
        put(result, address);
    }

    fn hsa_amd_vmem_address_free(address: *mut c_void, size: usize) {
        assert_eq!(state().remove(address as u64), Object::Range { size, mappings: BTreeMap::new() });
    }

    fn hsa_amd_vmem_handle_create(
        pool: hsa_amd_memory_pool_t, size: usize, kind: hsa_amd_memory_type_t, flags: u64,
        result: *mut hsa_amd_vmem_alloc_handle_t,
    ) {
        assert!(size.is_multiple_of(PAGE) && (kind, flags) == (MEMORY_TYPE_PINNED, 0));
        if !has_room(pool, size) {
            return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
        }
        put(result, state().add(Object::Backing { size }));
    }

    fn hsa_amd_vmem_handle_release(memory: hsa_amd_vmem_alloc_handle_t) {
        unpack!(Object::Backing { .. } = state().remove(memory.handle));
    }

    fn hsa_amd_vmem_map(
        address: *mut c_void, size: usize, offset: usize, memory: hsa_amd_vmem_alloc_handle_t,
        flags: u64,
    ) {
        assert_eq!((state().get(memory.handle), offset, flags), (&mut Object::Backing { size }, 0, 0));
        with_mappings(address, size, |all| assert!(all.insert(address as u64, (size, false)).is_none()));
    }

    fn hsa_amd_vmem_set_access(
        address: *mut c_void, size: usize, access: *const hsa_amd_memory_access_desc_t, count: usize,
    ) {
        let hsa_amd_memory_access_desc_t { permissions, agent_handle } = take(access);
        assert!(count == 1 && permissions == HSA_ACCESS_PERMISSION_RW && is_gpu(agent_handle));
        with_mappings(address, size, |all| {
            assert_eq!(all.insert(address as u64, (size, true)), Some((size, false)));
        });
        // Until now, a kernel that touches the range faults.
        assert!(state().engine.back(address as u64, size as u64));
    }

    fn hsa_amd_vmem_unmap(address: *mut c_void, size: usize) {
        state().idle();
        with_mappings(address, size, |all| assert_eq!(all.remove(&(address as u64)).unwrap().0, size));
    }
}
