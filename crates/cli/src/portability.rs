//! Explains the errors of a crate that is written for Unix or Windows, or needs a `std` that the
//! target lacks.
//!
//! rustc says only that some name is missing, which reads like a bug in that crate.

use std::{
    env,
    io::{self, BufRead, BufReader, Write},
    process::{Command, ExitStatus, Stdio},
};

use gpu_rt_link::Arch;

use crate::{run::say, target::Target};

/// What an error mentions when it comes from a missing `std::os` module or C library.
const SIGNS: [&str; 6] = ["os::unix", "os::windows", "in `os`", "`libc`", "libc::", "windows_sys"];

/// Runs the compiler and passes its messages on. If they show the signs, adds one of its own.
pub fn watch(compiler: &mut Command, target: &Target) -> io::Result<ExitStatus> {
    // Only Cargo names the package. It reads each message from a line, as soon as that is written.
    let Ok(package) = env::var("CARGO_PKG_NAME") else { return compiler.status() };
    let mut compiler = compiler.stderr(Stdio::piped()).spawn()?;
    let (mut needs_system, mut needs_std) = (false, false);
    for line in compiler.stderr.take().into_iter().flat_map(|out| BufReader::new(out).split(b'\n'))
    {
        let mut line = line?;
        let message = String::from_utf8_lossy(&line);
        needs_system |= shows_signs(&message);
        needs_std |= message.contains("can't find crate for `std`");
        line.push(b'\n');
        io::stderr().write_all(&line)?;
    }
    let status = compiler.wait()?;
    if needs_std && target.is_for(Arch::Spirv) {
        say(&format!(
            "error: a SPIR-V image cannot have `std`, and the crate `{package}` needs it\n\
             help: write a `#![no_std]` program with `#[gpu_rt::entry]`, or use another `--arch`"
        ));
    } else if needs_system && !status.success() {
        say(&format!(
            "error: the crate `{package}` needs Unix, Windows or a C library, and a GPU has none\n\
             help: `cargo tree --invert {package}` shows what depends on it; leave it out, or look \
             for a feature that makes it portable"
        ));
    }
    Ok(status)
}

/// Whether a message in rustc's JSON is about a name that cannot be found, and has a sign.
fn shows_signs(message: &str) -> bool {
    message.contains(r#""code":{"code":"E04"#) && SIGNS.iter().any(|sign| message.contains(sign))
}
