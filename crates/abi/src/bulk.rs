//! Bulk moves and fills, which a thread has the whole device do for it.

/// The kernel that does them, if the image may ask for any. It is launched as a region's is, with a
/// [`Job`] as its closure, but it is in no table. The ranges of one launch must not overlap.
pub const KERNEL: &str = "__gpu_rt_bulk";

/// The threads in each of its blocks: few enough to fit wherever a processor has any room.
pub const BLOCK: u32 = 128;

/// No device is asked to move fewer bytes than this. A launch takes 20 µs, in which a lane of an H100
/// moves 3 KiB by a plain loop, and perhaps three times that with several loads in flight.
pub const LEAST_MOVE: u64 = 8 << 10;

/// A lane does not wait for its stores, so a fill must be this many times as long as a move.
pub const FILL_FACTOR: u64 = 4;

plain! {
    /// What [`Op::Bulk`](crate::call::Op::Bulk) asks for, or a part of that. Its ranges are in global memory.
    pub struct Job {
        /// The first byte to write.
        pub to: u64,
        /// The first byte to read, or for a fill the byte itself.
        pub from: u64,
        /// The number of bytes.
        pub len: u64,
        /// Nonzero for a fill.
        pub is_fill: u64,
    }
}

plain! {
    /// The part of the [`Handover`](crate::handover::Handover) that says when to ask.
    pub struct BulkConfig {
        /// The bytes from which a move is worth it on this device, or 0 if the loader does none.
        pub least_move: u64,
        /// Nonzero if the grid of `_start` leaves room for the kernel.
        pub fits_beside_grid: u64,
    }
}
