//! What an edit costs, in parts that must be compiled again.

use std::{collections::HashSet, fs, path::Path};

use gpu_rt_testing::{Run, cargo_gpu_rt};

const PROGRAM: &str = r#"
fn main() {
    let mut words: Vec<String> = std::env::args().collect();
    // here
    words.sort();
    let counts: std::collections::BTreeMap<_, _> = words.iter().map(|word| (word, word.len())).collect();
    println!("{counts:?} {}", words[0].len() as f64 / 3.0);
}
"#;

fn package(name: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let manifest = format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n[workspace]\n");
    fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    fs::create_dir(folder.path().join("src")).unwrap();
    folder
}

/// The PTX of the program with `line` added, and that program's output on the CPU device.
fn build(package: &Path, line: &str) -> (String, String) {
    fs::write(package.join("src/main.rs"), PROGRAM.replace("// here", line)).unwrap();
    let cargo = |args: &[&str]| {
        cargo_gpu_rt()
            .args(args)
            .current_dir(package)
            .env_remove("CARGO_TARGET_DIR")
            .run()
            .succeeds()
            .out()
    };
    cargo(&["build", "--release", "--arch", "sm_90", "--artifact-dir", "."]);
    let output = cargo(&["run", "--release", "--device", "cpu", "--", "a", "b"]);
    (fs::read_to_string(package.join("edited.ptx")).unwrap(), output)
}

#[test]
fn an_edit_changes_few_parts_and_is_never_missed() {
    let package = package("edited");
    let (original, _) = build(package.path(), "");
    let known: HashSet<_> = gpu_rt_host::ptx::parts(&original).into_iter().collect();
    let new_parts = |ptx: &str| {
        let mut parts = gpu_rt_host::ptx::parts(ptx);
        parts.retain(|part| !known.contains(part));
        parts
    };
    assert!(known.iter().filter(|part| !part.contains("6edited")).count() > 5);

    let (moved, _) = build(package.path(), "\n\n");
    assert_ne!(moved, original, "a panic's line has changed");
    assert!(new_parts(&moved).iter().all(|part| !part.contains("\n{\n")), "code has changed");

    for word in ["one", "two"] {
        let (ptx, output) = build(package.path(), &format!("words.push(\"{word}\".into());"));
        assert!(output.contains(&format!("\"{word}\": 3")), "{output}");
        // rustc shares the crate's own code out anew. Beside that, the data and a neighbour change.
        let others = new_parts(&ptx).into_iter().filter(|part| !part.contains("6edited"));
        let (code, data): (Vec<_>, Vec<_>) = others.partition(|part| part.contains("\n{\n"));
        let size: usize = code.iter().map(String::len).sum();
        assert!(size < ptx.len() / 4 && data.len() <= 1, "{size} of {} bytes", ptx.len());
    }
}
