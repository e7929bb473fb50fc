//! Opens an ELF file of unknown origin.
//!
//! The format lets any number of headers name the same bytes, so a small file can stand for more
//! than could ever be read. What [`parse`] accepts is read in a time that suits its size.

use object::{
    Endianness, Object, ObjectSection, ObjectSymbol,
    elf::PT_NOTE,
    read::elf::{ElfFile64, ProgramHeader, SectionHeader},
};

pub type File<'a> = ElfFile64<'a, Endianness>;

/// How many times its own size a file's sections, notes and names may come to. Linkers let names
/// share their ends, and a cubin has some sections twice.
const MOST_REUSE: u64 = 8;

/// `SHT_LOPROC`.
const FIRST_PROCESSOR_TYPE: u32 = 0x7000_0000;

/// The error is to follow the file's name in a sentence.
pub fn parse(bytes: &[u8]) -> Result<File<'_>, String> {
    let damaged = |problem: &dyn std::fmt::Display| format!("is a damaged ELF file: {problem}");
    let file = File::parse(bytes).map_err(|error| damaged(&error))?;
    let (endian, len) = (file.endian(), bytes.len() as u64);

    // A cubin has sections of NVIDIA's own types that have a size and no bytes. None of those is read.
    let sections = || {
        let general = file.sections().filter(|section| {
            section.elf_section_header().sh_type(endian).0 < FIRST_PROCESSOR_TYPE
        });
        general.filter_map(|section| section.file_range())
    };
    let segments = || file.elf_program_headers().iter();
    let mut ranges = sections().chain(segments().map(|segment| segment.file_range(endian)));
    if ranges.any(|(offset, size)| size != 0 && offset.saturating_add(size) > len) {
        return Err(damaged(&"a part of it lies past its end"));
    }

    let notes = segments().filter(|segment| segment.p_type(endian) == PT_NOTE);
    let parts = sections().chain(notes.map(|note| note.file_range(endian)));
    let symbols = file.symbols().chain(file.dynamic_symbols());
    let names = (file.sections().map(|section| section.name_bytes()))
        .chain(symbols.map(|symbol| symbol.name_bytes()));
    let mut total = 0;
    for size in parts.map(|(_, size)| Ok(size)).chain(names.map(|name| Ok(name?.len() as u64))) {
        total += size.map_err(|error: object::Error| damaged(&error))?;
        if total > MOST_REUSE * len {
            return Err(damaged(&"its sections or its names overlap"));
        }
    }
    Ok(file)
}
