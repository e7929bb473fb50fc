//! Data in an ELF file: an object, a cubin or a shared object.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use object::{
    Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable, Relocation,
    RelocationTarget, SectionIndex, SectionKind, SymbolKind,
};

use super::{Checked, Contents, LARGEST, MOST_POINTERS, Target};
use crate::elf::File;

/// A section, and an offset in it.
type Place = (SectionIndex, u64);

pub fn contents<'a>(
    file: &File<'a>,
    name: &str,
    section: Option<&str>,
) -> Checked<Option<Contents<'a>>> {
    let symbols = || file.symbols().chain(file.dynamic_symbols());
    let found = match section.and_then(|name| file.section_by_name(name)) {
        Some(section) => Some(((section.index(), 0), section.size())),
        None => symbols()
            .find(|symbol| symbol.name() == Ok(name))
            .and_then(|symbol| Some((place_of(file, &symbol)?, symbol.size()))),
    };
    let Some((start, size)) = found else { return Ok(None) };
    let bytes = bytes_at(file, start).get(..size as usize).ok_or("it lies outside the file")?;
    if bytes.len() > LARGEST {
        return Err("it is larger than 16 MiB".into());
    }

    let section = file.section_by_index(start.0).map_err(|error| error.to_string())?;
    let is_shared = file.kind() == ObjectKind::Dynamic;
    let (table, relocations): (_, Box<dyn Iterator<Item = _>>) = match is_shared {
        true => (
            file.dynamic_symbol_table(),
            Box::new(file.dynamic_relocations().into_iter().flatten()),
        ),
        false => (file.symbol_table(), Box::new(section.relocations())),
    };
    let with_addend = |(address, relocation): (u64, Relocation)| {
        let offset = address.checked_sub(section.address())?.checked_sub(start.1)? as usize;
        let stored = i64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?);
        let addend = if relocation.has_implicit_addend() { stored } else { relocation.addend() };
        Some((offset, relocation.target(), addend))
    };
    let relocations: Vec<_> = relocations.filter_map(with_addend).take(MOST_POINTERS + 1).collect();
    if relocations.len() > MOST_POINTERS {
        return Err("it has more than 65,536 pointers".into());
    }

    let named = symbols().filter(|symbol| symbol.kind() != SymbolKind::Section);
    let names: HashMap<_, _> =
        named.filter_map(|symbol| Some((place_of(file, &symbol)?, symbol.name().ok()?))).collect();
    let loaded: BTreeMap<_, _> = (file.sections())
        .filter(|section| {
            section.address() != 0
                && section.size() != 0
                && section.kind() != SectionKind::UninitializedTls
        })
        .map(|section| (section.address(), section.index()))
        .collect();
    // A name is looked up once, however long it is and however many pointers lead to it.
    let mut undefined = HashMap::new();
    let pointer = |(offset, target, addend): (usize, RelocationTarget, i64)| {
        let place = match target {
            RelocationTarget::Symbol(index) => {
                let symbol = table.as_ref()?.symbol_by_index(index).ok()?;
                let Some((section, within)) = place_of(file, &symbol) else {
                    let symbol = *undefined.entry(index).or_insert_with(|| symbol.name().ok());
                    return Some((offset, Rc::new(Target { symbol, ..Target::default() })));
                };
                (section, within.wrapping_add_signed(addend))
            }
            _ => {
                let (start, &section) = loaded.range(..=addend as u64).next_back()?;
                (section, addend as u64 - start)
            }
        };
        let (symbol, bytes) = (names.get(&place).copied(), bytes_at(file, place).into());
        Some((offset, Rc::new(Target { symbol, bytes })))
    };
    let pointers = relocations.into_iter().filter_map(pointer).collect();
    Ok(Some(Contents { bytes: bytes.into(), pointers }))
}

fn place_of<'a>(file: &File<'a>, symbol: &impl ObjectSymbol<'a>) -> Option<Place> {
    let section = file.section_by_index(symbol.section_index()?).ok()?;
    Some((section.index(), symbol.address().checked_sub(section.address())?))
}

/// The rest of the section, if the file has it.
fn bytes_at<'a>(file: &File<'a>, (section, offset): Place) -> &'a [u8] {
    let data = file.section_by_index(section).and_then(|section| section.data());
    data.ok().and_then(|data| data.get(offset as usize..)).unwrap_or_default()
}
