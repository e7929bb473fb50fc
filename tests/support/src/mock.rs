//! Puts the mocks in the place of the vendors' drivers.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use crate::{Run, cargo, target_dir};

/// The folder that has `tests/mock-cuda` under the driver's name.
pub fn mock_driver() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| mock("cuda", "libcuda.so.1"));
    &FOLDER
}

/// The same for `tests/mock-hsa`.
pub fn mock_hsa_runtime() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| mock("hsa", "libhsa-runtime64.so.1"));
    &FOLDER
}

fn mock(name: &str, library: &str) -> PathBuf {
    cargo()
        .args(["build", "--quiet", "--package", &format!("gpu-rt-mock-{name}")])
        .run()
        .succeeds();
    let folder = target_dir().join(format!("mock-{name}"));
    let link = folder.join(library);
    fs::create_dir_all(&folder).expect("cannot make the mock's folder");
    let made = symlink(format!("../debug/libgpu_rt_mock_{name}.so"), &link);
    assert!(link.exists(), "cannot link to the mock: {made:?}");
    folder
}

/// `command` on a machine with the mock driver and a small GPU, whose kernels the PTX executor runs.
pub fn with_mock_driver(mut command: Command) -> Command {
    command.env("LD_LIBRARY_PATH", mock_driver());
    command.env_remove("CUDA_LAUNCH_BLOCKING").env_remove("CUDA_VISIBLE_DEVICES");
    command
}

/// The same with the SMs, the memory and the capacity for workers of an H100, so that any program
/// fits. Each SM holds one block of other kernels, which bounds the executor's memory.
pub fn with_ptx_executor(command: Command) -> Command {
    let mut command = with_mock_driver(command);
    command.env("MOCK_CUDA_PROCESSORS", "132").env("MOCK_CUDA_MEMORY", "81920");
    command.env("MOCK_CUDA_BLOCKS", "1").env("MOCK_CUDA_WORKERS", "32");
    command
}

/// Runs cases of the program `memory` on a mock, with lengths at which only a GPU launches anything.
/// `run` takes the loader's flags, and `setting` names the file in which the mock lists its launches.
pub fn check_bulk_launches(run: impl Fn(&str) -> Command, setting: &str) {
    let launches = |flags: &str, case: &str| {
        let list = tempfile::NamedTempFile::new().expect("cannot make a temporary file");
        let mut command = run(&format!("--timeout 120 {flags}"));
        command.args(case.split(' ')).env(setting, list.path()).run().stderr("").succeeds();
        fs::read_to_string(list.path())
            .expect("cannot read the list")
            .matches("__gpu_rt_bulk\n")
            .count()
    };
    assert_eq!(launches("", "long 8000"), 0);
    // One for each of 4 moves and 2 fills, and two for each of 11 moves with an overlap.
    assert_eq!(launches("", "long 8192"), 4 + 2 + 2 * 11);
    assert!(launches("", "vectors 300000") >= 5 * 5);
    assert_eq!(launches("", "shared"), 0);
    assert_ne!(launches("--threads 40", "every_thread 40000"), 0);
    // These blocks wait for thread 0, and would never make room for the kernel.
    assert_eq!(launches("--blocks 8 --threads 4", "every_thread 40000"), 0);
}
