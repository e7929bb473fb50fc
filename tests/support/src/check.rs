//! Runs a command and compares what comes of it.

use std::{
    io::{Seek, Write},
    process::{Command, Output, Stdio},
};

/// Running a command to its end.
pub trait Run {
    /// Runs with nothing on standard input.
    fn run(&mut self) -> Finished;

    /// Runs with a file of `input` as standard input.
    fn run_with_input(&mut self, input: &[u8]) -> Finished;
}

impl Run for Command {
    fn run(&mut self) -> Finished {
        let output = self.output().unwrap_or_else(|error| panic!("cannot run {self:?}: {error}"));
        Finished { command: format!("{self:?}"), output }
    }

    fn run_with_input(&mut self, input: &[u8]) -> Finished {
        let mut file = tempfile::tempfile().expect("cannot make a temporary file");
        file.write_all(input).and_then(|()| file.rewind()).expect("cannot write a temporary file");
        self.stdin(Stdio::from(file)).run()
    }
}

/// A command that has ended. Each check panics with all that is known of it.
pub struct Finished {
    /// The command line.
    pub command: String,
    /// Its status and what it wrote.
    pub output: Output,
}

impl Finished {
    /// Standard output, as text.
    pub fn out(&self) -> String {
        String::from_utf8_lossy(&self.output.stdout).into_owned()
    }

    /// Parses each line of standard output as JSON.
    pub fn json_lines(&self) -> Vec<serde_json::Value> {
        let parse =
            |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"));
        self.out().lines().map(parse).collect()
    }

    /// Standard error, as text.
    pub fn err(&self) -> String {
        String::from_utf8_lossy(&self.output.stderr).into_owned()
    }

    /// Panics unless `holds`, saying what was `expected`.
    #[track_caller]
    pub fn check(&self, holds: bool, expected: &str) -> &Self {
        let start = |text: String| text.chars().take(4000).collect::<String>();
        let (command, status) = (&self.command, self.output.status);
        assert!(
            holds,
            "expected {expected}\n{command}\n{status}\n--- stdout\n{}\n--- stderr\n{}",
            start(self.out()),
            start(self.err())
        );
        self
    }

    /// Checks the exit status.
    #[track_caller]
    pub fn status(&self, status: i32) -> &Self {
        self.check(self.output.status.code() == Some(status), &format!("status {status}"))
    }

    /// Checks that the exit status is 0.
    #[track_caller]
    pub fn succeeds(&self) -> &Self {
        self.status(0)
    }

    /// Checks the whole of standard output.
    #[track_caller]
    pub fn stdout(&self, text: &str) -> &Self {
        self.check(self.output.stdout == text.as_bytes(), &format!("on stdout:\n{text:.4000}"))
    }

    /// Checks the whole of standard error.
    #[track_caller]
    pub fn stderr(&self, text: &str) -> &Self {
        self.check(self.output.stderr == text.as_bytes(), &format!("on stderr:\n{text:.4000}"))
    }

    /// Checks that the `hello` example has printed one line from each of `threads`, in any order.
    #[track_caller]
    pub fn greets_from(&self, threads: usize) -> &Self {
        let mut lines: Vec<_> = self.out().lines().map(String::from).collect();
        let mut expected: Vec<_> =
            (0..threads).map(|index| format!("Hello from thread {index} of {threads}")).collect();
        lines.sort_unstable();
        expected.sort_unstable();
        self.check(lines == expected, "one line from each thread")
    }

    /// Checks a part of standard error.
    #[track_caller]
    pub fn stderr_has(&self, text: &str) -> &Self {
        self.check(self.err().contains(text), &format!("within stderr: {text}"))
    }
}
