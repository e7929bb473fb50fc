//! What holds of images of every kind.

use gpu_rt_host::{Entry, Image};

use crate::check_refusal;

pub fn check(input: &[u8]) -> bool {
    let table = Entry::read_all("input", input).inspect_err(check_refusal);
    for entry in table.iter().flatten() {
        assert!(!entry.name.is_empty() && !entry.name.contains(char::is_control));
    }
    let Ok(image) = Image::new("input".into(), input.into()).inspect_err(check_refusal) else {
        return false;
    };
    let details = image.details();
    if details.abi_version.is_some() {
        assert_eq!(image.entries(), table.unwrap());
    }
    assert!(details.kernels.len() >= 3 + image.region_kernels().len());
    assert!(!details.needs.is_some_and(|needs| needs.to_string().contains(char::is_control)));
    true
}
