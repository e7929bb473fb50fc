//! Reads offload entry tables: those of gpu-rt's images, and those that clang puts into host objects.

mod elf;
mod ptx;

use std::{borrow::Cow, collections::HashMap, ffi::CStr, mem::offset_of, rc::Rc};

use gpu_rt_abi::{
    kernel::Parameter,
    offload::{self, Flags, KIND_MASK, Kind, Language},
    region::CLOSURE_WORDS,
    texture::Format,
};

use crate::{Error, Result};

/// What is wrong with a file, to follow its name in a sentence.
type Checked<T> = std::result::Result<T, String>;

/// No name is longer, even a mangled one of C++.
const LONGEST_NAME: usize = 64 << 10;

/// The most that a table may have of entries, and of bytes in their names.
const MOST_ENTRIES: usize = 16 << 10;
const MOST_NAME_BYTES: usize = 16 << 20;

/// No table or list is larger, and none has more pointers.
const LARGEST: usize = 16 << 20;
const MOST_POINTERS: usize = 4 * MOST_ENTRIES;

/// A kernel or a variable that the host can reach by its name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its name on the device.
    pub name: String,
    /// The symbol that its address is that of, where the file says so.
    pub symbol: Option<String>,
    /// The runtime that it is for.
    pub language: Language,
    /// What it is.
    pub kind: Kind,
    /// What else is known of a variable.
    pub flags: Flags,
    /// The bytes of a variable, or 0 for a kernel.
    pub size: u64,
    /// The dimensions of a texture or a surface, or the alignment of a managed variable.
    pub data: u64,
    /// The parameters of a kernel that can be launched by name.
    pub parameters: Option<Vec<Parameter>>,
    /// The texels of one of gpu-rt's textures or surfaces.
    pub format: Option<Format>,
}

impl Entry {
    /// The entries in an image, or in a host object that clang 23 has compiled from CUDA or HIP with
    /// `--offload-new-driver`. A file that has no table has none. Messages call the file `name`.
    pub fn read_all(name: &str, file: &[u8]) -> Result<Vec<Self>> {
        read(file).map_err(|problem| Error::BadImage { image: name.into(), problem })
    }

    /// Whether it is a kernel.
    pub fn is_kernel(&self) -> bool {
        self.kind == Kind::Global && self.size == 0
    }

    /// What it is, in words: "a kernel", "a constant variable".
    pub fn what(&self) -> &'static str {
        match self.kind {
            Kind::Global if self.size == 0 => "a kernel",
            Kind::Global if self.flags.contains(Flags::EXTERN) => "an external variable",
            Kind::Global if self.flags.contains(Flags::CONSTANT) => "a constant variable",
            Kind::Global => "a global variable",
            Kind::Managed => "a managed variable",
            Kind::Surface => "a surface",
            Kind::Texture => "a texture",
        }
    }
}

/// The initial contents of a variable or a section.
#[derive(Default)]
struct Contents<'a> {
    bytes: Vec<u8>,
    /// What the pointers in it lead to, by their offsets.
    pointers: HashMap<usize, Rc<Target<'a>>>,
}

#[derive(Default)]
struct Target<'a> {
    symbol: Option<&'a str>,
    /// The initial bytes from there on, as far as the file has them.
    bytes: Cow<'a, [u8]>,
}

/// The contents of the variable `name`, or of the ELF section `section`, if the file has either.
fn contents<'a>(
    file: &'a [u8],
    name: &str,
    section: Option<&str>,
) -> Checked<Option<Contents<'a>>> {
    if file.starts_with(&object::elf::ELFMAG) {
        elf::contents(&crate::elf::parse(file)?, name, section).map_err(damaged)
    } else {
        ptx::contents(str::from_utf8(file).unwrap_or_default(), name).map_err(damaged)
    }
}

/// The initial bytes of an image's variable, if it has one of that name.
pub(crate) fn initial_value(file: &[u8], name: &str) -> Option<Vec<u8>> {
    Some(contents(file, name, None).ok()??.bytes)
}

