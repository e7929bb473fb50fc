//! The memory that the loader provides for the heap.

use bytemuck::{Pod, Zeroable};

/// The unit in which the heap is divided.
pub const PAGE_SIZE: u64 = 64 << 10;

/// The alignment of the heap's first page.
pub const BASE_ALIGN: u64 = 2 << 20;

/// The most pages in a heap: one tebibyte, less a page.
pub const MAX_PAGES: u64 = (1 << 24) - 1;

/// The bytes of bookkeeping for each page.
pub const PAGE_RECORD_SIZE: u64 = 528;

/// The bytes of bookkeeping for each shard.
pub const SHARD_SIZE: u64 = 768;

/// The bytes of bookkeeping for each slot that keeps freed blocks.
pub const CACHE_SIZE: u64 = 224;

/// The heap's part of the [`Config`](crate::handover::Config).
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct HeapConfig {
    /// The first page. Memory appears here on [`Op::Grow`](crate::call::Op::Grow).
    pub base: u64,
    /// The number of pages that the heap may grow to.
    pub max_pages: u64,
    /// [`PAGE_RECORD_SIZE`] bytes for each page, uninitialized, growing with the heap.
    pub records: u64,
    /// One zeroed bit for each page, in 64-bit words.
    pub page_map: u64,
    /// [`SHARD_SIZE`] zeroed bytes for each shard.
    pub shards: u64,
    /// The number of shards, at least 1. Each processor allocates from one of them.
    pub shard_count: u64,
    /// [`CACHE_SIZE`] zeroed bytes for each slot, unless `cache_bytes` is 0.
    pub caches: u64,
    /// How many freed bytes of each size class a slot may keep for itself.
    pub cache_bytes: u64,
}
