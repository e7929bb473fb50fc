//! `cargo gpu-rt` in ordinary packages and workspaces.

use std::{fs, path::Path, process::Command, thread};

use gpu_rt_testing::{Finished, Run, cargo, cargo_gpu_rt, gpu_rt, root, target_dir};
use serde_json::json;
use tempfile::{TempDir, tempdir};

/// A new folder with these files.
fn project(files: &[(&str, &str)]) -> TempDir {
    let folder = tempdir().unwrap();
    for (name, contents) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
    folder
}

fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = '{name}'\nedition = '2024'\n{rest}")
}

fn run_package(folder: &Path, flags: &[&str]) -> Finished {
    let mut cargo = cargo_gpu_rt();
    cargo.args(["run", "--device=cpu", "--cpu-check"]).args(flags).current_dir(folder).run()
}

#[test]
fn a_workspace_runs_beside_its_native_build() {
    let build_script = r#"fn main() { println!("cargo::rustc-env=BUILT=by a script"); }"#;
    let macros = "#[proc_macro]
        pub fn answer(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
            \"6 * 7\".parse().unwrap()
        }";
    let main = r#"fn main() { println!("{} {}", env!("BUILT"), macros::answer!()); }"#;
    let workspace = "[workspace]\nresolver = '3'\nmembers = ['app']\n[profile.release]\nlto = true";
    let folder = project(&[
        ("Cargo.toml", workspace),
        ("app/Cargo.toml", &manifest("app", "[dependencies]\nmacros.path = '../macros'")),
        ("app/build.rs", build_script),
        ("app/src/main.rs", main),
        ("macros/Cargo.toml", &manifest("macros", "[lib]\nproc-macro = true")),
        ("macros/src/lib.rs", macros),
    ]);
    let is_fresh = |run: &Finished| !run.succeeds().err().contains("Compiling");
    let build_natively = || cargo().arg("build").current_dir(&folder).run();

    build_natively().succeeds();
    for flags in [&[][..], &["--release"]] {
        run_package(folder.path(), flags).stdout("by a script 42\n").succeeds();
    }
    assert!(is_fresh(&build_natively()), "the device's build has disturbed the native one");
    assert!(is_fresh(&run_package(folder.path(), &[])), "the native build has disturbed ours");
}

#[test]
fn a_program_can_use_both_std_and_the_runtime() {
    let main = r#"
        #[gpu_rt::ctor]
        fn before() { println!("before, with {} argument", std::env::args().len()); }

        #[gpu_rt::dtor]
        fn after() { println!("after"); }

        fn main() {
            let text: String = gpu_rt::format!("thread {}", gpu_rt::grid::thread_index());
            gpu_rt::println!("{text}");
            std::process::exit(3);
        }"#;
    let dependency = format!("[dependencies]\ngpu-rt.path = '{}'", root().display());
    let folder = project(&[
        ("Cargo.toml", &manifest("both", &dependency)),
        ("Cargo.lock", &fs::read_to_string(root().join("Cargo.lock")).unwrap()),
        ("src/main.rs", main),
    ]);
    run_package(folder.path(), &["--target-dir", target_dir().to_str().unwrap()])
        .stdout("before, with 1 argument\nthread 0\nafter\n")
        .status(3);
}

#[test]
fn crates_that_support_hermit_find_its_calls() {
    let main = r#"fn main() {
        let mut bytes = [[0; 16]; 2];
        bytes.iter_mut().for_each(|bytes| getrandom::fill(bytes).unwrap());
        let draw = || ([(); 4].map(|()| getrandom::u32().unwrap()), getrandom::u64().unwrap());
        let (first, second) = (draw(), draw());
        assert!(bytes[0] != bytes[1] && first.0 != second.0 && first.1 != second.1);
        assert_eq!(num_cpus::get(), std::thread::available_parallelism().unwrap().get());
    }"#;
    let dependencies = "[dependencies]\ngetrandom = '0.3'\nnum_cpus = '1'";
    let folder = project(&[("Cargo.toml", &manifest("app", dependencies)), ("src/main.rs", main)]);
    run_package(folder.path(), &[]).succeeds();
}

#[test]
fn a_dependency_for_unix_only_is_named() {
    let advice = "the crate `modes` needs Unix, Windows or a C library";
    for (library, needs_unix) in
        [("pub use std::os::unix::fs::PermissionsExt;", true), ("pub use std::missing;", false)]
    {
        let folder = project(&[
            ("Cargo.toml", &manifest("app", "[dependencies]\nmodes.path = 'modes'")),
            ("src/main.rs", "fn main() {}"),
            ("modes/Cargo.toml", &manifest("modes", "")),
            ("modes/src/lib.rs", library),
        ]);
        let run = run_package(folder.path(), &[]);
        run.stderr_has("could not compile `modes`").status(101);
        run.check(run.err().contains(advice) == needs_unix, "advice only where it applies");
    }
}