pub(crate) fn read(file: &[u8]) -> Checked<Vec<Entry>> {
    let table = contents(file, offload::TABLE, Some(offload::SECTION))?.unwrap_or_default();
    let (entries, rest) = table.bytes.as_chunks::<{ size_of::<offload::Entry>() }>();
    if !rest.is_empty() {
        return Err(damaged("its size is not that of LLVM 23's entries".into()));
    }
    if entries.len() > MOST_ENTRIES {
        return Err(damaged("it has more than 16,384 entries".into()));
    }
    let mut name_bytes = 0;
    let entry = |(index, bytes): (usize, &[u8; _])| {
        let start = index * size_of::<offload::Entry>();
        let pointer = |offset| table.pointers.get(&(start + offset)).map(|target| &**target);
        let entry = decode(bytemuck::pod_read_unaligned(bytes), pointer)
            .map_err(|problem| damaged(format!("entry {index} {problem}")))?;
        name_bytes += entry.name.len() + entry.symbol.as_ref().map_or(0, String::len);
        match name_bytes {
            ..=MOST_NAME_BYTES => Ok(entry),
            _ => Err(damaged("its names come to more than 16 MiB".into())),
        }
    };
    entries.iter().enumerate().map(entry).collect()
}

fn damaged(problem: String) -> String {
    format!("has a damaged table of offload entries: {problem}")
}

fn decode<'t, 'a: 't>(
    raw: offload::Entry,
    pointer: impl Fn(usize) -> Option<&'t Target<'a>>,
) -> std::result::Result<Entry, &'static str> {
    if raw.reserved != 0 || raw.version != offload::VERSION || pointer(0).is_some() {
        return Err("is not in LLVM 23's format");
    }
    let name = pointer(offset_of!(offload::Entry, name)).and_then(|name| {
        CStr::from_bytes_until_nul(&name.bytes[..name.bytes.len().min(LONGEST_NAME)])
            .ok()?
            .to_str()
            .ok()
    });
    // Names go into messages, so none may have anything that a terminal would act on.
    let name = name
        .filter(|name| !name.is_empty() && !name.contains(char::is_control))
        .ok_or("has no name")?;
    let language = Language::from_number(raw.language.into())
        .filter(|language| matches!(language, Language::Cuda | Language::Hip))
        .ok_or("is not for CUDA or HIP")?;
    let kind = Kind::from_number(raw.flags & KIND_MASK).ok_or("has an unknown kind")?;

    // In clang's entries, only a managed variable's has this pointer.
    let numbers = pointer(offset_of!(offload::Entry, auxiliary))
        .filter(|_| kind != Kind::Managed)
        .map(|list| {
            let mut numbers = list.bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
            let count = numbers
                .next()
                .filter(|&count| count <= 256)
                .map_or(usize::MAX, |count| count as usize);
            Some(numbers.take(count.min(256)).collect::<Vec<_>>())
                .filter(|numbers| numbers.len() == count)
                .ok_or("has a damaged type")
        });
    let (mut parameters, mut format) = (None::<Vec<_>>, None);
    match (kind, numbers.transpose()?) {
        (_, None) => {}
        (Kind::Global, Some(numbers)) => {
            parameters = Some(
                numbers
                    .into_iter()
                    .map(Parameter::decode)
                    .collect::<Option<_>>()
                    .ok_or("has an unknown parameter")?,
            )
        }
        (_, Some(numbers)) => {
            format = Some(
                numbers.first().copied().and_then(Format::decode).ok_or("has unknown texels")?,
            )
        }
    }
    let words = parameters.iter().flatten().map(|parameter: &Parameter| parameter.words());
    if words.sum::<usize>() > CLOSURE_WORDS {
        return Err("has more parameters than a kernel can take");
    }
    Ok(Entry {
        name: name.into(),
        symbol: pointer(offset_of!(offload::Entry, address))
            .and_then(|address| address.symbol)
            .filter(|symbol| symbol.len() <= LONGEST_NAME && !symbol.contains(char::is_control))
            .map(String::from),
        language,
        kind,
        flags: Flags::from_bits(raw.flags & !KIND_MASK).ok_or("has an unknown flag")?,
        size: raw.size,
        data: raw.data,
        parameters,
        format,
    })
}
