//! The linker that rustc calls.

use std::{
    ffi::{OsStr, OsString},
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use gpu_rt_link::{Arch, Effort, Linker, Options};

use crate::cc;

/// The variable in which the wrapper of rustc leaves the [`Job`].
pub const JOB: &str = "GPU_RT_LINK_JOB";

/// The options of either linker flavour whose value is the next argument.
const WITH_VALUE: [&str; 6] =
    ["-L", "-flavor", "-z", "--export-symbol", "--target", "--target-cpu"];

pub struct Job {
    /// With none, the output is a program for `cargo gpu-rt` to make images of.
    pub arch: Option<Arch>,
    pub effort: Effort,
    pub sysroot: PathBuf,
}

impl Job {
    pub fn encode(&self) -> OsString {
        let arch = self.arch.map(|arch| arch.to_string()).unwrap_or_default();
        let mut text = OsString::from(format!("{arch}:{}:", self.effort as u8));
        text.push(&self.sysroot);
        text
    }

    fn decode(text: &OsStr) -> Option<Self> {
        let mut fields = text.as_bytes().splitn(3, |&byte| byte == b':').map(OsStr::from_bytes);
        Some(Self {
            arch: fields.next()?.to_str()?.parse().ok(),
            effort: Effort::numbered(fields.next()?.to_str()?.parse().ok()?)?,
            sysroot: fields.next()?.into(),
        })
    }
}

pub fn main(job: &OsStr, args: &[OsString]) -> Result<()> {
    let job = Job::decode(job).with_context(|| format!("{JOB} is set, but not by gpu-rt"))?;
    let (mut inputs, mut output) = (Vec::new(), None);
    let mut args = expand(args)?.into_iter();
    while let Some(arg) = args.next() {
        if arg == "-o" {
            output = args.next();
        } else if WITH_VALUE.iter().any(|option| arg == *option) {
            args.next();
        } else if !arg.as_bytes().starts_with(b"-")
            && Path::new(&arg).file_name() != Some("symbols.o".as_ref())
        {
            inputs.push(PathBuf::from(arg));
        }
    }
    let output = PathBuf::from(output.context("rustc named no output")?);

    let linker = Linker::new(&job.sysroot)?;
    if job.arch.is_none() {
        inputs.extend(cc::library::needed_by(&inputs, &linker, &job.sysroot)?);
    }
    let program = linker.gather(&inputs, job.effort)?;
    let bytes = match job.arch {
        Some(arch) => linker.lower(&program, Options { arch, checked: false })?,
        None => program.to_bytes(),
    };
    fs::write(&output, bytes).with_context(|| format!("cannot write `{}`", output.display()))
}

/// rustc puts a command line that is too long into a file, one argument on each line, with a
/// backslash before each space and backslash.
fn expand(args: &[OsString]) -> Result<Vec<OsString>> {
    let Some(file) = args.last().and_then(|last| last.as_bytes().strip_prefix(b"@")) else {
        return Ok(args.to_vec());
    };
    let unescape = |line: &str| {
        line.split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join("\\").into()
    };
    Ok(fs::read_to_string(OsStr::from_bytes(file))?.lines().map(unescape).collect())
}
