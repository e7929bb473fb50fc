//! The one global that the loader fills in before `_begin`, and the memory that it points to.

use bytemuck::{Pod, Zeroable};
use static_assertions::const_assert_eq;

use crate::{bulk::BulkConfig, heap::HeapConfig, region::RegionConfig};

/// Descriptors below this number can take posted writes; the others always wait for the host.
pub const POSTABLE_DESCRIPTORS: usize = 1024;

/// How many panicking threads print their message. The rest are only counted.
pub const PANIC_MESSAGES: u32 = 4;

/// The exported global, in device memory.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Handover {
    /// Written once, before `_begin`.
    pub config: Config,
    /// Nonzero for each descriptor that accepts posted writes. The host updates it by the copy
    /// engine while kernels run.
    pub postable: [u8; POSTABLE_DESCRIPTORS],
    /// The number of threads that have panicked. The device counts and the host reads.
    pub panics: u64,
    /// Written once, before `_begin`, if the image has regions.
    pub regions: RegionConfig,
    /// Written once, before `_begin`, if the image has the [bulk kernel](crate::bulk::KERNEL).
    /// Older images end before this.
    pub bulk: BulkConfig,
    /// 0, and then the first [`Ending`]. Every wait on the device polls this, and the host stores
    /// [`Ending::Abort`] by the copy engine to stop the program's threads.
    pub ending: u32,
    _padding: u32,
}

/// The addresses and sizes of a run. Every address is the device's.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Config {
    /// The [`ring`](crate::ring), in host memory.
    pub ring: u64,
    /// Device memory as large as the ring, where a warp gathers its records.
    pub mirror: u64,
    /// The [`Signals`], in host memory.
    pub signals: u64,
    /// One mailbox for each slot, in host memory.
    pub mailboxes: u64,
    /// The bytes in each mailbox.
    pub mailbox_size: u64,
    /// Zeroed device memory with [`SLOT_SIZE`] bytes for each slot.
    pub slots: u64,
    /// The grid's slots: one for each thread, or more than can be resident at once.
    pub slot_count: u64,
    /// The second stacks: that of slot 0, those of the grid's other slots, and the workers'.
    pub stacks: u64,
    /// The bytes for slot 0, the main thread's, including its thread-local storage.
    pub main_stack_size: u64,
    /// The same for each other slot of the grid, and the least for a spawned thread.
    pub stack_size: u64,
    /// The same for each worker between its threads, which bring their own.
    pub worker_stack_size: u64,
    /// The depth of the hardware stack at which a thread reports an overflow.
    pub call_stack_size: u64,
    /// How many workers there may be. They have the slots behind the grid's `slot_count`.
    pub max_workers: u64,
    /// One zeroed word for each worker.
    pub thread_queue: u64,
    /// How many threads are worth running at once.
    pub parallelism: u64,
    /// The length of a tick of the device's clock.
    pub tick_nanoseconds: u64,
    /// Where the heap and its records lie.
    pub heap: HeapConfig,
}

/// The bytes of device memory that describe a slot: the resources of one resident thread.
pub const SLOT_SIZE: u64 = 8;

/// The bytes of block-shared memory that each thread of a launch needs.
pub const CONTEXT_SIZE: u32 = 24;

/// Words in host memory that have one writer each, on cache lines of their own.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Signals {
    /// From the host: the number of ring words that it has consumed.
    pub consumed: u64,
    _apart: [u64; 15],
    /// From the device: 0, then an [`Ending`] in the high half and an exit code in the low half.
    pub ending: u64,
}
const_assert_eq!(core::mem::offset_of!(Signals, ending), 128);

numbered! {
    /// Why a program has ended.
    pub enum Ending {
        /// `exit` has run the handlers.
        Exit = 1,
        /// A thread has printed its panic message.
        Panic = 2,
        /// A thread aborted.
        Abort = 3,
        /// A thread's variables outgrew its second stack.
        StackOverflow = 4,
        /// A thread's calls outgrew its hardware stack.
        CallStackOverflow = 5,
    }
}

impl Ending {
    /// The value for [`Signals::ending`].
    #[inline]
    pub const fn encode(self, code: i32) -> u64 {
        (self as u64) << 32 | code as u32 as u64
    }

    /// The reason and the exit code in [`Signals::ending`].
    pub fn decode(word: u64) -> Option<(Self, i32)> {
        Some((Self::from_number((word >> 32) as u32)?, word as i32))
    }
}

/// The most bytes of stack that a thread can use, by the call graph, or `u64::MAX` for no bound.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct StackNeeds {
    /// Of the second stack, on any thread but the main one of an ordinary program.
    pub variables: u64,
    /// Of the hardware stack.
    pub calls: u64,
}

impl StackNeeds {
    /// What must be assumed of an image that does not say.
    pub const UNKNOWN: Self = Self { variables: u64::MAX, calls: u64::MAX };
}

/// The shape of one thread's thread-local storage, as the link step laid it out.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct TlsLayout {
    /// The size, a multiple of the alignment.
    pub size: u64,
    /// The alignment, at least 16.
    pub align: u64,
}
