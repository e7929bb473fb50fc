//! Device memory, pinned memory and virtual memory.

use std::{collections::BTreeMap, ffi::c_void};

use cudarc::driver::sys::{
    CU_MEMHOSTALLOC_DEVICEMAP, CUmemAccess_flags, CUmemAccessDesc,
    CUmemAllocationGranularity_flags, CUmemAllocationProp, CUmemAllocationType, CUmemAttach_flags,
    CUmemLocation, CUmemLocationType, CUresult,
};
use gpu_rt_ptx_executor::Allocation;

use crate::{
    Status,
    context::{Context, current},
    device, put, setting, take,
};

const GRANULE: usize = 2 << 20;
const OUT_OF_MEMORY: Status = CUresult::CUDA_ERROR_OUT_OF_MEMORY as Status;

fn total() -> usize {
    setting("MEMORY").unwrap_or(1024) << 20
}

/// Ranges that do not overlap: the size of each, by its start.
#[derive(Debug, Default, PartialEq)]
pub struct Ranges(BTreeMap<u64, usize>);

impl Ranges {
    #[track_caller]
    fn insert(&mut self, start: u64, size: usize) {
        assert_eq!(self.overlap(start, size), 0, "the range at {start:#x} overlaps another");
        self.0.insert(start, size);
    }

    #[track_caller]
    fn remove(&mut self, start: u64) -> usize {
        self.0.remove(&start).unwrap_or_else(|| panic!("no range starts at {start:#x}"))
    }

