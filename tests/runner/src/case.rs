//! Runs one case in its own process group, under a timeout.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use crate::{Failure, Outcome, Variables};

/// The bytes of each output stream that a failure keeps.
const MAX_OUTPUT_BYTES: u64 = 8 << 10;

/// A test or a benchmark that runs as one command.
#[derive(Clone, Debug)]
pub struct Case {
    /// The name of the case's row.
    pub name: String,
    timeout: Duration,
    variables: Vec<OsString>,
    arguments: Vec<OsString>,
    is_benchmark: bool,
}

impl Case {
    /// A case that passes if `program` exits with status 0 within `timeout`.
    pub fn test(name: impl Into<String>, program: &Path, timeout: Duration) -> Self {
        let (name, arguments) = (name.into(), vec![program.into()]);
        Self { name, timeout, variables: Vec::new(), arguments, is_benchmark: false }
    }

    /// A case whose `program` also prints a [`Measurement`](crate::Measurement) as JSON, on the
    /// last line of its standard output.
    pub fn benchmark(name: impl Into<String>, program: &Path, timeout: Duration) -> Self {
        Self { is_benchmark: true, ..Self::test(name, program, timeout) }
    }

    /// Appends arguments for the program.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Sets environment variables, which also appear in the command that repeats the case.
    pub fn envs(mut self, variables: Variables) -> Self {
        for (name, value) in variables {
            self.variables.push([name.as_ref(), value.as_os_str()].join("=".as_ref()));
        }
        self
    }

    /// Runs the case for at most `remaining_time`. If that is shorter than the case's own timeout
    /// and expires, the case is skipped rather than failed.
    pub(crate) fn run(&self, remaining_time: Duration) -> Outcome {
        if remaining_time.is_zero() {
            return Outcome::Skipped;
        }
        self.try_run(remaining_time).unwrap_or_else(|error| {
            self.make_failure(format!("cannot run the case: {error}"), Default::default())
        })
    }

    fn try_run(&self, remaining_time: Duration) -> io::Result<Outcome> {
        // A process that survives its parent would keep a pipe open, so the output goes to files.
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let (timeout, start) = (self.timeout.min(remaining_time), Instant::now());
        // `timeout` starts a process group, and kills all of it.
        let status = Command::new("timeout")
            .args(["--signal=KILL", &format!("{:.9}", timeout.as_secs_f64())])
            .args(self.get_command_words())
            .stdin(Stdio::null())
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?)
            .status()?;
        let has_timed_out = !status.success() && start.elapsed() >= timeout;
        let output = [read_tail(stdout)?, read_tail(stderr)?];
        let reason = match (has_timed_out, status.success()) {
            (true, _) if timeout < self.timeout => return Ok(Outcome::Skipped),
            (true, _) => format!("exceeded its timeout of {timeout:?}"),
            (false, false) => status.to_string(),
            (false, true) if !self.is_benchmark => return Ok(Outcome::Passed),
            (false, true) => match serde_json::from_str(output[0].lines().last().unwrap_or("")) {
                Ok(measurement) => return Ok(Outcome::Measured(measurement)),
                Err(error) => format!("printed no measurement: {error}"),
            },
        };
        Ok(self.make_failure(reason, output))
    }

    fn get_command_words(&self) -> Vec<OsString> {
        [&["env".into()], &*self.variables, &*self.arguments].concat()
    }

    fn make_failure(&self, reason: String, [stdout, stderr]: [String; 2]) -> Outcome {
        let words = self.get_command_words();
        let quoted = shlex::bytes::Quoter::new()
            .allow_nul(true)
            .join(words.iter().map(|word| word.as_encoded_bytes()))
            .expect("only a NUL byte cannot be quoted");
        let command = String::from_utf8_lossy(&quoted).into_owned();
        Outcome::Failed(Failure { reason, command, stdout, stderr })
    }
}

/// Reads the last [`MAX_OUTPUT_BYTES`] of `file`.
fn read_tail(mut file: File) -> io::Result<String> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_OUTPUT_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
