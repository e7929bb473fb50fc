//! What the tests, the benchmarks and the GPU kit share: the `gpu-rt` command and images.
//!
//! In a checkout both are built on demand. In the kit, where `GPU_RT_KIT` names its folder, they
//! are `bin/gpu-rt` and `images/SUITE/NAME.EXTENSION`, and native builds are `native/NAME`.

mod c;
mod check;
mod expressions;
mod group;
mod inspect;
mod mock;
mod staging;

use std::{
    collections::HashMap,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{LazyLock, Mutex},
};

pub use crate::{
    c::{BENCH_C, C_PROGRAMS, clang_command, clang_folder, disassemble_bitcode},
    check::{Finished, Run},
    expressions::{ExpressionProgram, ExpressionSet},
    group::{Group, wait_until},
    inspect::{
        assemble, assemble_for, assemble_in, assemble_to, check_code_object, conda_tool, installed,
    },
    mock::{
        check_bulk_launches, mock_driver, mock_hsa_runtime, with_mock_driver, with_ptx_executor,
    },
    staging::{PEERS, stage_benchmarks, stage_executable, stage_file, stage_images},
};

/// The root of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("this crate is in tests/support")
}

/// The folder of the kit that this runs in, if it does.
pub fn kit() -> Option<PathBuf> {
    env::var_os("GPU_RT_KIT").map(PathBuf::from)
}

/// Where builds go.
pub fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// `program`, with none of the user's settings for gpu-rt but the place of its cache.
pub fn command(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    for (name, _) in env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"GPU_RT_") && name != "GPU_RT_HOME" {
            command.env_remove(name);
        }
    }
    command.envs(c::clang().map(|path| ("GPU_RT_CLANG", path)));
    command
}

/// Cargo, in the root of the checkout.
pub fn cargo() -> Command {
    let mut cargo = command(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(root());
    cargo
}

/// The path of the `gpu-rt` command.
pub fn gpu_rt_path() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| match kit() {
        Some(kit) => kit.join("bin/gpu-rt"),
        None => {
            cargo()
                .args(["build", "--quiet", "--release", "--package", "gpu-rt-cli"])
                .run()
                .succeeds();
            target_dir().join("release/gpu-rt")
        }
    });
    &PATH
}

/// The `gpu-rt` command.
pub fn gpu_rt() -> Command {
    command(gpu_rt_path())
}

/// `cargo gpu-rt`, in the root of the checkout.
pub fn cargo_gpu_rt() -> Command {
    let mut command = gpu_rt();
    command.arg("gpu-rt").current_dir(root());
    command
}

/// Programs that are built together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Suite {
    /// Names the folder of the images.
    pub name: &'static str,
    /// What selects the programs for `cargo gpu-rt build`, in the root of the checkout.
    pub cargo_args: &'static [&'static str],
}

/// The examples.
pub const EXAMPLES: Suite = Suite { name: "examples", cargo_args: &["--release", "--examples"] };

/// The freestanding programs of the end-to-end tests.
pub const PROGRAMS: Suite = Suite {
    name: "programs",
    cargo_args: &["--release", "--manifest-path", "tests/programs/Cargo.toml"],
};

/// Their ordinary programs, on the real `std`.
pub const HOSTED: Suite = Suite {
    name: "hosted",
    cargo_args: &["--release", "--manifest-path", "tests/hosted/Cargo.toml"],
};

/// The ordinary programs that they compare with native runs.
pub const PLAIN: Suite =
    Suite { name: "std", cargo_args: &["--release", "--manifest-path", "tests/std/Cargo.toml"] };

/// The programs that have parallel regions. They also run natively.
pub const REGIONS: Suite = Suite {
    name: "regions",
    cargo_args: &["--release", "--manifest-path", "tests/regions/Cargo.toml"],
};

/// An ordinary program whose build scripts compile C and C++.
pub const MIXED: Suite = Suite {
    name: "mixed",
    cargo_args: &["--release", "--manifest-path", "tests/mixed/Cargo.toml"],
};

/// Every suite in Rust that the end-to-end tests run.
pub const SUITES: [Suite; 6] = [EXAMPLES, PROGRAMS, HOSTED, PLAIN, REGIONS, MIXED];

/// The benchmark's device programs.
pub const BENCH_PROGRAMS: Suite = Suite {
    name: "benches",
    cargo_args: &["--release", "--manifest-path", "benches/programs/Cargo.toml"],
};

/// The programs whose time to compile is measured.
pub const LOAD_PROGRAMS: Suite = Suite {
    name: "load",
    cargo_args: &["--release", "--manifest-path", "benches/load/program/Cargo.toml"],
};

/// The oldest architecture that gpu-rt supports, whose PTX every newer GPU loads.
pub const ANY_NVIDIA: &str = "sm_70";

/// The value for `--arch` that stands for the CPU device in its checking mode.
pub const CHECKED: &str = "cpu-checked";

impl Suite {
    /// The folder of the suite's images for `arch`, which are built once in each process.
    pub fn images(self, arch: &'static str) -> PathBuf {
        static BUILT: LazyLock<Mutex<HashMap<(Suite, &str), PathBuf>>> =
            LazyLock::new(Mutex::default);
        if let Some(kit) = kit() {
            return kit.join("images").join(self.name);
        }
        let mut built = BUILT.lock().expect("an earlier build of images failed");
        let folder = built.entry((self, arch)).or_insert_with(|| {
            let folder = target_dir().join("images").join(arch).join(self.name);
            // A program that has been removed must not leave its image behind.
            let _ = fs::remove_dir_all(&folder);
            let arch: &[&str] = if arch == CHECKED { &["cpu", "--cpu-check"] } else { &[arch] };
            if c::build_images(self, arch, &folder) {
                return folder;
            }
            let mut build = cargo_gpu_rt();
            build.arg("build").args(self.cargo_args).arg("--arch").args(arch);
            build
                .arg("--target-dir")
                .arg(target_dir())
                .arg("--artifact-dir")
                .arg(&folder)
                .run()
                .succeeds();
            folder
        });
        folder.clone()
    }

    /// Builds the suite, which must be one for `--release`, for the host, and returns its folder.
    pub fn natives(self) -> PathBuf {
        if let Some(kit) = kit() {
            return kit.join("native");
        }
        let folder = target_dir().join("native");
        if c::build_natives(self, &folder.join(self.name)) {
            return folder.join(self.name);
        }
        cargo()
            .arg("build")
            .args(self.cargo_args)
            .arg("--target-dir")
            .arg(&folder)
            .run()
            .succeeds();
        folder.join("release")
    }

    /// The host's build of the program called `name`.
    pub fn native(self, name: &str) -> PathBuf {
        let is_example = self == EXAMPLES && kit().is_none();
        self.natives().join(if is_example { "examples" } else { "" }).join(name)
    }

    /// The image of the program called `name`.
    pub fn image(self, name: &str, arch: &'static str) -> PathBuf {
        self.images(arch).join(name).with_extension(extension(arch))
    }
}

fn extension(arch: &str) -> &'static str {
    match arch {
        "cpu" | CHECKED => "so",
        _ if arch.starts_with("gfx") => "hsaco",
        _ => "ptx",
    }
}