    /// How many of the bytes from `start` lie in a range.
    pub fn overlap(&self, start: u64, size: usize) -> usize {
        let shared = |(&from, &len): (&u64, &usize)| {
            (from + len as u64).min(start + size as u64).saturating_sub(from.max(start)) as usize
        };
        self.0.iter().map(shared).sum()
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Memory {
    allocated: Ranges,
    pub pinned: Ranges,
    managed: Ranges,
    /// The size of each physical allocation, by its handle.
    physical: BTreeMap<u64, usize>,
    reserved: Ranges,
    mapped: Ranges,
    accessible: Ranges,
}

impl Memory {
    fn free(&self) -> usize {
        total() - self.allocated.0.values().chain(self.physical.values()).sum::<usize>()
    }

    fn room_for(&self, size: usize) -> Result<(), Status> {
        assert_ne!(size, 0, "an allocation is empty");
        crate::note("ALLOCATIONS", size);
        if size <= self.free() { Ok(()) } else { Err(OUT_OF_MEMORY) }
    }

    /// Checks the device's end of a copy. What is in none of the ranges may be a module's variable.
    pub fn check_access(&self, address: u64, len: usize) {
        assert!([0, len].contains(&self.allocated.overlap(address, len)), "a copy overruns");
        if self.reserved.overlap(address, len) != 0 {
            assert_eq!(self.accessible.overlap(address, len), len, "cuMemSetAccess is missing");
        }
    }
}

impl Context {
    /// Keeps `allocation` until it is freed, and returns its address.
    fn register_allocation(&mut self, allocation: Allocation) -> u64 {
        self.assert_idle();
        let address = allocation.address();
        self.allocations.insert(address, allocation);
        address
    }

    /// Returns the reserved range that has `address`, and the offset in it.
    fn find_reservation(&self, address: u64) -> (&Allocation, u64) {
        let (start, range) =
            self.allocations.range(..=address).next_back().expect("it is reserved");
        (range, address - start)
    }
}

#[track_caller]
fn check_granules(address: u64, size: usize) {
    assert!(device::has_virtual_memory(), "the GPU has no virtual memory");
    assert!(size != 0 && (address as usize | size).is_multiple_of(GRANULE), "a range is unaligned");
}

fn check_location(location: CUmemLocation) -> Result<(), Status> {
    assert_eq!(location.type_, CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE);
    current(|context| assert_eq!(location.id, context.device, "the memory is another GPU's"))
}

fn check_kind(kind: CUmemAllocationProp) -> Result<(), Status> {
    assert_eq!(kind.type_, CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED);
    check_location(kind.location)
}

driver! {
    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize) {
        put(free, current(|context| context.memory.free())?);
        put(total, self::total());
    }

    fn cuMemAlloc_v2(result: *mut u64, size: usize) {
        current(|context| {
            context.memory.room_for(size).map(|()| {
                let address = context.register_allocation(context.gpu.memory().allocate(size as u64).unwrap());
                context.memory.allocated.insert(address, size);
                put(result, address);
            })
        })??;
    }

    fn cuMemAllocManaged(result: *mut u64, size: usize, flags: u32) {
        assert_eq!(flags, CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32);
        assert_ne!(setting("MANAGED"), Some(0), "the host would fault on it during a kernel");
        current(|context| {
            let address = context.register_allocation(context.gpu.memory().allocate(size as u64).unwrap());
            // The driver does not promise zeroes.
            context.gpu.memory().write(address, &vec![0xa5; size]).unwrap();
            context.memory.managed.insert(address, size);
            put(result, address);
        })?;
    }

    fn cuMemFree_v2(address: u64) {
        current(|context| {
            context.assert_idle();
            if context.memory.managed.0.remove(&address).is_none() {
                context.memory.allocated.remove(address);
            }
            context.allocations.remove(&address);
        })?;
    }

    fn cuMemHostAlloc(result: *mut *mut c_void, size: usize, flags: u32) {
        assert_eq!(flags, CU_MEMHOSTALLOC_DEVICEMAP);
        current(|context| {
            context.assert_idle();
            let (allocation, alias) = context.gpu.memory().allocate_aliased(size as u64).unwrap();
            // The driver does not promise zeroes.
            context.gpu.memory().write(allocation.address(), &vec![0xa5; size]).unwrap();
            let host = alias.as_mut_ptr();
            context.memory.pinned.insert(host as u64, size);
            context.pinned_allocations.insert(host as u64, (allocation, alias));
            put(result, host.cast());
        })?;
    }

    fn cuMemHostGetDevicePointer_v2(address: *mut u64, host: *mut c_void, flags: u32) {
        assert_eq!(flags, 0);
        put(address, current(|context| context.pinned_allocations[&(host as u64)].0.address())?);
    }

    fn cuMemFreeHost(host: *mut c_void) {
        current(|context| {
            context.assert_idle();
            context.memory.pinned.remove(host as u64);
            context.pinned_allocations.remove(&(host as u64));
        })?;
    }

    fn cuMemGetAllocationGranularity(
        granule: *mut usize,
        kind: *const CUmemAllocationProp,
        _: CUmemAllocationGranularity_flags,
    ) {
        check_kind(take(kind))?;
        put(granule, GRANULE);
    }

    fn cuMemAddressReserve(result: *mut u64, size: usize, align: usize, hint: u64, flags: u64) {
        check_granules(hint, size);
        assert!(flags == 0 && (align == 0 || align.is_power_of_two()));
        if setting("ADDRESS_SPACE").is_some_and(|limit: usize| size > limit) {
            return Err(OUT_OF_MEMORY);
        }
        current(|context| {
            let address = context.register_allocation(context.gpu.memory().reserve(size as u64).unwrap());
            context.memory.reserved.insert(address, size);
            put(result, address);
        })?;
    }

    fn cuMemAddressFree(address: u64, size: usize) {
        current(|context| {
            context.assert_idle();
            assert_eq!(context.memory.mapped.overlap(address, size), 0, "the range is mapped");
            assert_eq!(context.memory.reserved.remove(address), size);
            context.allocations.remove(&address);
        })?;
    }

    fn cuMemCreate(result: *mut u64, size: usize, kind: *const CUmemAllocationProp, flags: u64) {
        check_granules(0, size);
        check_kind(take(kind))?;
        assert_eq!(flags, 0);
        current(|context| {
            context.memory.room_for(size).map(|()| {
                let handle = context.memory.physical.keys().last().map_or(1, |last| last + 1);
                context.memory.physical.insert(handle, size);
                put(result, handle);
            })
        })??;
    }

    fn cuMemRelease(handle: u64) {
        current(|context| {
            context.assert_idle();
            context.memory.physical.remove(&handle).expect("this is not an allocation");
        })?;
    }

    fn cuMemMap(address: u64, size: usize, offset: usize, handle: u64, flags: u64) {
        check_granules(address, size);
        assert_eq!((offset, flags), (0, 0));
        current(|context| {
            let memory = &mut context.memory;
            assert_eq!(memory.physical.get(&handle), Some(&size), "the allocation does not fit");
            assert_eq!(memory.reserved.overlap(address, size), size, "the range is not reserved");
            memory.mapped.insert(address, size);
        })?;
    }

    fn cuMemSetAccess(address: u64, size: usize, access: *const CUmemAccessDesc, count: usize) {
        let CUmemAccessDesc { location, flags } = take(access);
        assert_eq!((count, flags), (1, CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
        check_location(location)?;
        // cuda.h says that this call may synchronize, and the kernel that needs the memory never ends.
        while setting("SYNCHRONOUS_MAPPING") == Some(1) {
            std::thread::park();
        }
        current(|context| {
            assert_eq!(context.memory.mapped.0.get(&address), Some(&size), "this is no mapping");
            context.memory.accessible.insert(address, size);
            // Until now, a kernel that touches the range faults.
            let (range, offset) = context.find_reservation(address);
            range.commit(offset, size as u64);
        })?;
    }

    fn cuMemUnmap(address: u64, size: usize) {
        current(|context| {
            context.assert_idle();
            assert_eq!(context.memory.mapped.remove(address), size);
            context.memory.accessible.0.remove(&address);
            let (range, offset) = context.find_reservation(address);
            range.decommit(offset, size as u64);
        })?;
    }
}
