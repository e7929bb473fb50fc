//! `cargo gpu-rt`: takes its own flags out of the command line, and gives the rest to Cargo.

use std::{
    collections::HashMap, env, ffi::OsString, mem, os::unix::process::CommandExt, path, process,
};

use anyhow::{Context, Result, bail};
use cargo_metadata::MetadataCommand;
use clap::{CommandFactory, Parser, ValueEnum};
use gpu_rt_link::Arch;
use serde_json::json;

use crate::{
    add,
    artifacts::ArtifactFlags,
    cargo_config::BuildConfig,
    cc,
    flags::{self, BuildFlags, RunFlags},
    messages::MessageFormat,
    programs::{Program, build_programs},
    run, rustc, setup, signals, sysroot,
    target::Target,
    toolchain::Toolchain,
};

/// Cargo's own status for a build that failed.
const BUILD_FAILED: u8 = 101;

/// Builds and runs a package on a GPU. Every flag that is not listed here is Cargo's.
#[derive(Parser)]
#[command(
    name = "cargo-gpu-rt",
    version,
    override_usage = "cargo gpu-rt <ACTION> [OPTIONS] [CARGO'S FLAGS] [-- ARGS]"
)]
struct Command {
    action: Action,
    #[command(flatten)]
    artifacts: ArtifactFlags,
    #[command(flatten)]
    build: BuildFlags,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Action {
    /// Make images, or a bundle if `--arch` is a list
    #[value(alias = "b")]
    Build,
    /// Make an image and run it
    #[value(alias = "r")]
    Run,
    /// Run the unit and integration tests on the device
    #[value(alias = "t")]
    Test,
    /// Run the benchmarks on the device
    Bench,
    /// Type-check for the device
    #[value(alias = "c")]
    Check,
    /// Lint for the device
    Clippy,
}

/// A command line, sorted by whom each part is for.
#[derive(Default)]
struct Sorted {
    /// Our flags, each with its value.
    ours: Vec<OsString>,
    cargo: Vec<OsString>,
    /// `--` and all after it.
    program: Vec<OsString>,
}

fn sort(args: &[OsString]) -> Sorted {
    let mut command = Command::command();
    command.build();
    let mut sorted = Sorted::default();
    let mut args = args.iter().cloned();
    while let Some(arg) = args.next() {
        let text = arg.to_string_lossy();
        let name =
            text.strip_prefix("--").map(|flag| flag.split_once('=').map_or(flag, |(name, _)| name));
        match command.get_arguments().find(|flag| name.is_some() && flag.get_long() == name) {
            _ if text == "--" => sorted.program.extend([arg].into_iter().chain(&mut args)),
            Some(flag) if flag.get_action().takes_values() && !text.contains('=') => {
                sorted.ours.extend([arg].into_iter().chain(args.next()))
            }
            Some(_) => sorted.ours.push(arg),
            None if text == "-h" => sorted.ours.push(arg),
            None => sorted.cargo.push(arg),
        }
    }
    sorted
}

/// Removes each `NAME VALUE` and `NAME=VALUE` from `args`, and returns the values.
pub fn take_option_values(args: &mut Vec<OsString>, name: &str) -> Vec<OsString> {
    let (mut values, mut remaining) = (Vec::new(), mem::take(args).into_iter().peekable());
    while let Some(arg) = remaining.next() {
        match arg.to_str().and_then(|arg| arg.strip_prefix(name)) {
            Some("") if remaining.peek().is_some() => values.extend(remaining.next()),
            Some(suffix) if let Some(value) = suffix.strip_prefix('=') => values.push(value.into()),
            _ => args.push(arg),
        }
    }
    values
}

pub fn main(args: &[OsString]) -> Result<u8> {
    let (action, rest) = args.split_at(args.len().min(1));
    let sorted = sort(rest);
    let line = [&["cargo gpu-rt".into()], action, &sorted.ours].concat();
    let command = Command::try_parse_from(line).unwrap_or_else(|error| flags::exit_with(&error));
    if sorted
        .cargo
        .iter()
        .any(|arg| arg == "--target" || arg.as_encoded_bytes().starts_with(b"--target="))
    {
        bail!(
            "`cargo gpu-rt` chooses the target\nhelp: use `--arch`, such as `--arch sm_90` or `--arch gfx942`"
        );
    }
    // What would fail after the build fails before it.
    command.flags.grid()?;
    let (device, archs) = (command.flags.device, command.build.archs.get());
    let runs = matches!(command.action, Action::Run | Action::Test | Action::Bench);
    if let Some(flag) = command.artifacts.any().filter(|_| runs) {
        bail!("`{flag}` is for `cargo gpu-rt build`");
    }
    let archs = if let Action::Build = command.action { device.for_build(&archs)? } else { archs };
    let targets = match runs || archs.is_empty() {
        true => vec![device.target(&archs)?],
        false => Target::all_for(&archs),
    };

    let config = BuildConfig::query(&sorted.cargo);
    let toolchain = Toolchain::of(&config.get_program("rustc").unwrap_or("rustc".into()))?;
    let inner_wrapper = config.get_program("rustc-wrapper");
    // Only a bare `cargo build` needs the copy, and a cache that is read-only may have all else.
    let _ = setup::install_self();
    add::check_copy();
    let cargo_for = |action: &str, target| {
        let mut cargo = toolchain.cargo();
        sysroot::aim(cargo.arg(action), target, &sysroot::get(&toolchain, target)?)?;
        cargo.envs(cc::cargo::compilers()?);
        cargo.envs(inner_wrapper.iter().map(|wrapper| (rustc::INNER_WRAPPER, wrapper)));
        anyhow::Ok(cargo)
    };
    let target = targets[0];
    let cargo = |action| cargo_for(action, target);
    let args = [&sorted.cargo[..], &sorted.program].concat();
    let hand_over =
        |mut cargo: process::Command| Err(cargo.args(&args).exec()).context("cannot run cargo");
    let for_each_target = |action| {
        for other in &targets[1..] {
            if !cargo_for(action, other)?.args(&args).status()?.success() {
                return Ok(BUILD_FAILED);
            }
        }
        hand_over(cargo(action)?)
    };

    let mut build_args = sorted.cargo.clone();
    let format = MessageFormat::take_from(&mut build_args);
    let build = |target| build_programs(|| cargo_for("build", target), &build_args, &format);

    match command.action {
        Action::Check => for_each_target("check"),
        Action::Clippy => for_each_target("clippy"),
        Action::Build => {
            if let [_, unexpected, ..] = &sorted.program[..] {
                bail!("unexpected argument `{}`: `build` runs no program", unexpected.display());
            }
            let mut builds = HashMap::new();
            for target in &targets {
                let Some(programs) = build(target)? else {
                    return format.print_build_finished(false).map(|()| BUILD_FAILED);
                };
                builds.insert(target.name, programs);
            }
            let result = make_artifacts(&command, &archs, &builds, &format);
            format.print_build_finished(result.is_ok())?;
            result.map(|()| 0)
        }
        // `cargo run` does not take a library, which is all that rustc's AMD target can build.
        Action::Run if has_only_library(&toolchain, &sorted.cargo) => {
            let programs = build(target)?;
            format.print_build_finished(programs.is_some())?;
            match programs.as_deref() {
                Some([Program { file, .. }]) => {
                    let args = [file.path.clone().into()]
                        .into_iter()
                        .chain(sorted.program.into_iter().skip(1));
                    run::program(file, &command.build, &command.flags, args.collect())
                }
                Some(programs) => bail!(
                    "there are {} programs to choose from\nhelp: name one with `--package`",
                    programs.len()
                ),
                None => Ok(BUILD_FAILED),
            }
        }
        Action::Run => hand_over(with_runner(cargo("run")?, target, &sorted.ours)?),
        Action::Bench => hand_over(with_runner(cargo("bench")?, target, &sorted.ours)?),
        Action::Test => {
            let mut cargo = with_runner(cargo("test")?, target, &sorted.ours)?;
            let has = |flag: &str| {
                sorted.cargo.iter().any(|arg| arg.as_encoded_bytes().starts_with(flag.as_bytes()))
            };
            if has("--doc") {
                bail!("documentation tests do not run on the device\nhelp: use `cargo test --doc`");
            }
            // Without a choice of targets, Cargo would go on to the documentation tests.
            if !["--lib", "--bin", "--test", "--example", "--bench", "--all-targets"]
                .into_iter()
                .any(has)
            {
                cargo.arg("--tests");
            }
            // Cargo passes no signal on to a test.
            signals::lead(&mut cargo);
            hand_over(cargo)
        }
    }
}

/// Has Cargo start each program through `gpu-rt launch`, with `flags`.
fn with_runner(
    mut cargo: process::Command,
    target: &Target,
    flags: &[OsString],
) -> Result<process::Command> {
    let runner = [&[env::current_exe()?.into(), "launch".into()], flags].concat();
    let runner =
        runner.iter().map(|word| word.to_str().context("a flag or gpu-rt's own path is not UTF-8"));
    let runner = toml::Value::from(runner.collect::<Result<Vec<_>>>()?);
    cargo.arg("--config").arg(format!("target.{}.runner={runner}", target.name));
    Ok(cargo)
}

/// Whether the package here has a `cdylib` and no binary, and `args` ask for no other.
fn has_only_library(toolchain: &Toolchain, args: &[OsString]) -> bool {
    let value = |flag: &str| {
        let joined =
            args.iter().find_map(|arg| arg.to_str()?.strip_prefix(flag)?.strip_prefix('='));
        joined.or_else(|| args.get(args.iter().position(|arg| arg == flag)? + 1)?.to_str())
    };
    if value("--example").or(value("--bin")).is_some() {
        return false;
    }
    let mut metadata = MetadataCommand::new();
    metadata.cargo_path(toolchain.cargo().get_program()).no_deps();
    value("--manifest-path").map(|path| metadata.manifest_path(path));
    // If Cargo cannot read the package, the build will say why.
    metadata.exec().is_ok_and(|metadata| {
        let packages = match value("--package").or(value("-p")) {
            Some(name) => {
                metadata.packages.iter().filter(|package| *package.name == name).collect()
            }
            None => metadata.workspace_default_packages(),
        };
        let targets = || packages.iter().flat_map(|package| &package.targets);
        targets().any(|target| target.is_cdylib()) && !targets().any(|target| target.is_bin())
    })
}

/// `builds` has the programs of each target, by its name.
fn make_artifacts(
    command: &Command,
    archs: &[Arch],
    builds: &HashMap<&str, Vec<Program>>,
    format: &MessageFormat,
) -> Result<()> {
    let programs = |arch| builds.get(Target::own(arch).name).into_iter().flatten();
    for Program { id, file, .. } in programs(archs[0]) {
        let build = |&arch: &Arch| {
            let program = programs(arch).find(|program| program.id == *id);
            let missing = || format!("Cargo has not built `{}` for {arch}", file.path.display());
            Ok((arch, &program.with_context(missing)?.file))
        };
        let builds = archs.iter().map(build).collect::<Result<Vec<_>>>()?;
        let path = command.artifacts.make(&builds, command.build.cpu_check)?;
        format.print_message(&json!({
            "reason": "gpu-rt-artifact",
            "package_id": id.package_id,
            "target": id.target,
            "archs": archs.iter().map(Arch::to_string).collect::<Vec<_>>(),
            "filename": path::absolute(path)?.to_string_lossy(),
        }))?;
    }
    Ok(())
}
