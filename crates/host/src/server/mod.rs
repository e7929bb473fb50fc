//! Serves a program's host calls.
//!
//! One thread reads the [ring] and [dispatches](dispatch) its records in order. It does what cannot
//! block by itself. The standard streams, which can, have a [backlog] each, and every other call
//! that may block gets a thread from the [pool].

mod backlog;
mod bulk;
mod calls;
mod dispatch;
mod errors;
mod handles;
mod heap;
mod idle;
mod mailboxes;
mod output;
mod pool;
mod regions;
mod reply;
mod ring;
mod workers;

use std::{
    collections::HashMap,
    mem::offset_of,
    ops::ControlFlow,
    os::fd::OwnedFd,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use gpu_rt_abi::handover::{Ending, Handover};
use parking_lot::RwLock;

pub use self::{
    calls::custom::Handler, heap::Heap, idle::Idle, mailboxes::Mailboxes, regions::Regions,
    workers::Workers,
};
use self::{dispatch::Dispatcher, handles::Handles, pool::Pool, ring::Ring};
use crate::{End, Error, Result, clock::Clock, copier::Copier, layout::Channel};

/// How many records are served before the caller gets to look at the kernel and the clock.
const BURST: usize = 1024;

/// Once the program is to be stopped, a reader that takes nothing for this long is given up on.
const LAST_CHANCE: Duration = Duration::from_secs(1);

/// How long a dropped program's workers get to see the stop flag. One that is computing never does.
const STOP_TIMEOUT: Duration = Duration::from_millis(200);

/// What every thread of the server shares.
struct Host {
    copier: Arc<Copier>,
    mailboxes: Mailboxes,
    handles: Handles,
    heap: Heap,
    workers: Workers,
    pool: Pool,
    /// The application's own calls, by their keys.
    custom: RwLock<HashMap<u64, Arc<Handler>>>,
}

pub struct Server {
    host: Arc<Host>,
    ring: Ring,
    dispatcher: Dispatcher,
    panics_address: u64,
    panics: u64,
    /// The device address of the flag that stops the program's threads, until it is set.
    stop_address: Option<u64>,
}

impl Server {
    pub fn new(channel: Channel, copier: Arc<Copier>, stdio: [OwnedFd; 3]) -> Result<Self> {
        // Version 2 posts writes whose results the program checks, and has no stop flag.
        let get_address =
            |offset: usize| (channel.abi_version >= 3).then_some(channel.handover + offset as u64);
        let postable = get_address(offset_of!(Handover, postable));
        let stop_address = get_address(offset_of!(Handover, ending));
        let handles = Handles::new(copier.clone(), postable, stdio)
            .map_err(Error::io("cannot use the standard streams"))?;
        let host = Arc::new(Host {
            copier,
            mailboxes: channel.mailboxes,
            handles,
            heap: channel.heap,
            workers: channel.workers,
            pool: Pool::default(),
            custom: RwLock::default(),
        });
        Ok(Self {
            dispatcher: Dispatcher::new(host.clone(), channel.regions),
            host,
            ring: Ring::new(channel.ring, channel.signals),
            panics_address: channel.handover + offset_of!(Handover, panics) as u64,
            panics: 0,
            stop_address,
        })
    }

    /// Serves some of the records that have come, and says whether there was anything to do.
    pub fn serve(&mut self) -> bool {
        self.dispatcher.resume_parked();
        let mut served = 0;
        let burst = if self.is_full() { 0 } else { BURST };
        while served < burst {
            let Some((header, body)) = self.ring.next() else {
                self.dispatcher.flush();
                break;
            };
            self.dispatcher.accept(header, body);
            served += 1;
        }
        if served != 0 {
            self.ring.publish();
        }
        self.dispatcher.regions.poll() || served != 0
    }

    /// Whether records are being left in the ring until a reader has caught up.
    pub fn is_full(&self) -> bool {
        self.dispatcher.is_full()
    }

    /// Whether the program has overwritten the channel, so that its calls cannot be served.
    pub fn is_damaged(&self) -> bool {
        self.ring.is_damaged() || self.dispatcher.is_damaged
    }

    pub fn add_call(&self, key: u64, handler: Handler) {
        self.host.custom.write().insert(key, Arc::new(handler));
    }

    pub fn heap_memory(&self) -> u64 {
        self.host.heap.memory()
    }

    pub fn regions(&mut self) -> &mut Regions {
        &mut self.dispatcher.regions
    }

    /// Why and with what code the program has ended, if it has.
    pub fn ending(&mut self) -> Option<(Ending, i32)> {
        if self.has_failed_print() {
            self.request_stop();
            return Some((Ending::Panic, 0));
        }
        self.ring.ending()
    }

    /// Whether a `print!` has failed after it returned, which ends the program as a panic.
    pub fn has_failed_print(&self) -> bool {
        self.host.handles.get_print_failure().is_some()
    }

    /// Has each thread of the program end at its next wait or host call.
    fn request_stop(&mut self) {
        if let Some(address) = self.stop_address.take() {
            // This fails only after a fault, which has stopped all threads.
            let _ = self.host.copier.upload(address, &(Ending::Abort as u32).to_le_bytes());
        }
    }

    /// Whether threads may be running that are not those of the program's own kernel.
    pub fn has_other_kernels(&self) -> bool {
        self.host.workers.are_running() || self.dispatcher.regions.are_running()
    }

    /// How many threads have panicked. After a fault, that is the last count that could be read.
    pub fn panics(&mut self) -> u64 {
        self.panics = self.host.copier.fetch(self.panics_address).unwrap_or(self.panics);
        self.panics
    }

    /// [Delivers](Self::deliver) every write that the program has committed. Also returns the
    /// messages for a failed print and for output that could not be delivered.
    pub fn finish(&mut self, clock: &Clock) -> (ControlFlow<End>, Vec<String>) {
        self.ring.salvage(|header, body| self.dispatcher.accept_post(header, body));
        let mut delivery = self.deliver(clock);
        if delivery.is_break() && self.dispatcher.release_parked() {
            delivery = self.deliver(clock);
        }
        if delivery.is_break() {
            self.host
                .handles
                .lose("output was lost, since its reader has stopped taking it".into());
        }
        (delivery, self.host.handles.take_lost_writes())
    }

    /// Waits until the writes that have been served are done. It gives up only if `clock` has run
    /// out, and a reader is stuck.
    pub fn deliver(&mut self, clock: &Clock) -> ControlFlow<End> {
        let (mut progress, mut since) = (self.dispatcher.progress(), Instant::now());
        while !self.dispatcher.drain() {
            let now = Instant::now();
            if progress != self.dispatcher.progress() {
                (progress, since) = (self.dispatcher.progress(), now);
            } else if now - since > LAST_CHANCE {
                clock.check(now)?;
            }
            thread::sleep(
                ((now - since) / 64).clamp(Duration::from_micros(200), LAST_CHANCE / 100),
            );
        }
        ControlFlow::Continue(())
    }
}

impl Drop for Server {
    /// Idle workers would stay resident, and block an application's later calls of the driver.
    fn drop(&mut self) {
        if self.has_other_kernels() {
            self.request_stop();
            let deadline = Instant::now() + STOP_TIMEOUT;
            while self.host.workers.are_running() && Instant::now() < deadline {
                thread::sleep(Duration::from_micros(200));
            }
        }
    }
}
