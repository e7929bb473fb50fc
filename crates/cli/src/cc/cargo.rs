//! C code in Cargo packages: the compiler of their build scripts, and the libraries that they name.

use std::{
    env,
    ffi::OsString,
    fs::OpenOptions,
    io::Write,
    os::unix::{ffi::OsStrExt, fs::OpenOptionsExt},
    path::PathBuf,
};

use anyhow::Result;

use super::{clang, library};
use crate::{cache, target};

/// The variables that have the `cc` crate compile with `gpu-rt cc` for our own targets.
pub fn compilers() -> Result<Vec<(String, OsString)>> {
    let own_path = env::current_exe()?;
    let quoted = own_path.as_os_str().as_bytes().split(|&byte| byte == b'\'');
    let quoted = quoted.collect::<Vec<_>>().join(&b"'\\''"[..]);
    // Cargo runs a build script again when the path changes, so that changes with the headers and flags.
    let key = cache::key((&own_path, clang::identity()));
    let mut variables = Vec::new();
    for target in target::ALL.iter().filter(|target| target.has_std()) {
        let name = format!("{}-{key}", target.name);
        // The `cc` crate takes a compiler for one word when it asks what kind it is.
        let folder = cache::get_or_make(&cache::folder("compilers")?, &name, |folder| {
            for command in ["cc", "c++"] {
                let rest = format!("' {command} --arch {} \"$@\"\n", target.default_arch);
                let mut script = OpenOptions::new();
                let mut script =
                    script.write(true).create(true).mode(0o755).open(folder.join(command))?;
                script.write_all(&[b"#!/bin/sh\nexec '", &*quoted, rest.as_bytes()].concat())?;
            }
            Ok(())
        })?;
        let values = [folder.join("cc"), folder.join("c++"), PathBuf::new()];
        for (name, value) in ["CC", "CXX", "CXXSTDLIB"].into_iter().zip(values) {
            variables.push((format!("{name}_{}", target.name), value.into()));
        }
    }
    Ok(variables)
}

/// What to add to rustc's `args` for the native libraries that they name.
///
/// rustc knows no way to pass one to a linker of bitcode, and would crash. A crate's rlib holds
/// those of its own that are static, so only a program's own are left, which go as plain files.
pub fn link_flags(args: &[OsString]) -> Vec<OsString> {
    let values = |flag: &'static str| {
        let pairs = args.windows(2).filter(move |pair| pair[0] == flag);
        // Each value may have a kind before it.
        pairs
            .filter_map(|pair| pair[1].to_str())
            .map(|value| value.split_once('=').map_or(value, |parts| parts.1))
    };
    let folders: Vec<_> = values("-L").map(PathBuf::from).collect();
    let archives = values("-l").filter_map(|name| library::find(name.as_ref(), &folders));
    let flags =
        archives.map(|path| ["-Clink-arg=".into(), path.into_os_string()].into_iter().collect());
    flags.chain(["-Zlink-native-libraries=no".into()]).collect()
}
