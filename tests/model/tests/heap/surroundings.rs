//! Stand-ins for the modules that the heap's files use: a device whose threads are each a warp of one
//! lane on a processor of its own, and a host that backs just the pages that it is asked for.

use core::{
    loom::{
        self,
        thread::{JoinHandle, spawn},
    },
    sync::atomic::AtomicU64,
};
use std::cell::Cell;

use gpu_rt_abi::{
    handover::Config,
    heap::{BASE_ALIGN, HeapConfig, PAGE_RECORD_SIZE, SHARD_SIZE},
};

/// The most pages of any model.
pub const PAGES: u64 = 32;

/// Nothing is there: the heap itself touches only blocks that it keeps in caches.
pub const BASE: u64 = BASE_ALIGN;

#[repr(align(16))]
struct Words<const N: usize>([AtomicU64; N]);

macro_rules! zeroed {
    ($size:expr) => {{
        static WORDS: Words<{ $size as usize / 8 }> = Words([const { AtomicU64::new(0) }; _]);
        WORDS.0.as_ptr() as u64
    }};
}

thread_local! {
    /// All of loom's threads run on the one that called it.
    static CONFIG: Cell<Option<&'static Config>> = const { Cell::new(None) };
}

loom::thread_local! {
    static PROCESSOR: Cell<u32> = Cell::new(0);
}

/// Shapes the heap for the models of the calling test.
pub fn configure(max_pages: u64, shard_count: u64) {
    assert!(max_pages <= PAGES && shard_count <= 2);
    let heap = HeapConfig {
        base: BASE,
        max_pages,
        records: zeroed!(PAGES * PAGE_RECORD_SIZE),
        page_map: zeroed!(8),
        shards: zeroed!(2 * SHARD_SIZE),
        shard_count,
        ..HeapConfig::default()
    };
    CONFIG.set(Some(Box::leak(Box::new(Config { heap, ..Config::default() }))));
}

pub fn spawn_on<T: 'static>(processor: u32, run: impl FnOnce() -> T + 'static) -> JoinHandle<T> {
    spawn(move || {
        PROCESSOR.with(|own| own.set(processor));
        run()
    })
}

pub mod handover {
    use super::{CONFIG, Config};

    pub fn config() -> &'static Config {
        CONFIG.get().expect("the heap is not configured")
    }

    pub unsafe fn element<T>(array: u64, index: usize) -> &'static T {
        // SAFETY: the caller vouches for the array.
        unsafe { &*(array as *const T).add(index) }
    }
}

pub mod channel {
    use gpu_rt_abi::call::Op;

    pub struct Request(u64);

    impl Request {
        pub fn new(op: Op) -> Self {
            assert_eq!(op, Op::Grow);
            Self(0)
        }

        pub fn args(self, pages: u64, _: u64) -> Self {
            Self(pages)
        }

        pub fn send(self) -> Result<u64, i32> {
            Ok(self.0)
        }
    }
}

pub mod ending {
    pub struct Backoff;

    impl Backoff {
        pub fn new() -> Self {
            Self
        }

        pub fn wait(&mut self) {
            core::pause();
        }
    }
}

pub mod thread {
    pub fn lasting_slot() -> Option<u32> {
        None
    }
}

pub mod arch {
    pub use core::lone_lane::*;

    /// It is for the host's mapping of memory, which the model lacks.
    pub fn system_fence() {}

    pub fn processor_id() -> u32 {
        super::PROCESSOR.with(|own| own.get())
    }
}
