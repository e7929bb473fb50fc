//! Runs cases in order, and publishes each result as soon as it is known.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

use crate::{Case, Outcome, Record, record::Line};

/// Runs cases, and appends their records to a results file.
pub struct Runner {
    results_path: PathBuf,
    results_file: File,
    records: Mutex<Vec<Record>>,
    start: Instant,
}

impl Runner {
    /// Opens `results_path` for appending, and records the description of the `machine`.
    pub fn new(results_path: &Path, machine: &str) -> Result<Self> {
        let results_file = (File::options().create(true).append(true).open(results_path))
            .with_context(|| format!("cannot open `{}`", results_path.display()))?;
        let (records, start) = (Mutex::default(), Instant::now());
        let runner = Self { results_path: results_path.into(), results_file, records, start };
        runner.append_line(&Line::Machine { machine: machine.into() })?;
        println!("{machine}");
        Ok(runner)
    }

    /// Starts `cases` in order, `job_count` at a time. Those that have not finished when this
    /// runner has existed for `time_limit` are skipped.
    pub fn run_cases(&self, cases: &[Case], job_count: usize, time_limit: Duration) -> Result<()> {
        let next_index = AtomicUsize::new(0);
        let run_jobs = || {
            while let Some(case) = cases.get(next_index.fetch_add(1, Relaxed)) {
                let start = Instant::now();
                let outcome = case.run(time_limit.saturating_sub(self.start.elapsed()));
                let seconds = start.elapsed().as_secs_f64();
                self.publish_record(Record { name: case.name.clone(), seconds, outcome })?;
            }
            Ok(())
        };
        thread::scope(|scope| {
            let jobs: Vec<_> = (0..job_count).map(|_| scope.spawn(run_jobs)).collect();
            jobs.into_iter().try_for_each(|job| job.join().expect("a job panicked"))
        })
    }

    /// Prints the totals. The status is a failure if a case failed or was skipped, or if none ran.
    pub fn finish(self) -> ExitCode {
        let records = self.records.into_inner().expect("a job panicked");
        let count = |is_counted: fn(&Outcome) -> bool| {
            records.iter().filter(|record| is_counted(&record.outcome)).count()
        };
        let failed = count(|outcome| matches!(outcome, Outcome::Failed(_)));
        let skipped = count(|outcome| *outcome == Outcome::Skipped);
        let passed = records.len() - failed - skipped;
        let (elapsed, path) = (self.start.elapsed().as_secs(), self.results_path.display());
        println!("\nThe run took {elapsed} s, and its results are in `{path}`.");
        println!("{passed} passed, {failed} failed, {skipped} skipped");
        if passed == records.len() && passed != 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }

    fn publish_record(&self, record: Record) -> Result<()> {
        let mut records = self.records.lock().expect("a job panicked");
        self.append_line(&Line::Case(record.clone()))?;
        // The results file is complete without standard output, whose reader may have exited.
        let _ = writeln!(io::stdout(), "{record}");
        records.push(record);
        Ok(())
    }

    fn append_line(&self, line: &Line) -> Result<()> {
        (&self.results_file)
            .write_all((serde_json::to_string(line)? + "\n").as_bytes())
            .with_context(|| format!("cannot write `{}`", self.results_path.display()))
    }
}
