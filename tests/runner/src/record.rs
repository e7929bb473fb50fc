//! The results file: JSON Lines, with one line for the machine and one for each case.

use std::{fmt, fs, iter, path::Path};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::Measurement;

/// Why a case failed, and how to run it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// The exit status, or the timeout that expired.
    pub reason: String,
    /// A shell command that repeats the case.
    pub command: String,
    /// The end of the case's standard output.
    pub stdout: String,
    /// The end of the case's standard error.
    pub stderr: String,
}

/// How a case ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    /// A test passed.
    Passed,
    /// A benchmark finished.
    Measured(Measurement),
    /// The case failed or exceeded its timeout.
    Failed(Failure),
    /// The run's deadline passed before the case could finish.
    Skipped,
}

/// The result of one case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The case's name, which starts with its group, as in `regions/sum`.
    pub name: String,
    /// The wall-clock time of the case's process.
    pub seconds: f64,
    /// How it ended.
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:40} ", self.name)?;
        match &self.outcome {
            Outcome::Passed => write!(f, "ok ({:.1} s)", self.seconds),
            Outcome::Skipped => f.write_str("SKIPPED: the run's deadline has passed"),
            Outcome::Measured(measurement) => {
                let labels = ["", "", "", "host ", "target ", ""];
                let cells = iter::zip(labels, measurement.format_cells())
                    .filter(|(_, cell)| !cell.is_empty())
                    .map(|(label, cell)| format!("{label}{cell}"));
                f.write_str(&cells.collect::<Vec<_>>().join(" | "))
            }
            Outcome::Failed(Failure { reason, command, stdout, stderr }) => {
                write!(f, "FAILED: {reason}\n    repeat with: {command}")?;
                let lines = stdout.lines().chain(stderr.lines());
                lines.filter(|line| !line.is_empty()).try_for_each(|line| write!(f, "\n    {line}"))
            }
        }
    }
}

/// One line of the file.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Line {
    Machine { machine: String },
    Case(Record),
}

/// The contents of a results file.
#[derive(Debug, Default)]
pub struct Results {
    /// A description of the machine of the last run.
    pub machine: String,
    /// The last record of each case, in the order in which the cases first ran.
    pub records: Vec<Record>,
}

impl Results {
    /// Reads the file at `path`. An unterminated last line, from a run that was killed, is ignored.
    pub fn read(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path)
            .with_context(|| format!("cannot read `{}`", path.display()))?;
        let mut results = Self::default();
        for (index, line) in text.split_inclusive('\n').enumerate() {
            match serde_json::from_str(line) {
                Ok(Line::Machine { machine }) => results.machine = machine,
                Ok(Line::Case(record)) => results.insert_record(record),
                Err(_) if !line.ends_with('\n') => {}
                Err(error) => {
                    let location = format!("`{}`, line {}", path.display(), index + 1);
                    return Err(error).context(format!("{location} is not a result"));
                }
            }
        }
        Ok(results)
    }

    fn insert_record(&mut self, record: Record) {
        match self.records.iter_mut().find(|earlier| earlier.name == record.name) {
            Some(_) if record.outcome == Outcome::Skipped => {}
            Some(earlier) => *earlier = record,
            None => self.records.push(record),
        }
    }
}
