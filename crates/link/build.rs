//! Hashes this crate's source, for `FINGERPRINT`.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io,
};

use walkdir::WalkDir;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let mut hasher = DefaultHasher::new();
    for file in WalkDir::new("src").sort_by_file_name() {
        let path = file?.into_path();
        if path.is_file() {
            (fs::read(&path)?, path).hash(&mut hasher);
        }
    }
    println!("cargo::rustc-env=FINGERPRINT={:016x}", hasher.finish());
    Ok(())
}
