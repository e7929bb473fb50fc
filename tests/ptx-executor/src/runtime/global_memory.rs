//! Global memory: one range of the host's address space, and a table of which bytes are allocated.

use std::{
    fs::File,
    ptr,
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicU64, Ordering::Relaxed},
    },
};

use anyhow::{Context, Result, ensure};
use memmap2::{MmapOptions, MmapRaw};
use rustix::{
    fs::{MemfdFlags, memfd_create},
    mm::{self, MapFlags, ProtFlags},
};

/// Addresses are never reused, so that a use after free is a fault.
const ADDRESS_SPACE_SIZE: u64 = 1 << 40;

/// A multiple of the host's page size.
const PAGE_SIZE: u64 = 64 << 10;
const PAGE_COUNT: u64 = ADDRESS_SPACE_SIZE / PAGE_SIZE;

/// The alignment of each allocation, which is the granularity of CUDA's virtual memory.
const ALLOCATION_ALIGNMENT: u64 = 2 << 20;

/// The driver rounds the size of an allocation up to a multiple of this.
const SIZE_GRANULARITY: u64 = 256;

/// The leading bytes of new memory that are filled with [`POISON`], since a GPU does not clear it.
const POISONED_BYTES: u64 = 256 << 10;
const POISON: u8 = 0xa5;

/// The number of leading bytes of a page that can be read, and that can be written.
type PageEntry = [AtomicU32; 2];

/// A view of [`GlobalMemory`] that its holder must not use after that is dropped.
#[derive(Clone, Copy)]
pub struct PageTable {
    base: u64,
    entries: *const PageEntry,
}

impl PageTable {
    #[inline(always)]
    fn get_entry(&self, address: u64) -> Option<&PageEntry> {
        let page = address.wrapping_sub(self.base) / PAGE_SIZE;
        // SAFETY: the table has `PAGE_COUNT` entries, for which zero is a valid value.
        (page < PAGE_COUNT).then(|| unsafe { &*self.entries.add(page as usize) })
    }

    /// Returns `address` as a pointer if `size` bytes there are accessible and within one page.
    #[inline(always)]
    pub fn translate(&self, address: u64, size: u64, is_write: bool) -> Option<*mut u8> {
        let limit = self.get_entry(address)?[usize::from(is_write)].load(Relaxed);
        (address % PAGE_SIZE + size <= limit.into()).then_some(address as *mut u8)
    }
}

/// The global state space of a GPU. Its addresses are also valid on the host.
pub struct GlobalMemory {
    range: MmapRaw,
    table: MmapRaw,
    /// The offset of the first address that has not been reserved.
    next_offset: AtomicU64,
}

fn map_lazily(size: u64) -> Result<MmapRaw> {
    let mapping = MmapOptions::new().len(size as usize).no_reserve_swap().map_anon();
    let mapping =
        mapping.with_context(|| format!("cannot reserve {size} bytes of address space"))?;
    // A core dump would otherwise visit every page.
    mapping.advise(memmap2::Advice::DontDump)?;
    Ok(mapping.into())
}

