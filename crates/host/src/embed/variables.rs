//! Global, constant, external and managed variables.

use std::{
    marker::PhantomData,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use bytemuck::Pod;
use gpu_rt_abi::{
    custom::Payload,
    offload::{MANAGED_PREFIX, MAX_MANAGED_ALIGN},
};

use super::problem;
use crate::{
    Entry, Error, Process, Result,
    copier::Copier,
    device::{Device, Pinned},
};

const GLOBAL: &str = "a global variable";
const CONSTANT: &str = "a constant variable";
const EXTERNAL: &str = "an external variable";

pub type Memory = Arc<Pinned>;

/// Copies a managed variable's initial value from `address`, and points the device at the copy.
pub fn share(
    device: &mut dyn Device,
    copier: &Copier,
    entry: &Entry,
    address: u64,
) -> Result<Memory> {
    if entry.data > MAX_MANAGED_ALIGN as u64 {
        return Err(problem(
            &entry.name,
            format!("is aligned to {} bytes, and the limit is {MAX_MANAGED_ALIGN}", entry.data),
        ));
    }
    // More than the GPU has free can hang it.
    if entry.size > device.free_memory()? {
        return Err(problem(&entry.name, "is larger than the device's free memory"));
    }
    let mut memory = device.allocate_managed(entry.size as usize)?;
    let pointer = device.symbol(&format!("{MANAGED_PREFIX}{}", entry.name))?;
    copier
        .download(address, memory.bytes())
        .and_then(|()| copier.upload(pointer, &memory.device_address().to_le_bytes()))
        .map_err(Error::io(format!("cannot share `{}`", entry.name)))?;
    Ok(Arc::new(memory))
}

fn check_size(entry: &Entry, size: usize) -> Result<()> {
    if entry.size == size as u64 {
        Ok(())
    } else {
        Err(problem(&entry.name, format!("has {} bytes, and this value has {size}", entry.size)))
    }
}

impl Process {
    /// The image's kernels and variables.
    pub fn entries(&self) -> &[Entry] {
        self.registry.entries()
    }

    /// The value of a global, constant or external variable, which must have the size of a `T`.
    pub fn read<T: Pod>(&self, name: &str) -> Result<T> {
        let mut value = T::zeroed();
        self.read_into(name, std::slice::from_mut(&mut value)).map(|()| value)
    }

    /// [`Self::read`] for an array, which must have the size of `items`.
    pub fn read_into<T: Pod>(&self, name: &str, items: &mut [T]) -> Result<()> {
        check_size(self.registry.find(name, &[GLOBAL, CONSTANT, EXTERNAL])?, size_of_val(items))?;
        let read =
            self.copier.download(self.registry.addresses[name], bytemuck::cast_slice_mut(items));
        read.map_err(Error::io(format!("cannot read `{name}`")))
    }

    /// Replaces the value of a global or constant variable, which must have the size of `value`.
    pub fn write(&mut self, name: &str, value: &(impl Payload + ?Sized)) -> Result<()> {
        self.store(name, &[GLOBAL, CONSTANT], bytemuck::cast_slice(value.items()))
    }

    /// Gives an external variable its value. The program cannot start until each has one.
    pub fn supply(&mut self, name: &str, value: &(impl Payload + ?Sized)) -> Result<()> {
        self.store(name, &[EXTERNAL], bytemuck::cast_slice(value.items()))?;
        self.registry.unsupplied.remove(name);
        Ok(())
    }

    pub(super) fn store(&mut self, name: &str, wanted: &[&str], bytes: &[u8]) -> Result<()> {
        check_size(self.registry.find(name, wanted)?, bytes.len())?;
        self.copier
            .upload(self.registry.addresses[name], bytes)
            .map_err(Error::io(format!("cannot write `{name}`")))
    }

    /// The host's view of a managed variable, which must have the size of a `T`.
    pub fn managed<T: Pod>(&self, name: &str) -> Result<Managed<T>> {
        const { assert!(align_of::<T>() <= MAX_MANAGED_ALIGN) };
        check_size(self.registry.find(name, &["a managed variable"])?, size_of::<T>())?;
        Ok(Managed { memory: self.registry.managed[name].clone(), contents: PhantomData })
    }
}

/// A variable in memory that host and device both reach, with no copy and no call of the driver.
///
/// Each side sees the other's writes once a kernel has started or finished. The device must not be
/// using a part that the host writes, unless that part is an atomic integer there.
#[derive(Clone)]
pub struct Managed<T> {
    memory: Memory,
    contents: PhantomData<fn(T) -> T>,
}

impl<T: Pod> Managed<T> {
    /// The value's address, which is good as long as this handle or its process is.
    pub fn as_ptr(&self) -> *mut T {
        self.memory.as_ptr().cast()
    }

    /// The whole value.
    pub fn load(&self) -> T {
        let mut value = T::zeroed();
        for (byte, place) in
            bytemuck::bytes_of_mut(&mut value).iter_mut().zip(self.memory.shared_bytes())
        {
            *byte = place.load(Relaxed);
        }
        value
    }

    /// Replaces the whole value.
    pub fn store(&self, value: &T) {
        for (&byte, place) in bytemuck::bytes_of(value).iter().zip(self.memory.shared_bytes()) {
            place.store(byte, Relaxed);
        }
    }
}
