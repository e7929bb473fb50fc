//! What is in an image, for people to read.

use std::{cmp::Reverse, collections::HashMap};

use gpu_rt_abi::{KERNELS, MAX_BLOCK_THREADS, offload::ORDER_LISTS};
use object::{Object, ObjectSymbol, SymbolKind};

use crate::{Image, ImageKind, Needs, device::hsa::Metadata, entries, ptx};

/// What is in an image beside its [entries](Image::entries). Names are symbols, and may be mangled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Details {
    /// What it runs on, unless its header is damaged.
    pub needs: Option<Needs>,
    /// The version of gpu-rt's ABI. A foreign image has none.
    pub abi_version: Option<u32>,
    /// Each kernel.
    pub kernels: Vec<KernelBounds>,
    /// In the order of their calls.
    pub constructors: Vec<String>,
    /// In the order of their calls.
    pub destructors: Vec<String>,
    /// Each function and kernel with the bytes of its code or its PTX, the largest first.
    pub functions: Vec<(String, u64)>,
}

/// The limits that a kernel was compiled for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelBounds {
    /// Its symbol.
    pub name: String,
    /// The most threads in a block.
    pub threads: u32,
    /// The most registers of a thread, where the image says.
    pub registers: Option<u32>,
}

impl Image {
    /// Looks through the image.
    pub fn details(&self) -> Details {
        let text = if self.is_elf() { "" } else { str::from_utf8(&self.bytes).unwrap_or_default() };
        let bodies: HashMap<_, _> = ptx::functions(text).collect();
        let metadata = Metadata::read(&self.bytes);
        let amd_kernels: HashMap<_, _> = metadata
            .iter()
            .flat_map(|all| &all.kernels)
            .map(|kernel| (&*kernel.name, kernel))
            .collect();
        let bounds = |name: &str| {
            let directive = |directive| ptx::directive(bodies.get(name)?, directive);
            let amd = amd_kernels.get(name);
            let by_contract = if matches!(name, "_begin" | "_end") { 1 } else { MAX_BLOCK_THREADS };
            KernelBounds {
                name: name.into(),
                threads: amd
                    .map(|kernel| kernel.most_threads)
                    .or(directive(".maxntid"))
                    .unwrap_or(by_contract),
                registers: amd.map(|kernel| kernel.registers).or(directive(".maxnreg")),
            }
        };
        let listed =
            self.entries().iter().filter(|entry| entry.is_kernel()).map(|entry| &*entry.name);
        let kernels = KERNELS
            .into_iter()
            .chain(listed.filter(|name| !KERNELS.contains(name)))
            .map(bounds)
            .collect();

        let mut functions = elf_functions(&self.bytes);
        functions.extend(bodies.iter().map(|(&name, body)| (name.into(), body.len() as u64)));
        functions.sort_by_cached_key(|(name, size)| (Reverse(*size), name.clone()));
        let [constructors, destructors] = ORDER_LISTS.map(|list| {
            let names = entries::initial_value(&self.bytes, list).unwrap_or_default();
            String::from_utf8_lossy(&names)
                .trim_end_matches('\0')
                .lines()
                .map(String::from)
                .collect()
        });
        Details {
            needs: match self.kind() {
                ImageKind::Cpu => Some(Needs::Cpu),
                ImageKind::Nvidia => Needs::of_nvidia(&self.bytes),
                ImageKind::Amd => metadata.map(|metadata| Needs::Amd(metadata.arch().into())),
            },
            abi_version: self.abi_version,
            kernels,
            constructors,
            destructors,
            functions,
        }
    }
}

fn elf_functions(bytes: &[u8]) -> Vec<(String, u64)> {
    let Ok(file) = crate::elf::parse(bytes) else { return Vec::new() };
    let functions =
        file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() != 0);
    functions.filter_map(|symbol| Some((symbol.name().ok()?.into(), symbol.size()))).collect()
}
