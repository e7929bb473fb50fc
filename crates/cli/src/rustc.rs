//! The wrapper of rustc. It leaves a compile for the host as it is, and gives one for a GPU its
//! standard library, its flags and its linker.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use gpu_rt_abi::status;
use gpu_rt_link::{Arch, Effort};

use crate::{cc, linker, portability, sysroot, target::Target, toolchain::Toolchain};

/// The runtime is built for speed in every profile, as the standard library is. Some of it must
/// also run without a second stack, which its debug assertions would need.
const RUNTIME_CRATES: [&str; 2] = ["gpu_rt", "gpu_rt_abi"];
pub const RUNTIME_FLAGS: [&str; 3] =
    ["-Copt-level=3", "-Cdebug-assertions=off", "-Coverflow-checks=off"];

/// The variable in which `cargo gpu-rt` passes on the `RUSTC_WRAPPER` that it has replaced.
pub const INNER_WRAPPER: &str = "GPU_RT_INNER_RUSTC_WRAPPER";

fn has_stem(path: &OsStr, stem: &str) -> bool {
    Path::new(path).file_stem().is_some_and(|found| found == stem)
}

/// Returns the index of the compiler, if `args` are a compiler's command line. Cargo puts
/// `RUSTC_WORKSPACE_WRAPPER`, such as `clippy-driver`, before the compiler.
pub fn find_compiler(args: &[OsString]) -> Option<usize> {
    args.iter().take(2).position(|arg| has_stem(arg, "rustc"))
}

/// Returns a command for `program`, through the user's own `RUSTC_WRAPPER` if there is one.
fn create_wrapped_command(program: &OsStr) -> Command {
    let mut words = env::var_os(INNER_WRAPPER).into_iter().chain([program.to_owned()]);
    let mut command = Command::new(words.next().unwrap_or_default());
    // The wrapper may run gpu-rt again.
    command.args(words).env_remove(INNER_WRAPPER);
    command
}

/// The last value of a long option, such as `--target`, or of a `-C` option, such as `opt-level`.
fn option<'a>(args: &'a [OsString], name: &str) -> Option<&'a str> {
    let value = |(index, arg): (usize, &'a OsString)| {
        let arg = arg.to_str()?;
        match arg.strip_prefix("-C").unwrap_or(arg).strip_prefix(name)? {
            "" => args.get(index + 1)?.to_str(),
            rest => rest.strip_prefix('='),
        }
    };
    args.iter().enumerate().rev().find_map(value)
}

/// Whether the profile asks for LTO, which Cargo spells in two ways.
fn has_lto(args: &[OsString]) -> bool {
    args.iter().any(|arg| arg == "lto" || arg == "-Clto")
        || option(args, "lto").is_some_and(|kind| !["off", "no", "n", "false"].contains(&kind))
}

fn effort(args: &[OsString]) -> Effort {
    match option(args, "opt-level") {
        None => Effort::Debug,
        // No profile of Cargo's spells this out.
        Some("0") => Effort::Debugger,
        _ if has_lto(args) => Effort::WholeProgram,
        _ => Effort::Release,
    }
}

/// Code that is not optimized at all would take minutes to load. Cargo keeps what rustc has
/// optimized, where the link step would do it again after each edit. Debug information would show
/// little of such code, and triples the time of a link.
fn debug_flags(args: &[OsString]) -> impl Iterator<Item = &'static str> {
    // Assertions are on by default only without optimization.
    let assertions = option(args, "debug-assertions").is_none().then_some("-Cdebug-assertions");
    ["-Copt-level=1", "-Cdebuginfo=0"].into_iter().chain(assertions)
}

