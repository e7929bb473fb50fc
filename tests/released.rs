//! Images that earlier releases have made still run.

#![cfg(target_arch = "x86_64")]

use std::{fs, path::PathBuf, process::Command};

use gpu_rt_host::Bundle;
use gpu_rt_testing::{Run, gpu_rt, root, with_mock_driver};
use tempfile::NamedTempFile;

fn bundle() -> PathBuf {
    root().join("tests/released/abi2.gpu")
}

/// The image for `arch` that is in the bundle, in a file of its own.
fn image_of_bundle(arch: &str) -> NamedTempFile {
    let (bundle, file) = (Bundle::read(&bundle()).unwrap(), NamedTempFile::new().unwrap());
    fs::write(&file, bundle.images().find(|image| image.0 == arch).unwrap().1).unwrap();
    file
}

/// The numbers are more than the heap's first step holds.
fn sums_a_file(run: &mut Command) {
    let (bytes, file) = ([1, 20, 200].repeat(800_000), NamedTempFile::new().unwrap());
    fs::write(&file, bytes).unwrap();
    run.arg(file.path()).run().stdout("176800000\n").stderr("").succeeds();
}

#[test]
fn an_image_of_abi_version_2_runs() {
    let image = image_of_bundle("cpu");
    sums_a_file(gpu_rt().args(["run", "--device", "cpu"]).arg(image.path()));
    gpu_rt().arg("run").arg(image.path()).run().status(2);
}

#[test]
fn a_bundle_of_format_1_runs() {
    sums_a_file(gpu_rt().args(["run", "--device", "cpu"]).arg(bundle()));
    let mut on_nvidia = with_mock_driver(gpu_rt());
    sums_a_file(on_nvidia.args(["run", "--device", "nvidia"]).arg(bundle()));
}
