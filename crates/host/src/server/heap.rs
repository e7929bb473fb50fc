//! The memory behind the device's heap, which grows when the program asks.

use std::{io, sync::Arc};

use gpu_rt_abi::heap::{BASE_ALIGN, MAX_PAGES, PAGE_RECORD_SIZE, PAGE_SIZE};
use parking_lot::Mutex;

use crate::{
    Error, Result,
    device::{Device, Engine, GRANULE},
};

/// The heap grows by a sixteenth, and by at least this many pages, since each step is a host call.
const LEAST_GROWTH: u64 = (16 << 20) / PAGE_SIZE;

const _: () = assert!(GRANULE.is_multiple_of(BASE_ALIGN));

/// A range of device addresses that has memory behind its start.
pub struct Region {
    pub base: u64,
    backed: Mutex<u64>,
}

impl Region {
    /// `size` bytes if memory can be mapped during a kernel.
    pub fn growing(device: &mut dyn Device, size: u64) -> Result<Option<Self>> {
        Ok(device
            .reserve(size.next_multiple_of(GRANULE))?
            .map(|base| Self { base, backed: Mutex::new(0) }))
    }

    pub fn fixed(device: &mut dyn Device, size: u64) -> Result<Self> {
        let no_room =
            Error::NoMemory { what: "the heap", size, help: "\nhelp: lower `--heap-size`" };
        let base = device.allocate(size + BASE_ALIGN)?.ok_or(no_room)?.next_multiple_of(BASE_ALIGN);
        Ok(Self { base, backed: Mutex::new(size) })
    }

    pub fn back(&self, engine: &dyn Engine, size: u64) -> bool {
        let mut backed = self.backed.lock();
        let end = size.next_multiple_of(GRANULE);
        if size > *backed && engine.back(self.base + *backed, end - *backed) {
            *backed = end;
        }
        size <= *backed
    }
}

pub struct Heap {
    engine: Arc<dyn Engine>,
    pub pages: Region,
    pub records: Region,
    pub max_pages: u64,
    /// The pages that the device has been told of.
    granted: Mutex<u64>,
}

impl Heap {
    pub fn new(device: &mut dyn Device, limit: Option<u64>) -> Result<Self> {
        let free = device.free_memory()?;
        let pages_in = |size: u64| size.div_ceil(PAGE_SIZE).clamp(1, MAX_PAGES);
        let mut max_pages = pages_in(limit.unwrap_or(free).min(free));
        let growing = (
            Region::growing(device, max_pages * PAGE_SIZE)?,
            Region::growing(device, max_pages * PAGE_RECORD_SIZE)?,
        );
        let (pages, records) = match growing {
            (Some(pages), Some(records)) => (pages, records),
            _ => {
                max_pages = pages_in(limit.unwrap_or(free / 2));
                (
                    Region::fixed(device, max_pages * PAGE_SIZE)?,
                    Region::fixed(device, max_pages * PAGE_RECORD_SIZE)?,
                )
            }
        };
        Ok(Self { engine: device.engine(), pages, records, max_pages, granted: Mutex::new(0) })
    }

    /// The most bytes that the heap can have.
    pub fn limit(&self) -> u64 {
        self.max_pages * PAGE_SIZE
    }

    /// The bytes of device memory that it has now, with those of its records.
    pub fn memory(&self) -> u64 {
        *self.pages.backed.lock() + *self.records.backed.lock()
    }

    /// Backs at least `needed` pages, and returns how many are backed.
    pub fn grow(&self, needed: u64) -> io::Result<u64> {
        let mut granted = self.granted.lock();
        if needed > *granted {
            let generous =
                needed.max(*granted + LEAST_GROWTH.max(*granted / 16)).min(self.max_pages);
            let back = |&pages: &u64| {
                (needed..=self.max_pages).contains(&pages)
                    && self.records.back(&*self.engine, pages * PAGE_RECORD_SIZE)
                    && self.pages.back(&*self.engine, pages * PAGE_SIZE)
            };
            *granted = [generous, needed]
                .into_iter()
                .find(back)
                .ok_or(io::Error::from_raw_os_error(libc::ENOMEM))?;
        }
        Ok(*granted)
    }
}