#[test]
fn a_workspace_gets_a_copy_of_the_crate_that_moves_with_it() {
    let main = r#"fn main() { println!("{}", gpu_rt::par::iter(0..100_u32).sum::<u32>()); }"#;
    let folder = project(&[
        ("first/Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['app']"),
        ("first/Cargo.lock", &fs::read_to_string(root().join("Cargo.lock")).unwrap()),
        ("first/app/Cargo.toml", &manifest("copy", "")),
        ("first/app/src/main.rs", main),
    ]);
    let (first, moved) = (folder.path().join("first"), folder.path().join("mit Lücke"));
    let add = |folder: &Path| gpu_rt().args(["add", "--package=copy"]).current_dir(folder).run();
    add(&first).succeeds();
    fs::rename(first, &moved).unwrap();
    let target = target_dir().display().to_string();
    let run = || run_package(&moved.join("app"), &["--target-dir", &target]);
    let is_outdated =
        |run: Finished| run.stdout("4950\n").succeeds().err().contains("run `gpu-rt add`");

    let notice = moved.join("third-party/gpu-rt/README.md");
    fs::write(&notice, fs::read_to_string(&notice).unwrap().replace("source is ", "source is 0"))
        .unwrap();
    assert!(is_outdated(run()));
    add(&moved).succeeds();
    assert!(!is_outdated(run()));

    fs::write(&notice, "The user's own").unwrap();
    add(&moved).stderr_has("is not from `gpu-rt add`").status(125);
    assert_eq!(fs::read_to_string(notice).unwrap(), "The user's own");
}

#[test]
fn programs_of_one_name_in_one_target_folder_stay_apart() {
    let twin = |name| manifest(name, "[[bin]]\nname = 'same-name'\npath = '../main.rs'");
    let folder = project(&[
        ("main.rs", r#"fn main() { print!(env!("CARGO_PKG_NAME")); }"#),
        ("one/Cargo.toml", &twin("one")),
        ("two/Cargo.toml", &twin("two")),
    ]);
    let build_and_run = |name| {
        let (package, mut build) = (folder.path().join(name), cargo_gpu_rt());
        // The second image is made long after Cargo has let the other build in.
        build.args(["build", "--arch=sm_90,cpu", "--artifact-dir=.", "--target-dir=../target"]);
        build.current_dir(&package).run().succeeds();
        let mut run = gpu_rt();
        run.args(["run", "--device=cpu"]).arg(package.join("same-name.gpu")).run().stdout(name);
    };
    thread::scope(|scope| {
        ["one", "two"].map(|name| drop(scope.spawn(move || build_and_run(name))))
    });
}

#[test]
fn benchmarks_run_on_the_device() {
    let library = r#"#![feature(test)]
        extern crate test;
        #[bench]
        fn a_panics(bencher: &mut test::Bencher) { bencher.iter(|| panic!("on purpose")) }
        #[bench]
        fn b_sleeps(bencher: &mut test::Bencher) {
            let mut calls = 0;
            bencher.iter(|| { calls += 1; std::thread::sleep(std::time::Duration::from_millis(1)) });
            assert!(calls > 1);
        }
        #[test]
        fn c_plain() {}"#;
    let program = r#"fn main() {
        println!("{} {:?}", std::env::consts::ARCH, std::env::args().nth(1));
    }"#;
    let folder = project(&[
        ("Cargo.toml", &manifest("timed", "[[bench]]\nname = 'own'\nharness = false")),
        ("src/lib.rs", library),
        ("benches/own.rs", program),
    ]);
    let mut bench = cargo_gpu_rt();
    let run = bench.args(["bench", "--device=cpu", "--no-fail-fast"]).current_dir(&folder).run();
    for expected in [
        "test c_plain ... ignored\n",
        "test a_panics ... FAILED\n",
        "test b_sleeps ... bench: ",
        "0 passed; 1 failed; 1 ignored; 1 measured;",
        "nvptx64 Some(\"--bench\")\n",
    ] {
        run.status(101).check(run.out().contains(expected), expected);
    }
    // However busy the machine is, a sleep is never shorter than asked for.
    let out = run.out().replace(',', "");
    let time = out.split("bench: ").nth(1).unwrap().split_whitespace().next().unwrap();
    run.check(time.parse::<f64>().unwrap() >= 1e6, "nanoseconds");
}

/// Returns `cargo gpu-rt build` for the CPU device, in the package in `directory`.
fn create_build_command(directory: &Path) -> Command {
    let mut build = cargo_gpu_rt();
    build.args(["build", "--arch=cpu"]).current_dir(directory).env_remove("CARGO_TARGET_DIR");
    build
}