pub fn main(args: &[OsString]) -> Result<u8> {
    let mut compiler = create_wrapped_command(&args[0]);
    let program = compiler.get_program().to_owned();
    let cannot_run = || format!("cannot run `{}`", program.display());
    let Some(target) = option(args, "--target").and_then(Target::named) else {
        return Err(compiler.args(&args[1..]).exec()).with_context(cannot_run);
    };
    let rustc = find_compiler(args).unwrap_or(0);
    let toolchain = Toolchain::of(&args[rustc])?;
    let sysroot = sysroot::get(&toolchain, target)?;
    let own_path = env::current_exe()?;

    // Our flags come before the user's, which can then choose another `target-cpu`.
    compiler.args(&args[1..=rustc]).args(target.rustflags());
    for (before, arg) in args[rustc..].iter().zip(&args[rustc + 1..]) {
        compiler.arg(if before == "--target" { target.name.as_ref() } else { arg.as_os_str() });
    }
    compiler
        .arg("--sysroot")
        .arg(&sysroot)
        .arg("-C")
        .arg([OsStr::new("linker"), own_path.as_ref()].join(OsStr::new("=")));
    let is_runtime =
        option(args, "--crate-name").is_some_and(|name| RUNTIME_CRATES.contains(&name));
    let effort = effort(args);
    if target.triple.is_none() {
        compiler.args(cc::cargo::link_flags(args));
        // The link step sees the whole program anyway, and rustc's LTO would hide the runtime from it.
        if is_runtime || has_lto(args) {
            compiler.arg("-Clto=off");
        }
    } else {
        // The sysroot is built for the default GPU, and the user may choose another. The link step
        // then retargets every function to that one.
        compiler.arg("-Cunsafe-allow-abi-mismatch=target-cpu");
    }
    // Without `std`, the link step optimizes everything anyway.
    let is_raised = effort == Effort::Debug && target.has_std();
    if is_raised {
        compiler.args(debug_flags(args));
    }
    let is_raw = matches!(effort, Effort::Debug | Effort::Debugger) && !is_raised;
    if is_raw && matches!(target.default_arch, Arch::Amd(_)) {
        // For amdgcn, rustc lists each `#[used]` static with the wrong type, and LLVM cannot read
        // that bitcode. This pass, which any optimized build has, writes the list anew.
        compiler.arg("-Cpasses=globalopt");
    }
    if is_runtime {
        compiler.args(RUNTIME_FLAGS);
    }
    let arch = match (target.triple, option(args, "target-cpu")) {
        (None, _) => None,
        (Some(_), None) => Some(target.default_arch),
        (Some(_), Some(cpu)) => Some(
            cpu.parse()
                .map_err(anyhow::Error::msg)
                .with_context(|| format!("cannot link for `{cpu}`"))?,
        ),
    };
    let job = linker::Job { arch, effort, sysroot: toolchain.sysroot };
    compiler
        .env(linker::JOB, job.encode())
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUST_TARGET_PATH", &sysroot);

    let status = portability::watch(&mut compiler, target).with_context(cannot_run)?;
    if status.success() {
        depend_on(&[own_path, sysroot::libraries(&sysroot)], args)?;
    }
    Ok(status.code().map_or(status::FAILURE, |code| code as u8))
}

/// Adds `files` to the crate's list of sources. A bare `cargo build` would otherwise keep crates
/// that an older gpu-rt or standard library has built.
fn depend_on(files: &[PathBuf], args: &[OsString]) -> Result<()> {
    let (Some(folder), Some(name)) = (option(args, "--out-dir"), option(args, "--crate-name"))
    else {
        return Ok(());
    };
    let list = Path::new(folder)
        .join(format!("{name}{}.d", option(args, "extra-filename").unwrap_or_default()));
    let Ok(rules) = fs::read_to_string(&list) else { return Ok(()) };
    let word = |file: &PathBuf| format!(" {}", file.display().to_string().replace(' ', "\\ "));
    let addition = files.iter().map(word).collect::<String>() + "\n";
    fs::write(&list, rules.replacen('\n', &addition, 1))
        .with_context(|| format!("cannot write `{}`", list.display()))
}
