//! Keeps the records in the ring's order, as far as a blocked stream allows.
//!
//! A record is served only when all before it are done. If a standard stream stays blocked, the
//! records of its own writers are parked, and so are those that could see a parked write missing.
//! All others go ahead. Once a print has failed, no further record is served.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
};

use gpu_rt_abi::{
    call::{Call, Op, STDERR, STDOUT},
    ring::Header,
};

use super::{
    Host,
    backlog::Backlog,
    calls,
    handles::{Handle, Hold},
    regions::Regions,
    reply::Caller,
};

/// The bytes at which gathered writes go out even though more are coming.
const BATCH: usize = 256 << 10;

/// The most bytes that are kept for blocked streams. The runtime makes its writers wait far sooner.
const MOST_KEPT: usize = 64 << 20;

/// A slot has one call at a time, or two in a panic. This many more may have just been answered.
const SPARE_CALLS: usize = 8192;

/// Consecutive posted writes to one descriptor, which go out in one system call.
struct Batch {
    op: Op,
    descriptor: u32,
    bytes: Vec<u8>,
    writers: Vec<u32>,
}

#[derive(Default)]
struct Parked {
    records: VecDeque<(Header, Vec<u8>)>,
    /// About the memory that the records take.
    bytes: usize,
    writers: HashSet<u32>,
    /// The descriptors that have parked writes, and so take no more without waiting.
    handles: HashMap<u32, Arc<Handle>>,
}

pub struct Dispatcher {
    host: Arc<Host>,
    backlogs: [Backlog; 2],
    /// Whether stdout and stderr are the same thing, and so share the first backlog.
    merged: bool,
    batch: Batch,
    parked: Parked,
    pub regions: Regions,
    /// Whether a call has come that nobody can be waiting for.
    pub is_damaged: bool,
}

impl Dispatcher {
    pub fn new(host: Arc<Host>, regions: Regions) -> Self {
        let [out, error] = [STDOUT, STDERR]
            .map(|stream| host.handles.get(stream).ok().map(|handle| handle.identity));
        Self {
            host,
            backlogs: Default::default(),
            merged: out == error,
            batch: Batch {
                op: Op::Print,
                descriptor: STDOUT,
                bytes: Vec::new(),
                writers: Vec::new(),
            },
            parked: Parked::default(),
            regions,
            is_damaged: false,
        }
    }

    fn backlog_of(&self, descriptor: u32) -> Option<usize> {
        match descriptor {
            STDOUT => Some(0),
            STDERR => Some(usize::from(!self.merged)),
            _ => None,
        }
    }

    /// Whether the ring should be left to fill, since more records would only pile up here.
    pub fn is_full(&self) -> bool {
        let kept = self.parked.bytes + self.backlogs.iter().map(Backlog::bytes).sum::<usize>();
        // Each caller that waits has a reference.
        let calls = Arc::strong_count(&self.host);
        kept > MOST_KEPT || calls > 2 * self.host.mailboxes.slots() + SPARE_CALLS
    }

    pub fn accept(&mut self, header: Header, body: &[u8]) {
        if self.is_behind_parked(header) || !self.is_clear(header) {
            self.park(header, body);
        } else {
            self.serve(header, body);
        }
    }

    /// Accepts a record if it is a posted write. Once the program has ended, no caller is left.
    pub fn accept_post(&mut self, header: Header, body: &[u8]) {
        if get_posted_op(header).is_some() {
            self.accept(header, body);
        }
    }

    fn is_behind_parked(&self, header: Header) -> bool {
        if self.parked.records.is_empty() || is_independent(header) {
            return false;
        }
        // Any call may look at any file, but only a stream's own calls look at the stream.
        let stream = self.backlog_of(header.descriptor);
        self.parked.writers.contains(&header.writer)
            || self.parked.handles.keys().any(|&parked| self.backlog_of(parked) == stream)
    }

    /// Finishes what must come before the record, and says whether that was possible.
    fn is_clear(&mut self, header: Header) -> bool {
        if is_independent(header) {
            return true;
        }
        self.end_batch_before(header);
        let own = self.backlog_of(header.descriptor);
        self.backlogs
            .iter_mut()
            .enumerate()
            .all(|(index, backlog)| Some(index) == own || backlog.settle(header.writer))
    }

    /// Writes the batch, unless the record with `header` can join it.
    fn end_batch_before(&mut self, header: Header) {
        if (header.op, header.descriptor) != (self.batch.op as u8, self.batch.descriptor) {
            self.flush();
        }
    }

