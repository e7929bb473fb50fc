//! Moves bytes between ordinary host memory and the device, through pinned buffers.

use std::{
    io, iter,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use parking_lot::{Condvar, Mutex};

use crate::{
    Result,
    device::{Device, Direction, Engine, Pinned},
};

/// The size of a pinned buffer. It fits a core's cache, and a copy of it hides the copy's latency.
pub const CHUNK: usize = 1 << 20;

/// One host thread brings about 5 GB/s from the page cache, and the bus takes ten times that.
const MOST_BUFFERS: usize = 12;

pub struct Copier {
    engine: Arc<dyn Engine>,
    buffers: Vec<Mutex<Pinned>>,
    free: Mutex<Vec<usize>>,
    returned: Condvar,
}

impl Copier {
    pub fn new(device: &mut dyn Device) -> Result<Self> {
        let count = thread::available_parallelism().map_or(1, usize::from).clamp(2, MOST_BUFFERS);
        let buffers = device.allocate_pinned(count * CHUNK)?.split(CHUNK).map(Mutex::new).collect();
        Ok(Self {
            engine: device.engine(),
            buffers,
            free: Mutex::new((0..count).collect()),
            returned: Condvar::new(),
        })
    }

    /// Lends `use_it` a pinned buffer and the number of a copy queue.
    fn with_buffer<T>(&self, use_it: impl FnOnce(&mut Pinned, usize) -> T) -> T {
        let index = {
            let mut free = self.free.lock();
            self.returned.wait_while(&mut free, |free| free.is_empty());
            free.pop().expect("a buffer is free")
        };
        let result = use_it(&mut self.buffers[index].lock(), index);
        self.free.lock().push(index);
        self.returned.notify_one();
        result
    }

    /// Copies as much of `len` bytes, at most a chunk, as `fill` provides.
    fn upload_chunk(
        &self,
        address: u64,
        len: usize,
        fill: impl FnOnce(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        self.with_buffer(|buffer, queue| {
            let len = fill(&mut buffer.bytes()[..len])?;
            if len != 0 {
                self.engine.copy(queue, Direction::ToDevice, buffer, address, len)?;
            }
            Ok(len)
        })
    }

    pub fn upload(&self, address: u64, bytes: &[u8]) -> io::Result<()> {
        for (offset, chunk) in (0..).step_by(CHUNK).zip(bytes.chunks(CHUNK)) {
            self.upload_chunk(address.wrapping_add(offset), chunk.len(), |buffer| {
                buffer.copy_from_slice(chunk);
                Ok(chunk.len())
            })?;
        }
        Ok(())
    }

    /// Fills `len` bytes at `address` from many threads, each calling `fill` with an offset and a
    /// buffer for it. Returns the length up to the first buffer that was not filled.
    pub fn upload_parallel(
        &self,
        address: u64,
        len: usize,
        fill: impl Fn(usize, &mut [u8]) -> io::Result<usize> + Sync,
    ) -> io::Result<usize> {
        let next = AtomicUsize::new(0);
        let stop = Mutex::new((len, None));
        let work = || {
            loop {
                let offset = next.fetch_add(CHUNK, Relaxed);
                if offset >= stop.lock().0 {
                    return;
                }
                let wanted = CHUNK.min(len - offset);
                let result =
                    self.upload_chunk(address.wrapping_add(offset as u64), wanted, |buffer| {
                        fill(offset, buffer)
                    });
                let filled = *result.as_ref().unwrap_or(&0);
                let mut stop = stop.lock();
                if filled < wanted && offset + filled < stop.0 {
                    *stop = (offset + filled, result.err());
                }
            }
        };
        side_by_side(self.buffers.len().min(len / (2 * CHUNK)), work);
        match stop.into_inner() {
            (0, Some(error)) => Err(error),
            (len, _) => Ok(len),
        }
    }

    pub fn download(&self, address: u64, bytes: &mut [u8]) -> io::Result<()> {
        for (offset, chunk) in (0..).step_by(CHUNK).zip(bytes.chunks_mut(CHUNK)) {
            self.with_buffer(|buffer, queue| {
                self.engine.copy(
                    queue,
                    Direction::ToHost,
                    buffer,
                    address.wrapping_add(offset),
                    chunk.len(),
                )?;
                chunk.copy_from_slice(&buffer.bytes()[..chunk.len()]);
                io::Result::Ok(())
            })?;
        }
        Ok(())
    }

    /// [`Self::download`] from many threads.
    pub fn download_parallel(&self, address: u64, bytes: &mut [u8]) -> io::Result<()> {
        let threads = self.buffers.len().min(bytes.len() / (2 * CHUNK));
        let addresses = (0..).step_by(CHUNK).map(|offset| address.wrapping_add(offset));
        let chunks = Mutex::new(addresses.zip(bytes.chunks_mut(CHUNK)));
        let failure = Mutex::new(Ok(()));
        side_by_side(threads, || {
            let mut own = iter::from_fn(|| chunks.lock().next());
            if let Err(error) = own.try_for_each(|(address, chunk)| self.download(address, chunk)) {
                *failure.lock() = Err(error);
            }
        });
        failure.into_inner()
    }

    pub fn fetch<T: bytemuck::Pod>(&self, address: u64) -> io::Result<T> {
        let mut value = T::zeroed();
        self.download(address, bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }
}

/// Does `work` on the calling thread, and on others up to `threads` in all.
fn side_by_side(threads: usize, work: impl Fn() + Sync) {
    thread::scope(|scope| {
        for _ in 1..threads {
            // Without a helper, the others do its share.
            let _ = thread::Builder::new().spawn_scoped(scope, &work);
        }
        work();
    });
}
