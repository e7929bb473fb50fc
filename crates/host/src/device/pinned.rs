//! Host memory that a device can reach.

use std::{
    slice,
    sync::{
        Arc,
        atomic::{AtomicU8, AtomicU64},
    },
};

use super::Engine;

pub struct Pinned {
    host: *mut u8,
    device: u64,
    len: usize,
    /// Keeps the memory alive.
    owner: Arc<dyn Engine>,
}

// SAFETY: the memory belongs to no thread, and shared access is only through atomics.
unsafe impl Send for Pinned {}
// SAFETY: as above.
unsafe impl Sync for Pinned {}

impl Pinned {
    /// # Safety
    ///
    /// `host` must point to `len` initialized bytes, aligned to 8, that no other `Pinned` has and
    /// that last as long as `owner`.
    pub unsafe fn new(host: *mut u8, device: u64, len: usize, owner: Arc<dyn Engine>) -> Self {
        Self { host, device, len, owner }
    }

    pub fn device_address(&self) -> u64 {
        self.device
    }

    /// For memory that kernels use while the host does.
    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the memory is aligned and initialized, and `bytes` cannot be in use.
        unsafe { slice::from_raw_parts(self.host.cast(), self.len / 8) }
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.host
    }

    /// [`Self::words`] for memory of any length. The two must not be used together.
    pub fn shared_bytes(&self) -> &[AtomicU8] {
        // SAFETY: as in `words`.
        unsafe { slice::from_raw_parts(self.host.cast(), self.len) }
    }

    /// For memory whose address no kernel has been given.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the memory is initialized, and a copy takes it by `&mut` until it is done.
        unsafe { slice::from_raw_parts_mut(self.host, self.len) }
    }

    /// Cuts the memory into pieces of `size` bytes, a multiple of 8.
    pub fn split(self, size: usize) -> impl Iterator<Item = Self> {
        (0..self.len / size).map(move |index| Self {
            host: self.host.wrapping_add(index * size),
            device: self.device + (index * size) as u64,
            len: size,
            owner: self.owner.clone(),
        })
    }
}
