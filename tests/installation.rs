//! What an installed gpu-rt stands on: its packages, the toolchain and the cache.
//! `cargo xtask installs` goes all the way, which takes too long for every run.

use std::{
    env, fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    process::Command,
};

use gpu_rt_testing::{
    CHECKED, EXAMPLES, Finished, Run, cargo, cargo_gpu_rt, gpu_rt, root, with_mock_driver,
};
use tempfile::tempdir;

fn packaged(name: &str) -> Vec<String> {
    let run = cargo().args(["package", "--list", "--allow-dirty", "--package", name]).run();
    run.succeeds().out().lines().map(String::from).collect()
}

/// The files at `path`, named from `base` on.
fn files(base: &Path, path: &Path) -> Vec<String> {
    match fs::read_dir(base.join(path)) {
        Ok(folder) => {
            folder.flat_map(|file| files(base, &path.join(file.unwrap().file_name()))).collect()
        }
        Err(_) => vec![path.to_str().unwrap().into()],
    }
}

#[test]
fn each_package_has_its_files_and_the_licences() {
    let assert_has = |list: &[String], file: &str| {
        assert!(list.contains(&file.into()), "{file} is not in {list:?}")
    };
    let commands = packaged("gpu-rt-cli");
    let mut packages = vec![("gpu-rt".to_owned(), String::new())];
    for folder in fs::read_dir(root().join("crates")).unwrap() {
        let name = folder.unwrap().file_name().into_string().unwrap();
        packages.push((format!("gpu-rt-{name}"), format!("crates/{name}/")));
    }
    for (name, folder) in &packages {
        let list = packaged(name);
        let base = root().join(folder);
        let parts = if folder.is_empty() { &["build.rs", "src", "startup"][..] } else { &[""] };
        for file in parts.iter().flat_map(|part| files(&base, part.as_ref())) {
            assert_has(&list, &file);
            let is_for_device =
                ["gpu-rt", "gpu-rt-abi", "gpu-rt-macros", "gpu-rt-libc"].contains(&&**name);
            if is_for_device && [".rs", ".c", ".cpp"].iter().any(|end| file.ends_with(end)) {
                assert_has(&commands, &format!("carried/{folder}{file}"));
            }
        }
        ["LICENSE-APACHE", "LICENSE-MIT", "README.md"]
            .iter()
            .for_each(|file| assert_has(&list, file));
    }
}

#[track_caller]
fn reports(run: &Finished, texts: &[&str]) {
    for text in texts {
        run.check(run.out().contains(text), text);
    }
}

#[test]
fn the_doctor_lists_each_device_and_how_to_get_what_is_absent() {
    let mut doctor = with_mock_driver(gpu_rt());
    doctor.arg("doctor").env("MOCK_CUDA_DEVICES", "3").env("MOCK_CUDA_CAPABILITY_0", "61");
    let run = doctor.env("SLURM_LOCALID", "1").env("GPU_RT_CLANG", "no-such-clang").run();
    reports(
        run.succeeds(),
        &[
            "ok      Rust        1.100.",
            "absent  nvidia:0    the Mock GPU is sm_61, and gpu-rt needs sm_70",
            "ok      nvidia:1    the Mock GPU, sm_90, with a driver for CUDA 13.0\n",
            "ok      cpu ",
            "takes `nvidia:2`, with `--arch sm_90`, as local rank 1\n",
            "there is no `no-such-clang`\n                    help: run `",
        ],
    );
}

#[test]
fn another_rust_is_told_which_one_to_get() {
    let tools = tempdir().unwrap();
    let with_tools = |mut command: Command, action| {
        command.arg(action).env("PATH", tools.path()).env_remove("RUSTC").run()
    };
    let get_rustup = "| sh -s -- --default-toolchain 1.100`";
    with_tools(cargo_gpu_rt(), "check")
        .stderr_has("needs Rust 1.100, and cannot run rustc")
        .stderr_has(get_rustup)
        .status(125);

    // A script that this process wrote could be busy, through another thread's child.
    let script = "printf '#!/bin/sh\\necho release: 1.99.1\\n' > rustc && chmod +x rustc";
    Command::new("sh").args(["-c", script]).current_dir(&tools).run().succeeds();
    symlink("rustc", tools.path().join("rustup")).unwrap();
    let message = [
        "needs Rust 1.100, but `rustc` is version 1.99.1",
        "help: run `rustup toolchain install 1.100`",
    ];
    with_tools(cargo_gpu_rt(), "check").stderr_has(&message.join("\n")).status(125);
    reports(with_tools(gpu_rt(), "doctor").status(125), &message);
}

/// Rust 1.100 is installed and in `PATH`, so gpu-rt could switch to it, and must not.
#[test]
fn never_replaces_the_selected_compiler() {
    let toolchain = tempdir().unwrap();
    let script = "mkdir bin lib && printf '#!/bin/sh\\necho release: 1.99.1\\n' > bin/rustc \
                  && chmod +x bin/rustc";
    Command::new("sh").args(["-c", script]).current_dir(&toolchain).run().succeeds();
    let rustc = toolchain.path().join("bin/rustc");
    let assert_rejected = |command: &mut Command| {
        let run = command.run();
        run.status(125).stderr_has("needs Rust 1.100, but").stderr_has("is version 1.99.1");
        run.check(run.err().lines().count() == 2, "one error and its help");
    };
    let create_check = || {
        let mut check = cargo_gpu_rt();
        check.arg("check").env_remove("RUSTC");
        check
    };
    assert_rejected(create_check().env("RUSTC", &rustc));
    assert_rejected(create_check().env("CARGO_BUILD_RUSTC", &rustc));
    assert_rejected(create_check().arg(format!("--config=build.rustc={rustc:?}")));
    // `cargo +VERSION gpu-rt` sets this variable, by which rustup's `rustc` selects the compiler.
    if env::var_os("RUSTUP_TOOLCHAIN").is_some() {
        assert_rejected(create_check().env("RUSTUP_TOOLCHAIN", toolchain.path()));
    }
}

#[test]
fn without_a_cache_an_image_runs_and_a_build_says_why_it_cannot() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("file"), "").unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    let image = EXAMPLES.image("hello", CHECKED);
    for (home, problem) in [
        (folder.path().join("file/cache"), "cannot create the cache in"),
        (folder.path().into(), "other users can write to the cache"),
    ] {
        gpu_rt().arg("run").arg(&image).env("GPU_RT_HOME", &home).run().greets_from(1).succeeds();
        let build = cargo_gpu_rt().arg("check").env("GPU_RT_HOME", &home).run();
        build.stderr_has(problem).stderr_has("GPU_RT_HOME").status(125);
        reports(gpu_rt().arg("doctor").env("GPU_RT_HOME", &home).run().status(125), &[problem]);
    }
    let build = cargo_gpu_rt().arg("check").env("GPU_RT_CACHE_SIZE", "plenty").run();
    build.stderr_has("GPU_RT_CACHE_SIZE is `plenty`: expected a size").status(125);
}
