//! Launches parallel regions, and answers the caller of each when it has finished.

use std::{
    collections::VecDeque,
    io,
    sync::{Arc, atomic::Ordering::Acquire},
};

use bytemuck::Zeroable;
use gpu_rt_abi::{
    grid,
    region::{Launch, Needs, PANIC_RECORD_BYTES, Parameter, Region, TABLE},
};

use super::{bulk::Bulk, reply::Caller};
use crate::{
    Error, Grid, Image, Result,
    copier::Copier,
    device::{Device, Engine, Pinned, RegionLaunch, RegionRoom},
};

/// A thread of the program, or for a kernel that it has launched by name, the host.
type Waiter = Option<Caller>;

/// A slot number that has no mailbox, so that a response to it goes nowhere.
const NO_MAILBOX: u32 = u32::MAX;

pub struct Regions {
    engine: Arc<dyn Engine>,
    table: Vec<Region>,
    names: Vec<String>,
    pub room: RegionRoom,
    /// For each queue, who waits for the region on it.
    running: Vec<Option<Waiter>>,
    /// The regions for which no queue was free.
    waiting: VecDeque<(Waiter, RegionLaunch)>,
    /// It takes turns with the regions.
    bulk: Option<Bulk>,
    /// Where the host's kernels leave a panic, if the image has regions.
    host_panic: Option<Pinned>,
    /// What has come of the host's latest kernel, unless that is still to run.
    pub host_result: Option<io::Result<()>>,
}

impl Regions {
    pub fn prepare(device: &mut dyn Device, copier: &Copier, image: &Image) -> Result<Self> {
        let names = image.region_kernels();
        let mut table = vec![Region::zeroed(); names.len()];
        let (mut room, mut host_panic) = (RegionRoom::default(), None);
        if !table.is_empty() {
            copier
                .download(device.symbol(TABLE)?, bytemuck::cast_slice_mut(&mut table))
                .map_err(Error::io("cannot copy from the device"))?;
            host_panic = Some(device.allocate_pinned(PANIC_RECORD_BYTES)?);
        }
        let kernels = image.queued_kernels();
        if !kernels.is_empty() {
            let mut needs = table.clone();
            needs.resize(kernels.len(), Region::zeroed());
            room = device.prepare_regions(&needs, &kernels)?;
        }
        let bulk = image.has_bulk.then(|| Bulk::new(device, table.len() as u32, room.ample_blocks));
        Ok(Self {
            bulk: bulk.transpose()?,
            engine: device.engine(),
            table,
            names: names.into_iter().map(String::from).collect(),
            room,
            running: (0..room.queues).map(|_| None).collect(),
            waiting: VecDeque::new(),
            host_panic,
            host_result: None,
        })
    }

    pub fn need_runtime(&self) -> bool {
        self.table.iter().any(|region| region.needs.contains(Needs::RUNTIME))
    }

    pub fn are_running(&self) -> bool {
        self.running.iter().any(Option::is_some) || self.is_moving()
    }

    fn is_moving(&self) -> bool {
        self.bulk.as_ref().is_some_and(Bulk::is_running)
    }

    /// The device's address of the record for a panic in one of the host's kernels.
    pub fn host_panic(&self) -> Option<u64> {
        self.host_panic.as_ref().map(Pinned::device_address)
    }

    pub fn has_host_panic(&self) -> bool {
        let last = self.host_panic.as_ref().and_then(|record| record.words().last());
        last.is_some_and(|word| word.load(Acquire) >> 32 != 0)
    }

    pub(super) fn submit(&mut self, caller: Caller, input: &[u8]) {
        let launch = decode(input).and_then(|(grid, parameter)| {
            self.check(caller.call.args[0] as usize, grid, parameter)
        });
        self.enqueue(Some(caller), launch);
    }

