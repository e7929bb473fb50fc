//! The commands `gpu-rt` and `cargo gpu-rt`, which are one program.
//!
//! During a build, Cargo also calls that program as a wrapper of rustc, and rustc calls it
//! as its linker. With a bundle inside, it is a standalone executable and nothing else.

mod add;
mod artifacts;
mod cache;
mod cargo;
mod cargo_config;
mod cc;
mod devices;
mod doctor;
mod flags;
mod harness;
mod images;
mod inspect;
mod linker;
mod messages;
mod new;
mod overlay;
mod portability;
mod programs;
mod run;
mod runtime;
mod rust_src;
mod rustc;
mod setup;
mod signals;
mod sources;
mod standalone;
mod sysroot;
mod target;
mod toolchain;
mod values;
mod workshop;

use std::{env, ffi::OsString, path::PathBuf, process};

use anyhow::Result;
use clap::{CommandFactory, Parser};
use gpu_rt_abi::status;

use crate::{
    flags::{ArchFlag, BuildFlags, RunFlags},
    programs::ProgramFile,
};

/// Runs Rust programs on GPUs. To build and run a Cargo package, use `cargo gpu-rt run`.
#[derive(Parser)]
#[command(name = "gpu-rt", bin_name = "gpu-rt", version)]
enum Command {
    /// Run an image, or the best one of a bundle
    Run {
        #[command(flatten)]
        flags: RunFlags,
        /// The image or bundle, and then the program's arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "IMAGE [ARGS]")]
        command: Vec<OsString>,
    },
    /// Show an image's target, kernels, entries, constructors and largest functions
    Inspect {
        /// The image or bundle
        image: PathBuf,
        /// Write JSON, for scripts
        #[arg(long)]
        json: bool,
    },
    /// Build the standard libraries and the runtime ahead, and enable `cargo build --target`
    Setup {
        #[command(flatten)]
        archs: ArchFlag,
    },
    /// List the toolchain, the drivers and the devices, and how to get what is missing
    Doctor,
    /// Copy the `gpu-rt` crate into this workspace, or renew that copy, and depend on it
    Add {
        /// The package that is to depend on it [default: the one here]
        #[arg(long, short, value_name = "NAME")]
        package: Option<String>,
    },
    /// Create a package with a freestanding program
    New {
        /// The folder to create
        dir: PathBuf,
    },
    /// Compile C with clang, and link it into an image
    #[command(disable_help_flag = true)]
    Cc {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// The same for C++
    #[command(name = "c++", disable_help_flag = true)]
    Cpp {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Cargo's runner: make an image of a built program, and run it
    #[command(hide = true)]
    Launch {
        #[command(flatten)]
        build: BuildFlags,
        #[command(flatten)]
        flags: RunFlags,
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
}

/// The version of gpu-rt.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The `library` folder of Rust's source, which is fetched if need be.
pub fn library_source() -> Result<PathBuf> {
    rust_src::find(&toolchain::Toolchain::find()?)
}

/// Reads one `--flag=value` of a run, for the fuzzer.
#[doc(hidden)]
pub fn check_flag(flag: &str) -> Result<()> {
    if let Command::Launch { flags, .. } = Command::try_parse_from(["gpu-rt", "launch", flag, "-"])?
    {
        flags.grid()?;
    }
    Ok(())
}

/// Does what the process's arguments ask for, and exits.
pub fn main() -> ! {
    let status = dispatch(env::args_os().collect()).unwrap_or_else(|error| {
        run::say(&format!("error: {error:#}"));
        status::FAILURE
    });
    signals::pass_on();
    process::exit(status.into())
}

fn dispatch(args: Vec<OsString>) -> Result<u8> {
    let name = args.first().map(|name| name.display().to_string()).unwrap_or_default();
    if let Some(bundle) = standalone::own_bundle(name)? {
        return standalone::main(&bundle, args);
    }
    let rest = args.get(1..).unwrap_or_default();
    let is_subcommand =
        |name: &OsString| name == "gpu-rt" || Command::command().find_subcommand(name).is_some();
    if rustc::find_compiler(rest).is_some() && !is_subcommand(&rest[0]) {
        return rustc::main(rest);
    }
    if let Some(job) = env::var_os(linker::JOB) {
        return linker::main(&job, rest).map(|()| 0);
    }
    if rest.first().is_some_and(|first| first == "gpu-rt") {
        return cargo::main(&rest[1..]);
    }
    signals::follow_parent();
    match Command::try_parse_from(args).unwrap_or_else(|error| flags::exit_with(&error)) {
        Command::Run { flags, command } => run::file(&flags, command),
        Command::Launch { build, flags, command } => {
            run::program(&ProgramFile::read(command[0].as_ref())?, &build, &flags, command)
        }
        Command::Inspect { image, json } => inspect::run(&image, json).map(|()| 0),
        Command::Setup { archs } => setup::run(&archs.get()).map(|()| 0),
        Command::Cc { args } => cc::main(cc::Language::C, &args),
        Command::Cpp { args } => cc::main(cc::Language::Cpp, &args),
        Command::Doctor => doctor::run(),
        Command::Add { package } => add::run(package.as_deref()).map(|()| 0),
        Command::New { dir } => new::create(&dir).map(|()| 0),
    }
}
