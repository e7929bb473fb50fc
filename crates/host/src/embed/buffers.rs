//! Device memory for the slices that kernels take.

use std::{collections::HashMap, marker::PhantomData, sync::Arc};

use bytemuck::Pod;
use parking_lot::Mutex;

use crate::{Error, Process, Result, copier::Copier};

/// The addresses of dropped buffers, by their capacity. Freeing one could wait for a thread of the
/// program's that never ends, so the next buffer of about its size gets it.
pub type Spare = Arc<Mutex<HashMap<u64, Vec<u64>>>>;

/// Items in a device's memory. A kernel takes `&buffer` as a `&[T]`, and `&mut buffer` as a
/// `Disjoint<T>` or as a slice of atomic integers.
pub struct Buffer<T> {
    pub(super) address: u64,
    len: usize,
    capacity: u64,
    pub(super) copier: Arc<Copier>,
    spare: Spare,
    items: PhantomData<T>,
}

impl Process {
    /// A buffer that has a copy of `items`.
    pub fn buffer<T: Pod>(&mut self, items: &[T]) -> Result<Buffer<T>> {
        // Eight sizes for each doubling.
        let size = size_of_val(items).max(256) as u64;
        let capacity = size.next_multiple_of(1 << (size.ilog2() - 3));
        let spare = self.registry.spare_buffers.clone();
        let reused = spare.lock().get_mut(&capacity).and_then(Vec::pop);
        let address = match reused {
            Some(address) => address,
            None => self.device.allocate(capacity)?.ok_or(Error::NoMemory {
                what: "a buffer",
                size,
                help: "",
            })?,
        };
        let mut buffer = Buffer {
            address,
            len: items.len(),
            capacity,
            copier: self.copier.clone(),
            spare,
            items: PhantomData,
        };
        buffer.write(items).map(|()| buffer)
    }
}

impl<T: Pod> Buffer<T> {
    /// The number of items.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A copy of the items.
    pub fn read(&self) -> Result<Vec<T>> {
        let mut items = vec![T::zeroed(); self.len];
        self.read_into(&mut items).map(|()| items)
    }

    /// [`Self::read`] into as many items, which saves the time of allocating them.
    pub fn read_into(&self, items: &mut [T]) -> Result<()> {
        self.check_len(items)?;
        let read = self.copier.download_parallel(self.address, bytemuck::cast_slice_mut(items));
        read.map_err(Error::io("cannot read a buffer"))
    }

    fn check_len(&self, items: &[T]) -> Result<()> {
        match items.len() {
            len if len == self.len => Ok(()),
            len => Err(Error::BadConfig(format!(
                "the buffer has {} items, and was given {len}",
                self.len
            ))),
        }
    }

    /// Replaces the items by as many others.
    pub fn write(&mut self, items: &[T]) -> Result<()> {
        self.check_len(items)?;
        let bytes: &[u8] = bytemuck::cast_slice(items);
        let fill = |offset: usize, chunk: &mut [u8]| {
            chunk.copy_from_slice(&bytes[offset..][..chunk.len()]);
            Ok(chunk.len())
        };
        match self.copier.upload_parallel(self.address, bytes.len(), fill) {
            Ok(len) if len == bytes.len() => Ok(()),
            result => Err(Error::io("cannot write a buffer")(
                result.err().unwrap_or(std::io::ErrorKind::WriteZero.into()),
            )),
        }
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        self.spare.lock().entry(self.capacity).or_default().push(self.address);
    }
}
