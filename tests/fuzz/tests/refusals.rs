//! Images that are cut short, foreign, or made to take long are refused, each for its own reason.

use std::{fs::File, mem::offset_of};

use gpu_rt_fuzz::{bundle::released, elf::around_metadata};
use gpu_rt_host::{Image, device::hsa::Metadata};
use object::{
    LittleEndian as Le, Object, ObjectSection, elf::SectionHeader64, read::elf::ElfFile64,
};
use serde_json::json;

type Section = SectionHeader64<Le>;

const KERNELS: &str = ".version 7.0\n.entry _begin(\n.entry _start(\n.entry _end(\n";

#[track_caller]
fn refused(image: impl Into<Vec<u8>>, reason: &str) {
    let error = Image::new("image".into(), image.into()).err().expect("it is accepted").to_string();
    assert!(error.contains(reason), "{error}");
}

#[test]
fn an_image_that_is_cut_short_is_refused() {
    let (ptx, elf) = (String::from_utf8(released("sm_70")).unwrap(), released("cpu"));
    for (body, _) in ptx.match_indices("\n{\n").step_by(5) {
        refused(&ptx[..body + 20], "is cut short");
    }
    for len in (4..elf.len()).step_by(997) {
        refused(&elf[..len], "is a damaged ELF file");
    }
}

#[test]
fn ptx_has_a_nul_only_at_its_end() {
    assert!(Image::new("image".into(), format!("{KERNELS}\0").into()).is_ok());
    refused(format!("{KERNELS}\0.func f()\n"), "has a NUL");
}

#[test]
fn no_message_quotes_what_a_terminal_would_act_on() {
    refused(format!("{KERNELS}.global .b8 __gpu_rt_abi_v\x1bc;"), "is not a number");
    let metadata = |target| json!({ "amdhsa.target": target, "amdhsa.kernels": [] });
    let is_read = |target| {
        Metadata::read(&around_metadata(&rmp_serde::to_vec(&metadata(target)).unwrap())).is_some()
    };
    assert!(is_read("gfx942") && !is_read("gfx\x1bc"));
}

#[test]
fn a_foreign_file_is_refused_by_its_start_and_a_huge_one_by_its_size() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (size, reason) in [(1 << 30, "is not an image"), ((1 << 30) + 1, "(1 GiB)")] {
        File::set_len(file.as_file(), size).unwrap();
        assert!(Image::read(file.path()).err().unwrap().to_string().contains(reason));
    }
}

fn with_table(entries: usize, name: &str) -> String {
    let items = vec!["0, 131073, 0, name, 0, 0, 0"; entries].join(", ");
    format!(
        "{KERNELS}.global .b8 __gpu_rt_abi_v2;\n.global .b8 name[4096] = {{{name}}};\n\
         .global .u64 __gpu_rt_offload_entries[{}] = {{{items}}};\n",
        7 * entries
    )
}

#[test]
fn a_table_has_limits() {
    refused(with_table(16_385, "97"), "more than 16,384 entries");
    refused(with_table(5000, &"97,".repeat(4000)), "names come to more than 16 MiB");
    // Reading this line once for each entry would take hours.
    let padded = with_table(16_384, &(",".repeat(1 << 20) + "97"));
    assert_eq!(Image::new("image".into(), padded.into()).unwrap().entries().len(), 16_384);
}

#[test]
fn sections_that_all_name_the_same_bytes_are_refused() {
    let original = released("cpu");
    let (parsed, mut file) = (ElfFile64::<Le>::parse(&*original).unwrap(), original.clone());
    let is_free = |name: &str| !["sym", "str"].iter().any(|table| name.contains(table));
    for section in parsed.sections().filter(|section| is_free(section.name().unwrap())) {
        let headers = parsed.elf_header().e_shoff.get(Le) as usize;
        let header = &mut file[headers + section.index().0 * size_of::<Section>()..];
        header[offset_of!(Section, sh_offset)..][..8].fill(0);
        header[offset_of!(Section, sh_size)..][..8].copy_from_slice(&original.len().to_le_bytes());
    }
    refused(file, "its sections or its names overlap");
}

/// `ptxas -c` describes a variable with no initial value in that way.
#[test]
fn only_a_section_of_a_processors_own_type_may_be_larger_than_its_file() {
    let mut file = released("cpu");
    let parsed = ElfFile64::<Le>::parse(&*file).unwrap();
    let index = parsed.section_by_name(".text").unwrap().index().0;
    let header = parsed.elf_header().e_shoff.get(Le) as usize + index * size_of::<Section>();
    file[header + offset_of!(Section, sh_size) + 3] = 0x10;
    refused(file.clone(), "lies past its end");
    file[header + offset_of!(Section, sh_type)..][..4]
        .copy_from_slice(&0x7000_0007_u32.to_le_bytes());
    assert!(Image::new("image".into(), file).is_ok());
}