    /// Drops the responses for the regions that the thread in `slot` has launched. That thread has
    /// stopped waiting, to report a region's panic, and they would overwrite those of its later calls.
    pub(super) fn abandon_responses(&mut self, slot: u32) {
        let waiting = self.waiting.iter_mut().map(|(waiter, _)| waiter);
        for caller in self.running.iter_mut().flatten().chain(waiting).flatten() {
            if caller.call.slot == slot {
                caller.call.slot = NO_MAILBOX;
            }
        }
    }

    /// A region may fill the device and wait for the caller, so beside one the caller is refused.
    pub(super) fn submit_bulk(&mut self, caller: Caller) {
        let is_free = !self.are_running();
        match &mut self.bulk {
            Some(bulk) if is_free => bulk.start(caller),
            _ => caller.reply(Err(io::Error::from_raw_os_error(libc::EBUSY))),
        }
    }

    /// Launches the kernel `name` for the host, which then waits for [`Self::host_result`].
    pub fn submit_named(&mut self, name: &str, grid: Grid, mut parameter: Parameter) {
        let number = self.names.iter().position(|known| known == name).unwrap_or(usize::MAX);
        (self.host_result, parameter.panic) = (None, self.host_panic().unwrap_or_default());
        self.enqueue(None, self.check(number, grid, parameter));
    }

    fn enqueue(&mut self, waiter: Waiter, launch: io::Result<RegionLaunch>) {
        match launch {
            Ok(launch) => self.waiting.push_back((waiter, launch)),
            Err(error) => self.answer(waiter, Err(error)),
        }
        self.start_waiting();
    }

    fn answer(&mut self, waiter: Waiter, result: io::Result<()>) {
        match waiter {
            Some(caller) => caller.reply(result.map(|()| 0)),
            None => self.host_result = Some(result),
        }
    }

    fn check(
        &self,
        number: usize,
        grid: Grid,
        mut parameter: Parameter,
    ) -> io::Result<RegionLaunch> {
        let region = self.table.get(number).ok_or(io::ErrorKind::InvalidInput)?;
        let (own, runtime) =
            (parameter.shared_len, region.runtime_shared(grid.threads_per_block()));
        grid::check_shared(u64::from(own) + u64::from(region.static_shared), runtime)
            .map_err(|limit| io::Error::other(limit.to_string()))?;
        if self.room.is_lockstep && region.needs.contains(Needs::INDEPENDENT_LANES) {
            return Err(io::Error::other(
                "its closure has both a lock and a barrier or a warp operation, which would hang \
                 on this device, whose lanes run in lockstep",
            ));
        }
        parameter.shared_start = runtime;
        Ok(RegionLaunch { number: number as u32, grid, shared_bytes: runtime + own, parameter })
    }

    fn start_waiting(&mut self) {
        while !self.is_moving()
            && let Some(queue) = self.running.iter().position(Option::is_none)
            && let Some((waiter, launch)) = self.waiting.pop_front()
        {
            match self.engine.launch_region(queue, &launch) {
                Ok(()) => self.running[queue] = Some(waiter),
                Err(error) => self.answer(waiter, Err(error)),
            }
        }
    }

    /// Answers the callers whose regions have finished, and says whether there were any.
    pub fn poll(&mut self) -> bool {
        let mut any = self.bulk.as_mut().is_some_and(Bulk::poll);
        for queue in 0..self.running.len() {
            let has_finished = |_: &mut _| self.engine.has_finished_region(queue);
            if let Some(waiter) = self.running[queue].take_if(has_finished) {
                any |= waiter.is_some();
                self.answer(waiter, Ok(()));
            }
        }
        self.start_waiting();
        any
    }
}

fn decode(input: &[u8]) -> io::Result<(Grid, Parameter)> {
    let mut launch = Launch::zeroed();
    let room = bytemuck::bytes_of_mut(&mut launch).get_mut(..input.len());
    room.ok_or(io::ErrorKind::InvalidInput)?.copy_from_slice(input);
    Ok((Grid::new(launch.blocks, launch.threads).map_err(io::Error::other)?, launch.parameter))
}
