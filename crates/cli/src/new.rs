//! `gpu-rt new`.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use anyhow::{Context, Result, ensure};

use crate::{
    add,
    run::say,
    setup,
    toolchain::{Toolchain, VERSION},
};

const WRAPPER: &str = ".cargo/rustc-wrapper";

pub fn create(dir: &Path) -> Result<()> {
    // Cargo checks the name, refuses a folder that exists, and sets up version control.
    let toolchain = Toolchain::find()?;
    let status = toolchain
        .cargo()
        .args(["new", "--lib", "--quiet", "--"])
        .arg(dir)
        .status()
        .context("cannot run cargo")?;
    ensure!(status.success(), "cannot create a package in `{}`", dir.display());
    setup::install_self()?;

    let manifest =
        fs::read_to_string(dir.join("Cargo.toml"))? + include_str!("../template/manifest.toml");
    let files = [
        ("Cargo.toml", &*manifest),
        ("rust-toolchain.toml", &format!("[toolchain]\nchannel = \"{VERSION}\"\n")),
        ("src/lib.rs", include_str!("../template/lib.rs")),
        (".cargo/config.toml", include_str!("../template/config.toml")),
        (WRAPPER, include_str!("../template/rustc-wrapper")),
    ];
    fs::create_dir(dir.join(".cargo"))?;
    for (name, contents) in files {
        fs::write(dir.join(name), contents).with_context(|| format!("cannot write `{name}`"))?;
    }
    fs::set_permissions(dir.join(WRAPPER), fs::Permissions::from_mode(0o755))?;
    add::add(&toolchain, dir, None)?;
    say(&format!("     Created `{}`; in it, try `cargo gpu-rt run --threads 4`", dir.display()));
    Ok(())
}
