//! The source of the runtime and the C library, which this program carries.
//!
//! So it needs neither the checkout that it came from nor a registry that has gpu-rt, and the
//! runtime that it builds is always the one that its link step and its loader were made with.

use std::{fs, path::Path, sync::LazyLock};

use anyhow::{Context, Result};
use toml::{Table, Value};

use crate::cache;

/// Each file's path in a checkout, and its text.
static FILES: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/carried.rs"));

/// The C library's folder.
const LIBC: &str = "crates/libc";

const MANIFEST: &str = "Cargo.toml";
const LOCK: &str = "Cargo.lock";

/// What of a manifest only a checkout has a use for.
const DROPPED: [&str; 8] =
    ["workspace", "profile", "dev-dependencies", "test", "bench", "example", "include", "readme"];

/// Changes whenever the source does.
pub fn version() -> &'static str {
    static VERSION: LazyLock<String> = LazyLock::new(|| cache::key(FILES));
    &VERSION
}

fn text(name: &str) -> Result<&'static str> {
    let file = FILES.iter().find(|file| file.0 == name);
    Ok(file.with_context(|| format!("gpu-rt was built without `{name}`"))?.1)
}

/// The versions of other crates that the runtime is tested with.
pub fn lock_file() -> Result<&'static str> {
    text(LOCK)
}

/// Writes the package `gpu-rt` into `folder`, with those that it stands on below it.
pub fn unpack(folder: &Path, with_libc: bool) -> Result<()> {
    let workspace = &text(MANIFEST)?.parse::<Table>()?["workspace"];
    for &(name, text) in FILES {
        let path = Path::new(name);
        if name == LOCK || (path.starts_with(LIBC) && !with_libc) {
            continue;
        }
        let text = match path.ends_with(MANIFEST) {
            true => &independent(text.parse()?, workspace, path).to_string(),
            false => text,
        };
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write `{}`", path.display()))?;
    }
    Ok(())
}

/// The `manifest` at `path`, without ties to its `workspace`, so that it can lie in any other.
fn independent(mut manifest: Table, workspace: &Value, path: &Path) -> Table {
    resolve(&mut manifest, "", workspace, &"../".repeat(path.iter().count() - 1));
    // As a member of a user's workspace, it must not add to that one's tests.
    if let Value::Table(library) = manifest.entry("lib").or_insert(Table::new().into()) {
        library.extend(["test", "doctest", "bench"].map(|kind| (kind.into(), false.into())));
    }
    manifest
}

/// Replaces each `workspace = true` within the table called `name`. `up` leads to the workspace.
fn resolve(table: &mut Table, name: &str, workspace: &Value, up: &str) {
    table.retain(|key, _| !DROPPED.contains(&key));
    let shared = match name {
        "" => Some(workspace),
        "package" => workspace.get("package"),
        _ => workspace.get("dependencies"),
    };
    for (key, value) in table {
        let Value::Table(own) = value else { continue };
        let inherited = own.remove("workspace").and(shared).and_then(|shared| shared.get(key));
        match inherited.cloned() {
            None => resolve(own, key, workspace, up),
            Some(Value::Table(inherited)) => {
                for (field, mut value) in inherited {
                    match (&*field, &mut value, own.remove(&field)) {
                        ("path", Value::String(path), _) => path.insert_str(0, up),
                        ("features", Value::Array(all), Some(Value::Array(more))) => {
                            all.extend(more)
                        }
                        _ => {}
                    }
                    own.insert(field, value);
                }
            }
            Some(plain) if own.is_empty() => *value = plain,
            Some(version) => drop(own.insert("version".into(), version)),
        }
    }
}

#[test]
fn a_manifest_gets_what_it_inherits() {
    let workspace = toml::toml! {
        package = { version = "1.2.3", keywords = ["gpu"] }
        lints = { rust = { missing_docs = "warn" } }
        dependencies = { a = "1", b = "2", c = { path = "crates/c", features = ["x"] } }
    };
    let manifest = toml::toml! {
        package = { name = "n", version = { workspace = true }, keywords = { workspace = true } }
        lints = { workspace = true }
        dependencies = { a = { workspace = true }, b = { workspace = true, optional = true } }
        [target.t]
        dependencies = { c = { workspace = true, features = ["y"] } }
        dev-dependencies = { d = "4" }
    };
    let expected = toml::toml! {
        package = { name = "n", version = "1.2.3", keywords = ["gpu"] }
        lints = { rust = { missing_docs = "warn" } }
        lib = { test = false, doctest = false, bench = false }
        dependencies = { a = "1", b = { version = "2", optional = true } }
        [target.t]
        dependencies = { c = { path = "../../crates/c", features = ["x", "y"] } }
    };
    assert_eq!(independent(manifest, &workspace.into(), "crates/n/Cargo.toml".as_ref()), expected);
}
