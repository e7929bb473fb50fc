//! ELF files: their symbols and entries, and the metadata of AMD's code objects.

use std::mem::offset_of;

use gpu_rt_host::{Grid, device::hsa::Metadata};
use object::{
    LittleEndian as Le, Object, ObjectSection,
    elf::{ELFMAG, FileHeader64, ProgramHeader64, SectionHeader64},
    read::elf::ElfFile64,
};
use serde_json::json;

use crate::{bundle, image};

type Header = FileHeader64<Le>;
type Segment = ProgramHeader64<Le>;
type Section = SectionHeader64<Le>;

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let argument = |offset, kind| json!({ ".offset": offset, ".size": 4, ".value_kind": kind });
    let kernel = json!({
        ".name": "_start",
        ".symbol": "_start.kd",
        ".args": [argument(0, "by_value"), argument(8, "hidden_grid_dims")],
        ".kernarg_segment_size": 12,
        ".group_segment_fixed_size": 0,
        ".private_segment_fixed_size": 64,
        ".uses_dynamic_stack": true,
        ".max_flat_workgroup_size": 1024,
        ".vgpr_count": 64,
        ".wavefront_size": 64,
    });
    let metadata = json!({
        "amdhsa.target": "amdgcn-amd-amdhsa--gfx90a:xnack-",
        "amdhsa.kernels": [kernel],
        "amdhsa.version": [1, 2],
    });
    vec![without_code(&bundle::released("cpu")), rmp_serde::to_vec(&metadata).unwrap()]
}

/// Input that is no ELF file is taken for the metadata of one.
pub(crate) fn check(input: &[u8]) -> bool {
    let is_file = input.starts_with(&ELFMAG);
    let file = if is_file { input.into() } else { around_metadata(input) };
    let metadata = Metadata::read(&file);
    for kernel in metadata.iter().flat_map(|metadata| &metadata.kernels).take(8) {
        let kernargs = kernel.kernargs(&[&[1; 8], &[2; 256]], Grid::SINGLE, 24);
        assert!(kernargs.len() <= 64 << 10);
    }
    if is_file { image::check(&file) } else { metadata.is_some() }
}

fn put(file: &mut [u8], place: usize, value: &[u8]) {
    file[place..][..value.len()].copy_from_slice(value);
}

/// The least of a code object that has `metadata` in its note.
pub fn around_metadata(metadata: &[u8]) -> Vec<u8> {
    let head = [7, metadata.len() as u32, 32].map(u32::to_le_bytes);
    let mut note = [head.as_flattened(), b"AMDGPU\0\0", metadata].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    let (segment, start) = (size_of::<Header>(), size_of::<Header>() + size_of::<Segment>());
    let mut file = vec![0; start];
    put(&mut file, 0, b"\x7fELF\x02\x01\x01");
    for (place, value) in [
        (offset_of!(Header, e_phoff), segment),
        (offset_of!(Header, e_phentsize), size_of::<Segment>()),
        (offset_of!(Header, e_phnum), 1),
        (segment + offset_of!(Segment, p_type), 4),
        (segment + offset_of!(Segment, p_offset), start),
    ] {
        file[place] = value as u8;
    }
    put(&mut file, segment + offset_of!(Segment, p_filesz), &note.len().to_le_bytes());
    [file, note].concat()
}

/// `original` without its `.text` and its segments, where mutations would be wasted.
fn without_code(original: &[u8]) -> Vec<u8> {
    let parsed = ElfFile64::<Le>::parse(original).unwrap();
    let text = parsed.section_by_name(".text").unwrap();
    let (start, size) = text.file_range().unwrap();
    let (gone, headers) = (size / 16 * 16, parsed.elf_header().e_shoff.get(Le));
    let mut file = original.to_vec();
    for section in parsed.sections() {
        let header = headers as usize + section.index().0 * size_of::<Section>();
        let offset = section.elf_section_header().sh_offset.get(Le);
        if section.index() == text.index() {
            put(&mut file, header + offset_of!(Section, sh_size), &[0; 8]);
        } else if offset > start {
            put(&mut file, header + offset_of!(Section, sh_offset), &(offset - gone).to_le_bytes());
        }
    }
    put(&mut file, offset_of!(Header, e_shoff), &(headers - gone).to_le_bytes());
    put(&mut file, offset_of!(Header, e_phnum), &[0; 2]);
    file.drain(start as usize..(start + gone) as usize);
    file
}
