//! Bundles.

use gpu_rt_host::{Bundle, DeviceId};
use xxhash_rust::xxh3::xxh3_64;

use crate::check_refusal;

/// An image of the first release with ABI version 2.
pub fn released(arch: &str) -> Vec<u8> {
    let bundle = Bundle::new(String::new(), &include_bytes!("../../released/abi2.gpu")[..]);
    bundle.unwrap().images().find(|image| image.0 == arch).unwrap().1.into()
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let images = [
        ("sm_90", &b".version 7.8\n.target sm_90a\n"[..]),
        ("gfx942", b"\x7fELF"),
        ("spirv", b""),
        ("cpu", b".version 7.0\n.entry _begin(\n.entry _start(\n.entry _end("),
    ];
    let pack = |count| Bundle::pack(String::new(), &images[..count]).unwrap().as_bytes().into();
    (1..=images.len()).map(pack).collect()
}

pub(crate) fn check(input: &[u8]) -> bool {
    check_as_it_is(input);
    // No mutation would get past the size and the checksum.
    let mut sealed = input.to_vec();
    if let Some(covered @ 24..) = input.len().checked_sub(8) {
        sealed[16..24].copy_from_slice(&(input.len() as u64).to_le_bytes());
        let checksum = xxh3_64(&sealed[..covered]);
        sealed[covered..].copy_from_slice(&checksum.to_le_bytes());
    }
    check_as_it_is(&sealed)
}

fn check_as_it_is(input: &[u8]) -> bool {
    let bundle = Bundle::new("input".into(), input);
    for size in [None, Some(input.len() as u64)] {
        assert_eq!(Bundle::from_reader("input".into(), input, size).is_ok(), bundle.is_ok());
    }
    let Ok(bundle) = bundle.inspect_err(check_refusal) else { return false };
    let images: Vec<_> = bundle.images().collect();
    assert!(Bundle::pack("again".into(), &images).unwrap().as_bytes() == input);
    let _ = bundle.choose(Some(DeviceId::Cpu)).inspect_err(check_refusal);
    true
}
