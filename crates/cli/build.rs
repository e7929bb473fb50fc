//! Lists the files that the command carries: all that is built for a device on a user's machine.
//!
//! `carried/` has links to them, which `cargo package` replaces with copies. Cargo's own files have
//! `.in` after their names there, since it would leave out a folder that looks like a package.

use std::{env, error::Error, fs, path::PathBuf};

use walkdir::WalkDir;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=carried");
    let mut list = String::new();
    for file in WalkDir::new("carried").follow_links(true).sort_by_file_name() {
        let path = file?.into_path();
        let name = path.strip_prefix("carried")?.to_str().ok_or("a file's name is not UTF-8")?;
        // Editors leave files whose names start with a dot or end with a tilde.
        if path.is_file() && !name.contains("/.") && !name.ends_with('~') {
            let place = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?})");
            list += &format!("({:?}, include_str!({place})),\n", name.trim_end_matches(".in"));
        }
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("Cargo has not set OUT_DIR")?);
    Ok(fs::write(out.join("carried.rs"), format!("[{list}]"))?)
}
