//! `cargo xtask installs`: installs gpu-rt in each documented way, deletes what it came from, and
//! uses it as a new user would. Each path has a space and a letter that is not ASCII.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
};

use anyhow::{Context, Result};
use gpu_rt_testing::{Run, cargo, command, root, target_dir};

use crate::step::announce;

const CHECKOUT: &str = "gpu-rt-on-trial";

const WITH_A_REGION: &str =
    r#"fn main() { println!("{}", gpu_rt::par::iter(0..100_u32).sum::<u32>()); }"#;

/// The command's package, and those beside it.
fn packages() -> Vec<String> {
    let folders = fs::read_dir(root().join("crates")).into_iter().flatten().flatten();
    folders.map(|folder| format!("gpu-rt-{}", folder.file_name().display())).collect()
}

fn package_flags() -> impl Iterator<Item = String> {
    packages().into_iter().map(|name| format!("--package={name}"))
}

pub fn run() -> Result<()> {
    crate::conda::install_clang()?;
    for (way, install) in [("git", from_git as fn(&User, &Path) -> _), ("packages", from_packages)]
    {
        announce("Installing", &format!("the last commit from {way}"));
        let user = User(tempfile::Builder::new().prefix("neuer Nützer ").tempdir()?);
        let checkout = user.path(CHECKOUT);
        user.command("git", "")
            .args(["clone", "--quiet"])
            .arg(root())
            .arg(&checkout)
            .run()
            .succeeds();
        install(&user, &checkout)?;
        fs::remove_dir_all(checkout)?;
        announce("Trying", "it without the checkout");
        try_out(&user)?;
    }
    announce("Finished", "both ways");
    Ok(())
}

/// A folder with the user's installation, cache and projects.
struct User(tempfile::TempDir);

impl User {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The command `line`, in the user's subfolder `folder`.
    fn command(&self, line: &str, folder: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = command(words.next().unwrap_or_default());
        // Cargo looks for a subcommand in its own home first, unless the `PATH` has that later.
        let home = env::var_os("CARGO_HOME").map(|home| Path::new(&home).join("bin"));
        let path = env::var_os("PATH").unwrap_or_default();
        let path = [self.path("bin")].into_iter().chain(env::split_paths(&path)).chain(home);
        command.args(words).current_dir(self.path(folder));
        command.env("PATH", env::join_paths(path).expect("the temporary folder has a colon"));
        command.env("GPU_RT_HOME", self.path("cache")).env("GPU_RT_DEVICE", "cpu");
        command.env_remove("CARGO_TARGET_DIR");
        command
    }

    /// `cargo install`, which keeps only the builds of other people's crates from one run to the next.
    fn install(&self, folder: &str) -> Command {
        let builds = target_dir().join("installs");
        // Cargo takes a git checkout never to change, and would reuse the builds of another commit.
        let mut clean = cargo();
        clean.args(["clean", "--release", "--target-dir"]).arg(&builds);
        clean.args(package_flags()).run().succeeds();
        let mut install = self.command("cargo install --root", folder);
        install.arg(self.0.path()).arg("--target-dir").arg(builds);
        install
    }
}

fn from_git(user: &User, checkout: &Path) -> Result<()> {
    let url = format!("file://{}", checkout.display());
    let install = user.install("").args(["--locked", "--git", &url, "gpu-rt-cli"]).run();
    // Cargo has kept a clone and a checkout of its own, named after the folder.
    let home = PathBuf::from(env::var_os("CARGO_HOME").context("Cargo has not set CARGO_HOME")?);
    let name = checkout.file_name().unwrap_or_default().as_encoded_bytes();
    for kind in ["git/db", "git/checkouts"] {
        for copy in fs::read_dir(home.join(kind))? {
            let copy = copy?;
            if copy.file_name().as_encoded_bytes().starts_with(name) {
                fs::remove_dir_all(copy.path())?;
            }
        }
    }
    install.succeeds();
    Ok(())
}

fn from_packages(user: &User, checkout: &Path) -> Result<()> {
    user.command("cargo package --no-verify", CHECKOUT).args(package_flags()).run().succeeds();
    let (unpacked, version) = (user.path("unpacked"), gpu_rt_cli::VERSION);
    fs::create_dir(&unpacked)?;
    for name in packages() {
        let file = checkout.join(format!("target/package/{name}-{version}.crate"));
        user.command("tar xf", "unpacked").arg(file).run().succeeds();
    }
    fs::remove_dir_all(checkout.join("crates"))?;

    let mut install = user.install("unpacked");
    install.args(
        packages()
            .iter()
            .map(|name| format!("--config=patch.crates-io.{name}.path='{name}-{version}'")),
    );
    install.arg(format!("--path=gpu-rt-cli-{version}")).run().succeeds();
    Ok(fs::remove_dir_all(unpacked)?)
}

fn try_out(user: &User) -> Result<()> {
    let run = |line, folder| user.command(line, folder).run();
    run("gpu-rt doctor", "").succeeds();

    // Two builds at once, on an empty cache.
    thread::scope(|scope| {
        for name in ["plain", "regions"] {
            scope.spawn(move || {
                user.command("cargo new", "").arg(name).run().succeeds();
                run("cargo gpu-rt run", name).stdout("Hello, world!\n").succeeds();
            });
        }
    });
    run("gpu-rt add", "regions").succeeds();
    fs::write(user.path("regions/src/main.rs"), WITH_A_REGION)?;
    run("cargo gpu-rt run", "regions").stdout("4950\n").succeeds();

    run("gpu-rt new squares", "").succeeds();
    run("cargo gpu-rt run --threads 2", "squares")
        .stdout("0 squared is 0\n1 squared is 1\n")
        .succeeds();
    let tests = run("cargo gpu-rt test", "squares");
    tests.succeeds().check(tests.out().contains("test squares ... ok"), "a test");
    run("cargo build --target nvptx64-nvidia-cuda", "squares").succeeds();

    fs::write(user.path("three.c"), "int main(void) { return 3; }")?;
    run("gpu-rt cc three.c -o three", "").succeeds();
    run("gpu-rt run three", "").status(3);

    // Over its limit, the cache keeps only what this build uses.
    let mut build = user.command("cargo gpu-rt build --arch sm_86,cpu", "plain");
    let build = build.env("GPU_RT_CACHE_SIZE", "1").run();
    let sysroots = fs::read_dir(user.path("cache/sysroots"))?.count();
    build.succeeds().check(sysroots == 1 && !build.err().contains("Building"), "one sysroot, kept");

    // A package stands on nothing of gpu-rt's outside itself.
    for name in ["bin", "cache"] {
        fs::remove_dir_all(user.path(name))?;
    }
    fs::rename(user.path("regions"), user.path("moved"))?;
    run("cargo run", "moved").stdout("4950\n").succeeds();
    Ok(())
}