impl GlobalMemory {
    pub(crate) fn new() -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            range: map_lazily(ADDRESS_SPACE_SIZE + ALLOCATION_ALIGNMENT)?,
            table: map_lazily(PAGE_COUNT * size_of::<PageEntry>() as u64)?,
            next_offset: AtomicU64::new(0),
        }))
    }

    pub(crate) fn page_table(&self) -> PageTable {
        let base = (self.range.as_mut_ptr() as u64).next_multiple_of(ALLOCATION_ALIGNMENT);
        PageTable { base, entries: self.table.as_ptr().cast() }
    }

    /// Reserves `size` bytes of addresses that are not accessible until they are committed.
    pub fn reserve(self: &Arc<Self>, size: u64) -> Result<Allocation> {
        ensure!(size <= ADDRESS_SPACE_SIZE, "cannot reserve {size} bytes of global memory");
        // An inaccessible gap follows each allocation.
        let extent = (size + PAGE_SIZE).next_multiple_of(ALLOCATION_ALIGNMENT);
        let offset = self.next_offset.fetch_add(extent, Relaxed);
        ensure!(offset + extent <= ADDRESS_SPACE_SIZE, "the global address space is exhausted");
        Ok(Allocation { memory: self.clone(), address: self.page_table().base + offset, size })
    }

    /// Allocates `size` bytes whose contents are unspecified.
    pub fn allocate(self: &Arc<Self>, size: u64) -> Result<Allocation> {
        let allocation = self.reserve(size.next_multiple_of(SIZE_GRANULARITY))?;
        allocation.commit(0, allocation.size);
        Ok(allocation)
    }

    pub(crate) fn allocate_zeroed(self: &Arc<Self>, size: u64) -> Result<Allocation> {
        let allocation = self.reserve(size.next_multiple_of(SIZE_GRANULARITY))?;
        allocation.set_access(0, allocation.size, [true, true]);
        Ok(allocation)
    }

    /// Allocates `size` bytes that are also mapped at a second host address, as pinned memory is.
    pub fn allocate_aliased(self: &Arc<Self>, size: u64) -> Result<(Allocation, MmapRaw)> {
        let allocation = self.reserve(size.next_multiple_of(SIZE_GRANULARITY))?;
        let file = File::from(memfd_create("pinned-memory", MemfdFlags::CLOEXEC)?);
        file.set_len(allocation.size)?;
        let (start, len) = (allocation.address as *mut _, allocation.size as usize);
        let (protection, flags) =
            (ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED | MapFlags::FIXED);
        // SAFETY: this replaces only pages of the new allocation, which nothing else uses.
        unsafe { mm::mmap(start, len, protection, flags, &file, 0) }?;
        allocation.commit(0, allocation.size);
        Ok((allocation, MmapRaw::map_raw(&file)?))
    }

    fn check_range(&self, address: u64, len: usize) -> Result<()> {
        let (table, mut next) = (self.page_table(), address);
        let end = address.saturating_add(len as u64);
        while next < end {
            let size = (end - next).min(PAGE_SIZE - next % PAGE_SIZE);
            ensure!(
                table.translate(next, size, false).is_some(),
                "illegal address: a copy of {len} bytes at {address:#x} is outside global memory"
            );
            next += size;
        }
        Ok(())
    }

    /// Copies from `address` to `buffer`.
    pub fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        self.check_range(address, buffer.len())?;
        // SAFETY: the source is mapped. Kernels order their accesses with a copy, as on a GPU.
        unsafe { ptr::copy(address as *const u8, buffer.as_mut_ptr(), buffer.len()) };
        Ok(())
    }

    /// Copies from `bytes` to `address`, which may be constant memory.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        self.check_range(address, bytes.len())?;
        // SAFETY: as in `read`; all of the range is mapped writable on the host.
        unsafe { ptr::copy(bytes.as_ptr(), address as *mut u8, bytes.len()) };
        Ok(())
    }
}

/// A range of global addresses, which becomes inaccessible when this is dropped.
pub struct Allocation {
    memory: Arc<GlobalMemory>,
    address: u64,
    size: u64,
}

impl Allocation {
    /// The first address of the range.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The size of the range in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Makes `size` bytes at `offset` accessible. `offset` must be a multiple of 64 KiB.
    pub fn commit(&self, offset: u64, size: u64) {
        self.set_access(offset, size, [true, true]);
        let start = (self.address + offset) as *mut u8;
        // SAFETY: `set_access` has checked the range, and no kernel has been given it yet.
        unsafe { start.write_bytes(POISON, size.min(POISONED_BYTES) as usize) };
    }

    /// Makes `size` bytes at `offset` inaccessible. `offset` must be a multiple of 64 KiB.
    pub fn decommit(&self, offset: u64, size: u64) {
        self.set_access(offset, size, [false, false]);
    }

    pub(crate) fn make_read_only(&self) {
        self.set_access(0, self.size, [true, false]);
    }

    fn set_access(&self, offset: u64, size: u64, permissions: [bool; 2]) {
        assert!(
            offset.is_multiple_of(PAGE_SIZE) && offset <= self.size && size <= self.size - offset
        );
        let table = self.memory.page_table();
        for start in (0..size).step_by(PAGE_SIZE as usize) {
            let entry = table.get_entry(self.address + offset + start).expect("it is reserved");
            for (limit, is_permitted) in entry.iter().zip(permissions) {
                let bytes = if is_permitted { (size - start).min(PAGE_SIZE) as u32 } else { 0 };
                // Skipping the store leaves the table of an uncommitted range untouched.
                if limit.load(Relaxed) != bytes {
                    limit.store(bytes, Relaxed);
                }
            }
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.decommit(0, self.size);
        let protection = ProtFlags::READ | ProtFlags::WRITE;
        let flags = MapFlags::PRIVATE | MapFlags::FIXED | MapFlags::NORESERVE;
        // SAFETY: the range is this allocation's. Fresh pages replace it, so a thread that has just
        // passed its check still accesses mapped memory. A failure only keeps the old pages.
        let _ = unsafe {
            mm::mmap_anonymous(self.address as *mut _, self.size as usize, protection, flags)
        };
    }
}
