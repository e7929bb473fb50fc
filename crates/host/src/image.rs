//! Images, and what can be said of one without a device.

use std::{collections::HashSet, fs::File, io::Read, path::Path};

use gpu_rt_abi::{
    HANDOVER_PREFIX, KERNELS, MIN_VERSION, PLAIN_MAIN, STACK_NEEDS, TEST_HARNESS, VERSION, WORKERS,
    bulk,
};
use object::{Object, ObjectSymbol, elf, read::elf::FileHeader};

use crate::{Entry, Error, Result, Workshop, device::Kernel, entries};

/// No compiler makes a larger image in a day.
const MAX_SIZE: u64 = 1 << 30;

/// A file whose first bytes cannot be an image's is not read any further.
const START_SIZE: u64 = 4 << 10;

const TOO_LARGE: &str = "is larger than an image can be (1 GiB)";
const NO_IMAGE: &str =
    "is not an image: it is neither PTX nor ELF\nhelp: `cargo gpu-rt build` makes one";

const SPIRV_MAGIC: u32 = 0x0723_0203;

/// The names that LLVM libc has had for its RPC client.
const LLVM_RPC_CLIENTS: [&str; 2] = ["__llvm_rpc_client", "__llvm_libc_rpc_client"];

/// What an image runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    /// PTX or a cubin.
    Nvidia,
    /// An AMD code object.
    Amd,
    /// A shared object for the CPU device.
    Cpu,
}

/// A program that has the three kernels.
pub struct Image {
    pub(crate) name: String,
    pub(crate) bytes: Vec<u8>,
    kind: ImageKind,
    /// Whether it has gpu-rt's runtime. A foreign image gets no host channel.
    pub(crate) has_runtime: bool,
    /// The version of the ABI, if it has the runtime.
    pub(crate) abi_version: Option<u32>,
    entries: Vec<Entry>,
    /// Whether it spawns threads.
    pub(crate) has_workers: bool,
    /// Whether its `main` is `std`'s, which only one thread may run.
    pub(crate) has_plain_main: bool,
    has_tests: bool,
    /// Whether it has the kernel for long moves and fills.
    pub(crate) has_bulk: bool,
    pub(crate) has_stack_needs: bool,
    pub(crate) workshop: Workshop,
}

impl Image {
    /// Reads the image in a file.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let unreadable = || Error::io(format!("cannot read `{name}`"));
        let refused =
            |problem: &str| Error::BadImage { image: name.clone(), problem: problem.into() };
        let (file, mut bytes) = (File::open(path).map_err(unreadable())?, Vec::new());
        if file.metadata().map_err(unreadable())?.len() > MAX_SIZE {
            return Err(refused(TOO_LARGE));
        }
        (&file).take(START_SIZE).read_to_end(&mut bytes).map_err(unreadable())?;
        if bytes.len() as u64 == START_SIZE && !may_start_an_image(&bytes) {
            return Err(refused(NO_IMAGE));
        }
        // A pipe or a device may have no end.
        file.take(MAX_SIZE + 1 - START_SIZE).read_to_end(&mut bytes).map_err(unreadable())?;
        Self::new(name, bytes)
    }

    /// Takes an image from memory. Messages call it `name`.
    pub fn new(name: String, bytes: Vec<u8>) -> Result<Self> {
        // A foreign image's table, if it has one, is for another runtime.
        let with_entries = examine(&bytes).and_then(|found| {
            Ok((if found.1.is_some() { entries::read(&bytes)? } else { Vec::new() }, found))
        });
        match with_entries {
            Ok((entries, (kind, abi_version, symbols))) => {
                let [has_workers, has_plain_main, has_tests, has_bulk, has_stack_needs] =
                    [WORKERS, PLAIN_MAIN, TEST_HARNESS, bulk::KERNEL, STACK_NEEDS]
                        .map(|name| symbols.contains(name));
                Ok(Self {
                    entries,
                    has_runtime: abi_version.is_some(),
                    abi_version,
                    name,
                    bytes,
                    kind,
                    has_workers,
                    has_plain_main,
                    has_tests,
                    has_bulk,
                    has_stack_needs,
                    workshop: Workshop::default(),
                })
            }
            Err(problem) => Err(Error::BadImage { image: name, problem }),
        }
    }

    /// Has NVIDIA's driver compile the image in `workshop`, which can keep the result for later
    /// loads, and tells how far a load has come.
    pub fn with_workshop(self, workshop: Workshop) -> Self {
        Self { workshop, ..self }
    }

    /// What the image runs on.
    pub fn kind(&self) -> ImageKind {
        self.kind
    }

    /// Whether it has gpu-rt's runtime, and so uses [`Config::stdio`](crate::Config::stdio).
    pub fn has_runtime(&self) -> bool {
        self.has_runtime
    }

    /// Whether its `main` is that of `rustc --test`, which needs `cargo gpu-rt test` to drive it.
    pub fn has_tests(&self) -> bool {
        self.has_tests
    }

    /// Its kernels and its exported variables.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The names of the regions' kernels, in the order of their numbers.
    #[doc(hidden)]
    pub fn region_kernels(&self) -> Vec<&str> {
        let kernels = self.entries.iter().filter(|entry| entry.is_kernel());
        kernels.map(|entry| &*entry.name).filter(|name| !Kernel::NAMES.contains(name)).collect()
    }

    /// Those, and then the kernel for long moves and fills, which is launched as they are.
    #[doc(hidden)]
    pub fn queued_kernels(&self) -> Vec<&str> {
        self.region_kernels().into_iter().chain(self.has_bulk.then_some(bulk::KERNEL)).collect()
    }

    pub(crate) fn is_elf(&self) -> bool {
        self.bytes.starts_with(&elf::ELFMAG)
    }

    pub(crate) fn problem(&self, problem: impl Into<String>) -> Error {
        Error::BadImage { image: self.name.clone(), problem: problem.into() }
    }
}

