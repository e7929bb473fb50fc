//! Runs an image and reports how it ended.

use std::{
    env,
    ffi::OsString,
    fs::File,
    io::{self, Read},
    mem,
    os::fd::{FromRawFd, OwnedFd},
    path::Path,
    process::Command,
};

use anyhow::Result;
use gpu_rt_host::{Bundle, DeviceId, End, Image, Process, Workshop};
use gpu_rt_link::Options;

use crate::{
    flags::{BuildFlags, RunFlags},
    harness, images,
    programs::ProgramFile,
    rustc, signals, workshop,
};

/// Prints a line on stderr in one piece. If that is closed, the exit status has to do.
pub fn say(line: &str) {
    let _ = signals::write_all(io::stderr(), format!("{line}\n").as_bytes(), false);
}

/// `gpu-rt run`. `command` is the path of an image or a bundle, and then its arguments.
pub fn file(flags: &RunFlags, command: Vec<OsString>) -> Result<u8> {
    let path = Path::new(&command[0]);
    if is_bundle(path) {
        return bundle(&Bundle::read(path)?, flags, command);
    }
    let image = Image::read(path)?;
    flags.grid()?;
    let device = flags.device.for_image(&image);
    execute(image, device, flags, command)
}

/// A file is judged by its first bytes. A pipe would lose those, so there the name must tell.
pub fn is_bundle(path: &Path) -> bool {
    let mut start = [0; Bundle::MAGIC.len()];
    let has_start =
        path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    (has_start && start == Bundle::MAGIC) || path.extension() == Some("gpu".as_ref())
}

/// Runs the best image of `bundle`. `command` is the program's name and arguments.
pub fn bundle(bundle: &Bundle<'_>, flags: &RunFlags, command: Vec<OsString>) -> Result<u8> {
    flags.grid()?;
    let (device, image) = flags.device.for_bundle(bundle)?;
    execute(image, device, flags, command)
}

/// The end of `cargo gpu-rt run` and `test`. `command` is the path of `file`, and its arguments.
pub fn program(
    file: &ProgramFile,
    build: &BuildFlags,
    flags: &RunFlags,
    command: Vec<OsString>,
) -> Result<u8> {
    let (device, arch) = flags.device.for_run(&build.archs.get())?;
    let options = Options { arch, checked: build.cpu_check };
    let (path, contents) = images::make(file, options)?;
    execute(Image::new(path.display().to_string(), contents)?, device, flags, command)
}

fn execute(image: Image, device: DeviceId, flags: &RunFlags, command: Vec<OsString>) -> Result<u8> {
    let own_path = env::current_exe()?;
    if image.has_tests() && !harness::is_session() {
        // This same command line, without libtest's arguments.
        let line: Vec<_> = env::args_os().collect();
        let launcher = || {
            let mut session = Command::new(&own_path);
            session
                .args(&line[1..=line.len() - command.len()])
                .env("GPU_RT_DEVICE", device.to_string());
            session
        };
        return harness::run(launcher, &command[1..], flags.timeout);
    }
    // Only NVIDIA's driver compiles at load.
    let workshop =
        if let DeviceId::Nvidia(_) = device { workshop::open("") } else { Workshop::default() };
    let image = image.with_workshop(workshop.clone());
    let mut config = flags.config(command)?;
    if image.has_runtime() {
        // The program gets the descriptors themselves, so that the other end of a pipe sees it close
        // them. Stderr stays shared, for the messages below.
        for descriptor in [libc::STDIN_FILENO, libc::STDOUT_FILENO] {
            // SAFETY: `std` opens both before `main` if they are closed, and this process runs only
            // one program, after which it uses neither.
            config.stdio[descriptor as usize] = unsafe { OwnedFd::from_raw_fd(descriptor) };
        }
    }
    // The harness times each test by itself.
    config.timeout = config.timeout.filter(|_| !image.has_tests());
    // A build needed this, and the program would not have it under `cargo run`.
    config.env.retain(|(name, value)| name != "RUSTC_WRAPPER" || *value != own_path);
    config.env.retain(|(name, _)| name != signals::PARENT);
    for (name, _) in config.env.iter_mut().filter(|(name, _)| name == rustc::INNER_WRAPPER) {
        *name = "RUSTC_WRAPPER".into();
    }

    let load = || Process::load(&image, device, config);
    let mut process = workshop::watch(&workshop, "Loading", &format!("on {device}"), load)?;
    let interrupter = process.interrupter();
    signals::catch(move |signal| interrupter.interrupt(signal))?;
    let outcome = process.run()?;
    let messages: String = outcome.messages().iter().flat_map(|line| [line, "\n"]).collect();
    let is_late = matches!(outcome.end, End::Timeout(_));
    let _ = signals::write_all(io::stderr(), messages.as_bytes(), is_late);
    // The driver frees a GPU's memory faster at exit than piece by piece.
    if device != DeviceId::Cpu {
        mem::forget(process);
    }
    Ok(outcome.status())
}
