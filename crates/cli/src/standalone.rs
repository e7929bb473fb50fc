//! Standalone executables: copies of this program, with a bundle in a section of their own.
//!
//! The section is not loaded, so it can lie behind the rest of the file, and `strip` keeps it.

use std::{
    arch::global_asm,
    ffi::OsString,
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    mem::offset_of,
};

use anyhow::{Context, Result};
use clap::{
    Parser,
    error::{ContextKind, ContextValue},
};
use gpu_rt_host::Bundle;
use object::{
    NativeEndian, ReadCache, ReadRef,
    elf::{FileHeader64, SectionHeader64},
    read::elf::{FileHeader, SectionHeader},
};

use crate::{
    flags::{self, RunFlags},
    run,
};

const OWN_FILE: &str = "/proc/self/exe";

const SECTION: &str = ".gpu_rt_bundle";

// A linker would drop an empty section.
global_asm!(".pushsection .gpu_rt_bundle, \"\"", ".byte 0", ".popsection");
const PLACEHOLDER_SIZE: u64 = 1;

type Section = SectionHeader64<NativeEndian>;

/// The bundle's section, with the place of its header in the file.
fn section<'a>(file: impl ReadRef<'a>) -> Option<(usize, &'a Section)> {
    let header = FileHeader64::<NativeEndian>::parse(file).ok()?;
    let sections = header.sections(NativeEndian, file).ok()?;
    let (index, section) = sections.section_by_name(NativeEndian, SECTION.as_bytes())?;
    Some((header.e_shoff(NativeEndian) as usize + index.0 * size_of::<Section>(), section))
}

/// The contents of an executable that runs `bundle`.
pub fn make(bundle: &Bundle<'_>) -> Result<Vec<u8>> {
    let mut file = fs::read(OWN_FILE).context("cannot read gpu-rt's own executable")?;
    let (header, _) = section(&*file)
        .with_context(|| format!("gpu-rt's own executable has lost its section `{SECTION}`"))?;
    let (offset, size) = (file.len() as u64, bundle.as_bytes().len() as u64);
    for (field, value) in
        [(offset_of!(Section, sh_offset), offset), (offset_of!(Section, sh_size), size)]
    {
        file[header + field..][..size_of_val(&value)].copy_from_slice(&value.to_ne_bytes());
    }
    file.extend(bundle.as_bytes());
    Ok(file)
}

/// The bundle inside this executable, if it is a standalone one.
pub fn own_bundle(name: String) -> Result<Option<Bundle<'static>>> {
    let Ok(mut file) = File::open(OWN_FILE) else { return Ok(None) };
    let place = section(&ReadCache::new(&file))
        .and_then(|(_, section)| section.file_range(NativeEndian))
        .filter(|&(_, size)| size != PLACEHOLDER_SIZE);
    let Some((offset, size)) = place else { return Ok(None) };
    file.seek(SeekFrom::Start(offset))?;
    Ok(Some(Bundle::from_reader(name, file.take(size), None)?))
}

/// The flags of `gpu-rt run`, from their variables alone.
#[derive(Parser)]
#[command(disable_help_flag = true)]
struct Settings {
    #[command(flatten)]
    flags: RunFlags,
}

/// Runs `bundle`. All of `args` are the program's.
pub fn main(bundle: &Bundle<'_>, args: Vec<OsString>) -> Result<u8> {
    let settings = Settings::try_parse_from([""]).unwrap_or_else(|mut error| {
        // Clap would name a flag that nobody can give.
        if let Some(ContextValue::String(flag)) = error.get(ContextKind::InvalidArg) {
            let name = flag.trim_start_matches('-').split(' ').next().unwrap_or_default();
            let variable = format!("GPU_RT_{}", name.replace('-', "_").to_uppercase());
            error.insert(ContextKind::InvalidArg, ContextValue::String(variable));
        }
        flags::exit_with(&error)
    });
    run::bundle(bundle, &settings.flags, args)
}
