//! Random safe Rust expressions, whose results on a device must equal the native ones.
//!
//! Each expression is compiled twice: as a plain function that is called through a pointer, and
//! inlined into a region's loop. A program writes all its results to stdout. The seed determines
//! expressions and inputs, so the check regenerates both and needs no file but the image.

mod expression;
mod inputs;
mod operations;
mod program;
mod scalar;
#[cfg(test)]
mod tests;

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    sync::{LazyLock, Mutex},
};

use fastrand::Rng;

pub use self::program::ExpressionProgram;
use crate::{CHECKED, Run, cargo_gpu_rt, extension, kit, root, target_dir};

/// Bounds the time that one program takes to build, to load and to run.
const EXPRESSIONS_PER_PROGRAM: usize = 1000;

/// Independent programs that have `count` expressions between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExpressionSet {
    /// Determines the expressions and their inputs.
    pub seed: u64,
    /// The number of expressions.
    pub count: usize,
}

impl ExpressionSet {
    /// The set of the end-to-end tests.
    pub const QUICK: Self = Self { seed: 1, count: 400 };

    /// The set of the GPU kit.
    pub const KIT: Self = Self { seed: 2, count: 20_000 };

    /// Names the directory of the images, as a [`Suite`](crate::Suite)'s name does.
    pub fn name(self) -> String {
        format!("expressions_{}_{}", self.seed, self.count)
    }

    /// The number of programs.
    pub fn program_count(self) -> usize {
        self.count.div_ceil(EXPRESSIONS_PER_PROGRAM)
    }

    /// Generates the program at `index`, which must be less than [`Self::program_count`].
    pub fn generate_program(self, index: usize) -> ExpressionProgram {
        let mut rng = Rng::with_seed(self.seed);
        let mut rng = std::iter::repeat_with(|| rng.fork()).nth(index).expect("there is no end");
        let count = EXPRESSIONS_PER_PROGRAM.min(self.count - index * EXPRESSIONS_PER_PROGRAM);
        ExpressionProgram::generate(self.format_program_name(index), &mut rng, count)
    }

    /// Builds all programs for `arch`, once in each process, and returns the directory that holds
    /// their images. The kit has that directory as `images/NAME`, and nothing is built there.
    pub fn build_images(self, arch: &'static str) -> PathBuf {
        static BUILT: LazyLock<Mutex<HashSet<(ExpressionSet, &str)>>> =
            LazyLock::new(Mutex::default);
        if let Some(kit) = kit() {
            return kit.join("images").join(self.name());
        }
        let directory = target_dir().join("images").join(arch).join(self.name());
        let mut built = BUILT.lock().expect("an earlier build of expressions failed");
        if built.insert((self, arch)) {
            let arch: &[&str] = if arch == CHECKED { &["cpu", "--cpu-check"] } else { &[arch] };
            let mut build = cargo_gpu_rt();
            build.args(["build", "--release", "--manifest-path"]).arg(self.write_package());
            build.arg("--arch").args(arch).arg("--target-dir").arg(target_dir());
            build.arg("--artifact-dir").arg(&directory).run().succeeds();
        }
        directory
    }

    /// The path of the image for `arch` of the program at `index`, which is built if necessary.
    pub fn get_image(self, index: usize, arch: &'static str) -> PathBuf {
        self.build_images(arch)
            .join(self.format_program_name(index))
            .with_extension(extension(arch))
    }

    fn format_program_name(self, index: usize) -> String {
        format!("{}_{index}", self.name())
    }

    /// Writes a package with a binary for each program, and returns the path of its manifest.
    fn write_package(self) -> PathBuf {
        let package = target_dir().join("expressions").join(self.name());
        let (sources, harness) = (package.join("src/bin"), root().join("tests/regions"));
        fs::create_dir_all(&sources).expect("cannot create the package's directory");
        for index in 0..self.program_count() {
            let program = self.generate_program(index);
            let path = sources.join(program.name()).with_extension("rs");
            write_if_changed(&path, &program.format_source());
        }
        let manifest = format!(
            "[package]\nname = {:?}\nedition = \"2024\"\n\n\
             [dependencies]\nregions.path = {harness:?}\n\n[workspace]\n",
            self.name()
        );
        write_if_changed(&package.join("Cargo.toml"), &manifest);
        fs::copy(harness.join("Cargo.lock"), package.join("Cargo.lock"))
            .expect("cannot copy the lock file");
        package.join("Cargo.toml")
    }
}

/// Cargo rebuilds whatever has a newer modification time.
fn write_if_changed(path: &Path, contents: &str) {
    if !fs::read_to_string(path).is_ok_and(|existing| existing == contents) {
        fs::write(path, contents)
            .unwrap_or_else(|error| panic!("cannot write `{}`: {error}", path.display()));
    }
}
