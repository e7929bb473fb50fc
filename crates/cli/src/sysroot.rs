//! Builds the standard library for a target, once for each toolchain.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use rustc_build_sysroot::{SysrootBuilder, SysrootConfig};

use crate::{cache, overlay, run::say, rust_src, rustc, target::Target, toolchain::Toolchain};

/// What to pass as `--sysroot` for `target`. It also holds the target's spec, if that is ours.
pub fn get(toolchain: &Toolchain, target: &Target) -> Result<PathBuf> {
    let mut flags = target.rustflags();
    flags.push("-Ccodegen-units=1".into());
    let overlay = target.has_std().then(overlay::identity);
    let key = cache::key((&toolchain.description, target, &flags, overlay));
    cache::get_or_make(&cache::folder("sysroots")?, &format!("{}-{key}", target.name), |folder| {
        let mut source = rust_src::find(toolchain)?;
        say(&format!("    Building the standard library for {}, once", target.name));
        if let Some(spec) = target.spec {
            fs::write(folder.join(target.name).with_added_extension("json"), spec)?;
        }
        let copy = tempfile::tempdir_in(folder)?;
        let mut config = SysrootConfig::NoStd;
        if target.has_std() {
            overlay::apply(&source, copy.path())?;
            source = copy.path().to_owned();
            config = SysrootConfig::WithStd { std_features: vec!["compiler-builtins-mem".into()] };
        }
        let mut cargo = isolated_cargo(toolchain, folder);
        cargo.env("RUSTC_BOOTSTRAP", "1").env("RUST_TARGET_PATH", folder);
        SysrootBuilder::new(folder, target.name)
            .sysroot_config(config)
            .rustc_version(rustc_version::version_meta_for(&toolchain.description)?)
            .rustflags(flags)
            // Panic messages name the library's files by their place in it.
            .rustflag(format!("--remap-path-prefix={}=library", source.display()))
            .cargo(cargo)
            .build_from_source(&source)
            .with_context(|| format!("cannot build the standard library for {}", target.name))?;
        Ok(())
    })
}

/// A path that is newer whenever `sysroot` has been built anew. No crate of an earlier build links
/// with it, even if nothing else has changed.
pub fn libraries(sysroot: &Path) -> PathBuf {
    sysroot.join("lib")
}

/// Has `cargo`, which has its subcommand, build for `target` through this program.
///
/// Cargo knows nothing of what the wrapper adds, but it does rebuild for another linker. So it gets
/// a name that changes with this program and the sysroot, which the wrapper then overrides.
pub fn aim(cargo: &mut Command, target: &Target, sysroot: &Path) -> Result<()> {
    let own_path = env::current_exe()?;
    let key =
        cache::key((cache::identity(&own_path)?, sysroot, cache::identity(&libraries(sysroot))?));
    cargo
        .args(["--target", target.name, "--config"])
        .arg(format!("target.{}.linker=\"gpu-rt-{key}\"", target.name));
    cargo.env("RUSTC_WRAPPER", own_path);
    Ok(())
}

/// Cargo in `folder`. Nothing of the package that is being built may shape what all will share.
pub fn isolated_cargo(toolchain: &Toolchain, folder: &Path) -> Command {
    let mut cargo = toolchain.cargo();
    for (name, _) in
        env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"CARGO_PROFILE_"))
    {
        cargo.env_remove(name);
    }
    cargo.current_dir(folder).env("RUSTC_WRAPPER", "").env("RUSTC_WORKSPACE_WRAPPER", "");
    cargo.env_remove(rustc::INNER_WRAPPER);
    cargo
}