fn may_start_an_image(start: &[u8]) -> bool {
    // The last character may be cut, and PTX may end with a NUL.
    let is_utf8 = str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none());
    let is_text = is_utf8 && !start[..start.len() - 1].contains(&0);
    is_text || start.starts_with(&elf::ELFMAG) || start.starts_with(&SPIRV_MAGIC.to_le_bytes())
}

/// The kind of an image, its ABI version if it has the runtime, and all its symbols.
fn examine(bytes: &[u8]) -> std::result::Result<(ImageKind, Option<u32>, HashSet<&str>), String> {
    if bytes.len() as u64 > MAX_SIZE {
        return Err(TOO_LARGE.into());
    }
    if bytes.starts_with(&SPIRV_MAGIC.to_le_bytes()) {
        return Err("is SPIR-V, which takes a launcher of your own, such as one on OpenCL".into());
    }
    let (kind, symbols) =
        if bytes.starts_with(&elf::ELFMAG) { elf_symbols(bytes)? } else { ptx_symbols(bytes)? };
    if let Some(kernel) = KERNELS.iter().find(|kernel| !symbols.contains(*kernel)) {
        return Err(format!(
            "has no `{kernel}` kernel, so there is nothing to launch\n\
             help: put `#[gpu_rt::entry]` on the program's `main` function"
        ));
    }
    if LLVM_RPC_CLIENTS.iter().any(|client| symbols.contains(client)) {
        return Err(
            "needs LLVM's RPC server for its host calls, and gpu-rt has a channel of its own\n\
                    help: run it with LLVM's loader"
                .into(),
        );
    }
    let handover = symbols.iter().copied().filter(|name| name.starts_with(HANDOVER_PREFIX)).max();
    match handover.map(|name| &name[HANDOVER_PREFIX.len()..]) {
        Some(version) if version.parse::<u32>().is_err() || version.len() > 10 => {
            Err("is damaged: its version of gpu-rt's ABI is not a number".into())
        }
        Some(version) if !(MIN_VERSION..=VERSION).any(|known| known.to_string() == version) => {
            Err(format!(
                "has version {version} of gpu-rt's ABI, and this loader speaks versions {MIN_VERSION} to {VERSION}\n\
             help: use the same release for the `gpu-rt` crate and the `gpu-rt` command"
            ))
        }
        version => Ok((kind, version.and_then(|version| version.parse().ok()), symbols)),
    }
}

type Symbols<'a> = std::result::Result<(ImageKind, HashSet<&'a str>), String>;

fn elf_symbols(bytes: &[u8]) -> Symbols<'_> {
    let file = crate::elf::parse(bytes)?;
    let host = if cfg!(target_arch = "aarch64") { elf::EM_AARCH64 } else { elf::EM_X86_64 };
    let kind = match file.elf_header().e_machine(file.endian()) {
        elf::EM_CUDA => ImageKind::Nvidia,
        elf::EM_AMDGPU => ImageKind::Amd,
        machine if machine == host => ImageKind::Cpu,
        _ => return Err(format!("is for another processor ({:?})", file.architecture())),
    };
    let symbols =
        file.symbols().chain(file.dynamic_symbols()).filter(|symbol| !symbol.is_undefined());
    Ok((kind, symbols.filter_map(|symbol| symbol.name().ok()).collect()))
}

/// The words of the lines that declare kernels and variables, which have their names among them.
fn ptx_symbols(bytes: &[u8]) -> Symbols<'_> {
    let text = str::from_utf8(bytes).unwrap_or_default();
    let lines = || code_lines(text);
    if !lines().any(|line| line.starts_with(".version")) {
        return Err(NO_IMAGE.into());
    }
    // The driver would take it for the end.
    if text.trim_end_matches('\0').contains('\0') {
        return Err("is damaged: it has a NUL in its text".into());
    }
    if ends_within_a_body(text) {
        return Err("is cut short: it ends within a function".into());
    }
    let declarations = lines().filter(|line| {
        line.starts_with('.') && (line.contains(".entry") || line.contains(".global"))
    });
    let words = declarations
        .flat_map(|line| line.split('=').next().unwrap_or(line).split([' ', '\t', '(', '[', ';']));
    Ok((ImageKind::Nvidia, words.collect()))
}

/// The lines of PTX, without their comments.
fn code_lines(ptx: &str) -> impl Iterator<Item = &str> {
    ptx.lines().map(|line| line.split("//").next().unwrap_or(line).trim())
}

/// Compilers open each body at the start of a line. Any other PTX is left for the driver to judge.
fn ends_within_a_body(ptx: &str) -> bool {
    let last = ptx.rfind("\n{").map_or("", |start| &ptx[start..]);
    let count = |brace| code_lines(last).flat_map(|line| line.matches(brace)).count();
    !last.contains("/*") && !last.contains("\n}") && count('{') > count('}')
}
