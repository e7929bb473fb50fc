//! The writes to a standard stream that its reader has not taken yet.
//!
//! A pipe or a terminal may block for any time, so a thread of its own does the writing. Once the
//! backlog is long, the stream's writers are made to wait for the host, which bounds it.

use std::{
    collections::{HashMap, VecDeque},
    sync::{
        Arc,
        atomic::{
            AtomicU64,
            Ordering::{Acquire, Relaxed, Release},
        },
    },
    thread,
    time::{Duration, Instant},
};

use gpu_rt_abi::call::Op;
use parking_lot::{Condvar, Mutex};

use super::{
    handles::{Handle, Hold},
    output::split_at_lines,
};

/// The bytes at which writers start to wait. They go on at half of it.
const LONG: usize = 8 << 20;

/// How long other work waits for the backlog before it counts the stream as blocked.
const GRACE: Duration = Duration::from_millis(50);

/// The most bytes of one step, and so the least that shows a reader to be alive.
const PIECE: usize = 4 << 10;

enum Work {
    Post(Op, Arc<Handle>, Vec<u8>),
    Call(Box<dyn FnOnce() + Send>),
}

#[derive(Default)]
struct Queue {
    work: VecDeque<Work>,
    bytes: usize,
    held: Vec<Arc<Handle>>,
    closed: bool,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    arrived: Condvar,
    finished: Condvar,
    /// How much work has been done, in items.
    done: AtomicU64,
    /// How many pieces of posted writes have been taken.
    pieces: AtomicU64,
}

#[derive(Default)]
pub struct Backlog {
    shared: Arc<Shared>,
    issued: u64,
    /// For each writer, how much work is done when its own is.
    writers: HashMap<u32, u64>,
    is_blocked: bool,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.shared.done.load(Acquire) == self.issued
    }

    /// The posted bytes that are still to be written.
    pub fn bytes(&self) -> usize {
        if self.is_empty() { 0 } else { self.shared.queue.lock().bytes }
    }

    /// A number that grows while the reader takes output.
    pub fn progress(&self) -> u64 {
        self.shared.done.load(Relaxed) + self.shared.pieces.load(Relaxed)
    }

    /// Waits a moment for the backlog to empty, unless it has failed to before, and says whether
    /// `writer` has nothing left in it.
    pub fn settle(&mut self, writer: u32) -> bool {
        if !self.is_blocked && !self.is_empty() {
            let mut queue = self.shared.queue.lock();
            self.shared.finished.wait_while_until(
                &mut queue,
                |_| !self.is_empty(),
                Instant::now() + GRACE,
            );
        }
        self.is_blocked = !self.is_empty();
        !self.is_blocked
            || self.writers.get(&writer).is_none_or(|&last| last <= self.shared.done.load(Acquire))
    }

    /// Writes `bytes` from `writers`: at once if that cannot block, and else in their turn.
    pub fn post(&mut self, op: Op, handle: &Arc<Handle>, bytes: &mut Vec<u8>, writers: &[u32]) {
        if self.is_empty() && handle.can_write_now(bytes.len()) {
            let _ = handle.write_posted(op, bytes);
            bytes.clear();
        } else {
            self.push(Work::Post(op, handle.clone(), std::mem::take(bytes)), writers);
        }
    }

    /// Runs `call` once all that came before it is written.
    pub fn call(&mut self, writer: u32, call: impl FnOnce() + Send + 'static) {
        self.push(Work::Call(Box::new(call)), &[writer]);
    }

    fn push(&mut self, work: Work, writers: &[u32]) {
        if self.issued == 0 {
            let shared = self.shared.clone();
            thread::spawn(move || shared.work());
        }
        if self.is_empty() {
            (self.writers, self.is_blocked) = Default::default();
        }
        let mut queue = self.shared.queue.lock();
        if let Work::Post(_, handle, bytes) = &work {
            queue.bytes += bytes.len();
            if queue.bytes > LONG && !queue.held.iter().any(|held| Arc::ptr_eq(held, handle)) {
                handle.hold(Hold::Backlog, true);
                queue.held.push(handle.clone());
            }
        }
        match (queue.work.back_mut(), work) {
            (Some(Work::Post(last_op, last, earlier)), Work::Post(op, handle, bytes))
                if *last_op == op && Arc::ptr_eq(last, &handle) && earlier.len() < LONG / 8 =>
            {
                earlier.extend(bytes);
            }
            (_, work) => {
                queue.work.push_back(work);
                self.issued += 1;
            }
        }
        self.writers.extend(writers.iter().map(|&writer| (writer, self.issued)));
        self.shared.arrived.notify_one();
    }
}

impl Shared {
    fn work(&self) {
        // Nothing that was queued behind a failed print may take effect.
        let mut has_failed = false;
        loop {
            let mut queue = self.queue.lock();
            self.arrived.wait_while(&mut queue, |queue| queue.work.is_empty() && !queue.closed);
            let Some(work) = queue.work.pop_front() else { return };
            drop(queue);
            let written = match work {
                Work::Post(op, handle, bytes) => {
                    for piece in split_at_lines(&bytes, PIECE) {
                        has_failed = has_failed || handle.write_posted(op, piece).is_break();
                        self.pieces.fetch_add(1, Relaxed);
                    }
                    bytes.len()
                }
                Work::Call(call) => {
                    if !has_failed {
                        call();
                    }
                    0
                }
            };
            let mut queue = self.queue.lock();
            queue.bytes -= written;
            if queue.bytes < LONG / 2 {
                queue.held.drain(..).for_each(|handle| handle.hold(Hold::Backlog, false));
            }
            self.done.fetch_add(1, Release);
            self.finished.notify_one();
        }
    }
}

impl Drop for Backlog {
    fn drop(&mut self) {
        self.shared.queue.lock().closed = true;
        self.shared.arrived.notify_one();
    }
}