#[test]
fn links_only_selected_programs_with_any_build_directory() {
    let dependency = manifest("plugin", "[lib]\ncrate-type = ['cdylib', 'rlib']");
    let directory = project(&[
        ("Cargo.toml", &manifest("app", "[dependencies]\nplugin.path = 'plugin'")),
        ("src/main.rs", r#"fn main() { print!("{}", plugin::ANSWER); }"#),
        ("plugin/Cargo.toml", &dependency),
        ("plugin/src/lib.rs", "pub const ANSWER: u8 = 42;"),
    ]);
    for build_dir in ["target", "elsewhere"] {
        let (mut build, images) = (create_build_command(directory.path()), tempdir().unwrap());
        build.arg("--artifact-dir").arg(images.path()).env("CARGO_BUILD_BUILD_DIR", build_dir);
        build.run().succeeds();
        let names = fs::read_dir(&images).unwrap().map(|entry| entry.unwrap().file_name());
        assert_eq!(names.collect::<Vec<_>>(), ["app.so"]);
        gpu_rt().arg("run").arg(images.path().join("app.so")).run().stdout("42").succeeds();
    }
    // Once selected, the same library counts as a program, though it has no `main`.
    let mut build = create_build_command(directory.path());
    build.arg("--package=plugin").run().stderr_has("cannot link `plugin.so`").status(125);
}

#[test]
fn chains_the_users_compiler_wrappers() {
    let main = r#"fn main() {
        let wrapper = std::env::var("RUSTC_WRAPPER").unwrap_or_default();
        print!("{} {} {}", cfg!(outer), cfg!(workspace), wrapper.ends_with("/outer"));
    }"#;
    let directory = project(&[("Cargo.toml", &manifest("app", "")), ("src/main.rs", main)]);
    // A script that this process wrote could be busy, through another thread's child.
    let script = r#"mkdir tools .cargo; for name in outer workspace; do
        printf '#!/bin/sh\nexec "$@" --cfg %s\n' $name > tools/$name; chmod +x tools/$name; done"#;
    Command::new("sh").args(["-ec", script]).current_dir(&directory).run().succeeds();
    let run_with = |variables: &[(&str, &str)]| {
        // Cargo does not rebuild for another `RUSTC_WRAPPER`.
        let (mut run, target) = (cargo_gpu_rt(), tempdir().unwrap());
        run.args(["run", "--device=cpu", "--target-dir"]).arg(target.path());
        run.current_dir(directory.path().join("src")).env_remove("RUSTC_WRAPPER");
        run.envs(variables.iter().copied()).run().succeeds().out()
    };
    let variables =
        [("RUSTC_WRAPPER", "../tools/outer"), ("RUSTC_WORKSPACE_WRAPPER", "../tools/workspace")];
    assert_eq!(run_with(&variables), "true true true");

    let config = "build.rustc-wrapper = 'tools/outer'";
    fs::write(directory.path().join(".cargo/config.toml"), config).unwrap();
    assert!(run_with(&[]).starts_with("true false"));
    assert_eq!(run_with(&[("RUSTC_WRAPPER", "")]), "false false false");
}

#[test]
fn build_supports_each_message_format() {
    let main = "fn main() { let unused = 1; }";
    let directory = project(&[("Cargo.toml", &manifest("app", "")), ("src/main.rs", main)]);
    let build = |flags: &[&str]| create_build_command(directory.path()).args(flags).run();

    let messages = build(&["--message-format", "json"]).succeeds().json_lines();
    let reasons: Vec<_> = messages.iter().map(|message| &message["reason"]).collect();
    assert_eq!(
        reasons,
        ["compiler-message", "compiler-artifact", "gpu-rt-artifact", "build-finished"]
    );
    assert_eq!(messages[0]["message"]["code"]["code"], "unused_variables");
    assert_eq!(messages[2]["target"]["name"], "app");
    assert_eq!(messages[3]["success"], true);
    gpu_rt().args(["run", messages[2]["filename"].as_str().unwrap()]).run().succeeds();

    // Cargo replays a fresh crate's diagnostics in the format that they were first rendered in.
    build(&["--message-format=human"]).succeeds().stdout("").stderr_has("--> src/main.rs:1:17");
    fs::write(directory.path().join("src/main.rs"), main).unwrap();
    let short = build(&["--message-format=short"]);
    short.succeeds().stdout("").stderr_has("src/main.rs:1:17: warning: unused variable");

    // The first fails in rustc, and the second only when the image is linked.
    let undefined = "unsafe extern \"C\" { safe fn missing(); } fn main() { missing() }";
    for (source, status) in [("fn main() { missing() }", 101), (undefined, 125)] {
        fs::write(directory.path().join("src/main.rs"), source).unwrap();
        let messages = build(&["--message-format=json"]).status(status).json_lines();
        assert_eq!(messages.last(), Some(&json!({"reason": "build-finished", "success": false})));
    }
}