    fn park(&mut self, header: Header, body: &[u8]) {
        if get_posted_op(header).is_some()
            && let Ok(handle) = self.host.handles.get(header.descriptor)
        {
            handle.hold(Hold::Parked, true);
            self.parked.handles.insert(header.descriptor, handle);
        }
        self.parked.writers.insert(header.writer);
        self.parked.bytes += parked_size(body);
        self.parked.records.push_back((header, body.to_vec()));
    }

    /// Serves the parked records whose turn has come.
    pub fn resume_parked(&mut self) {
        while let Some((header, body)) = self.parked.records.pop_front() {
            if !self.is_clear(header) {
                return self.parked.records.push_front((header, body));
            }
            self.parked.bytes -= parked_size(&body);
            self.serve(header, &body);
            if self.parked.records.is_empty() {
                std::mem::take(&mut self.parked)
                    .handles
                    .values()
                    .for_each(|handle| handle.hold(Hold::Parked, false));
            }
        }
    }

    /// Lets the parked writes overtake a stream that will never take its own, and says whether
    /// there were any.
    pub fn release_parked(&mut self) -> bool {
        let mut records = std::mem::take(&mut self.parked).records;
        records.retain(|(header, _)| get_posted_op(*header).is_some());
        for (header, body) in &records {
            self.end_batch_before(*header);
            self.serve(*header, body);
        }
        !records.is_empty()
    }

    fn serve(&mut self, header: Header, body: &[u8]) {
        // The program would have panicked before it sent this record.
        if self.host.handles.get_print_failure().is_some() {
            return;
        }
        if let Some(op) = get_posted_op(header) {
            (self.batch.op, self.batch.descriptor) = (op, header.descriptor);
            self.batch.bytes.extend_from_slice(body);
            if self.batch.writers.last() != Some(&header.writer) {
                self.batch.writers.push(header.writer);
            }
            if self.batch.bytes.len() >= BATCH {
                self.flush();
            }
            return;
        }
        // Without its fixed part or a mailbox, a call has no caller to refuse it to.
        let call = (body.split_at_checked(size_of::<Call>()))
            .map(|(call, input)| (bytemuck::pod_read_unaligned::<Call>(call), input))
            .filter(|(call, _)| (call.slot as usize) < self.host.mailboxes.slots());
        let Some((call, input)) = call else {
            self.is_damaged = true;
            return;
        };
        self.regions.abandon_responses(call.slot);
        let caller = Caller { host: self.host.clone(), call };
        if header.op == Op::Region as u8 {
            return self.regions.submit(caller, input);
        }
        if header.op == Op::Bulk as u8 {
            return self.regions.submit_bulk(caller);
        }
        let may_block = calls::may_block(&caller, header, input);
        match self.backlog_of(header.descriptor).map(|index| &mut self.backlogs[index]) {
            Some(backlog) if may_block || !backlog.is_empty() => {
                let input = input.to_vec();
                backlog.call(header.writer, move || calls::serve(caller, header, &input));
            }
            None if may_block => {
                let input = input.to_vec();
                self.host.pool.run(move || calls::serve(caller, header, &input));
            }
            _ => calls::serve(caller, header, input),
        }
    }

    /// Sends the gathered writes on their way.
    pub fn flush(&mut self) {
        let backlog = self.backlog_of(self.batch.descriptor);
        let Batch { op, descriptor, bytes, writers } = &mut self.batch;
        if !bytes.is_empty()
            && let Some(handle) = self.host.handles.for_post(*descriptor)
        {
            match backlog {
                Some(index) => self.backlogs[index].post(*op, &handle, bytes, writers),
                None => _ = handle.write_posted(*op, bytes),
            }
        }
        bytes.clear();
        writers.clear();
    }

    /// A number that grows while the streams' readers take output.
    pub fn progress(&self) -> u64 {
        self.backlogs.iter().map(Backlog::progress).sum()
    }

    /// Does what it can, and says whether all is done.
    pub fn drain(&mut self) -> bool {
        self.resume_parked();
        self.flush();
        self.parked.records.is_empty() && self.backlogs.iter().all(Backlog::is_empty)
    }
}

fn get_posted_op(header: Header) -> Option<Op> {
    Op::from_number(header.op.into()).filter(|op| op.is_posted())
}

fn parked_size(body: &[u8]) -> usize {
    size_of::<(Header, Vec<u8>)>() + body.len()
}

/// Whether nothing that the record does can be seen outside the program. Its sender may be doing
/// it for others, so it must not wait for a stream.
fn is_independent(header: Header) -> bool {
    matches!(
        Op::from_number(header.op.into()),
        Some(Op::Grow | Op::Workers | Op::Bulk | Op::Describe)
    )
}
