//! What an application does with a loaded program, beyond running its `main`.

mod arrays;
mod buffers;
mod calls;
mod kernels;
mod variables;

use std::collections::{BTreeSet, HashMap};

use gpu_rt_abi::offload::{Flags, Kind};

pub use self::{
    arrays::{Array, Sampling},
    buffers::Buffer,
    kernels::{Argument, Arguments},
    variables::Managed,
};
use crate::{Entry, Error, Image, Result, copier::Copier, device::Device};

/// The entries of a loaded image.
pub(crate) struct Registry {
    entries: Vec<Entry>,
    /// The device's address of each variable.
    addresses: HashMap<String, u64>,
    managed: HashMap<String, variables::Memory>,
    /// The external variables that have no value yet.
    unsupplied: BTreeSet<String>,
    spare_buffers: buffers::Spare,
}

impl Registry {
    /// Finds each variable, and moves the managed ones to memory that both sides have.
    pub fn new(device: &mut dyn Device, copier: &Copier, image: &Image) -> Result<Self> {
        let (mut addresses, mut managed, mut unsupplied) =
            (HashMap::new(), HashMap::new(), BTreeSet::new());
        for entry in image.entries().iter().filter(|entry| !entry.is_kernel()) {
            let address = device
                .symbol(&entry.name)
                .map_err(|error| problem(&entry.name, format!("cannot be found: {error}")))?;
            addresses.insert(entry.name.clone(), address);
            if entry.kind == Kind::Managed {
                managed
                    .insert(entry.name.clone(), variables::share(device, copier, entry, address)?);
            } else if entry.flags.contains(Flags::EXTERN) {
                unsupplied.insert(entry.name.clone());
            }
        }
        Ok(Self {
            entries: image.entries().into(),
            addresses,
            managed,
            unsupplied,
            spare_buffers: Default::default(),
        })
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Fails unless the program has all that it needs to run.
    pub fn check_supplied(&self) -> Result<()> {
        let help = "is an external variable, and has been given no value\n\
                    help: the application that embeds the program does that with `Process::supply`";
        self.unsupplied.first().map_or(Ok(()), |name| Err(problem(name, help)))
    }

    /// The entry called `name`, if it is one of the things that are `wanted`.
    fn find(&self, name: &str, wanted: &[&str]) -> Result<&Entry> {
        let is_wanted = |entry: &&Entry| {
            wanted.contains(&entry.what()) && (entry.parameters.is_some() || !entry.is_kernel())
        };
        match self.entries.iter().find(|entry| entry.name == name) {
            Some(entry) if is_wanted(&entry) => Ok(entry),
            Some(entry) if wanted.contains(&entry.what()) => {
                Err(problem(name, "is a kernel of the runtime's, which only the loader launches"))
            }
            Some(entry) => Err(problem(
                name,
                format!("is {}, and this needs {}", entry.what(), wanted.join(" or ")),
            )),
            None => {
                let names: Vec<_> = self
                    .entries
                    .iter()
                    .filter(is_wanted)
                    .map(|entry| format!("`{}`", entry.name))
                    .collect();
                let help = if names.is_empty() { "" } else { "\nhelp: it has " };
                Err(problem(name, format!("is not in the image{help}{}", names.join(", "))))
            }
        }
    }
}

fn problem(name: &str, problem: impl Into<String>) -> Error {
    Error::Entry { name: name.into(), problem: problem.into() }
}
