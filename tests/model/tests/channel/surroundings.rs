//! Stand-ins for the modules that the channel's files use.

use core::loom::{
    self,
    thread::{JoinHandle, spawn},
};
use std::cell::Cell;

use crate::{host_ring::Ring, mailboxes::Mailboxes};

pub type Result<T> = std::result::Result<T, std::convert::Infallible>;

const SLOTS: u64 = 2;
const MAILBOX_SIZE: u64 = 32;

/// The host's end of a channel on which nothing has been sent.
pub fn connect() -> (Ring, Mailboxes) {
    let Ok(mailboxes) = Mailboxes::new(&mut device::Gpu, SLOTS, MAILBOX_SIZE, 0);
    (Ring::new(device::RING, device::SIGNALS), mailboxes)
}

loom::thread_local! {
    static SLOT: Cell<u32> = Cell::new(0);
    static TICKET: Cell<u32> = Cell::new(0);
}

/// Starts a thread of the device, which is a warp of its own.
pub fn spawn_device(slot: u32, run: impl FnOnce() + 'static) -> JoinHandle<()> {
    spawn(move || {
        SLOT.with(|own| own.set(slot));
        run();
    })
}

pub mod device {
    use core::sync::atomic::AtomicU64;

    use super::*;
    use crate::{handover::Signals, ring::WORDS};

    pub struct Pinned(&'static [AtomicU64]);

    impl Pinned {
        pub fn words(&self) -> &[AtomicU64] {
            self.0
        }

        pub fn device_address(&self) -> u64 {
            self.0.as_ptr() as u64
        }
    }

    macro_rules! pinned {
        ($size:expr) => {{
            static WORDS_OF_IT: [AtomicU64; $size as usize / 8] = [const { AtomicU64::new(0) }; _];
            Pinned(&WORDS_OF_IT)
        }};
    }

    pub const RING: Pinned = pinned!(WORDS * 8);
    pub const SIGNALS: Pinned = pinned!(size_of::<Signals>());
    pub const MAILBOXES: Pinned = pinned!(SLOTS * MAILBOX_SIZE);

    pub trait Device {
        fn allocate_pinned(&mut self, _: usize) -> Result<Pinned> {
            Ok(MAILBOXES)
        }
    }

    pub struct Gpu;

    impl Device for Gpu {}
}

/// Both the runtime's module of this name and the ABI's.
pub mod handover {
    use core::sync::atomic::AtomicU32;

    pub use real_abi::handover::*;

    use super::{MAILBOX_SIZE, device};

    pub fn config() -> Config {
        Config {
            ring: device::RING.device_address(),
            mailboxes: device::MAILBOXES.device_address(),
            mailbox_size: MAILBOX_SIZE,
            ..Config::default()
        }
    }

    pub fn signals() -> *mut Signals {
        device::SIGNALS.device_address() as *mut Signals
    }

    pub fn ending() -> &'static AtomicU32 {
        static ENDING: AtomicU32 = AtomicU32::new(0);
        &ENDING
    }

    pub fn is_postable(_: u32) -> bool {
        true
    }
}

pub mod thread {
    use super::{SLOT, SLOTS, TICKET};

    pub use self::slot as warp_number;

    pub fn slot() -> u32 {
        SLOT.with(|slot| slot.get())
    }

    pub fn first_region_slot() -> u32 {
        SLOTS as u32
    }

    pub fn next_ticket(_: u32) -> u32 {
        TICKET.with(|ticket| ticket.replace(ticket.get() + 1) + 1)
    }

    pub fn exit() -> ! {
        panic!("a thread was stopped, though no other has ended the program");
    }
}

pub mod arch {
    pub use core::lone_lane::*;
    use core::sync::atomic::{Ordering::AcqRel, fence};

    #[track_caller]
    pub fn system_fence() {
        fence(AcqRel);
    }

    pub fn pause(_: u32) {
        core::pause();
    }
}

pub mod io {
    pub fn describe<T>(_: u64, with: impl FnOnce(&str) -> T) -> T {
        with("an error")
    }
}
