//! Prints results in libtest's format, which people and tools know.

use std::{io, time::Instant};

use clap::builder::styling::AnsiColor::{self, Green, Red, Yellow};

use super::{Options, Test, bench::Measurement};
use crate::signals;

/// How many results the terse format puts on a line.
const COLUMNS: usize = 87;

pub struct Report<'a> {
    options: &'a Options,
    total: usize,
    filtered_out: usize,
    started: Instant,
    ignored: usize,
    measured: usize,
    /// The name and the output of each.
    successes: Vec<(&'a str, Vec<u8>)>,
    failures: Vec<(&'a str, Vec<u8>)>,
    column: usize,
}

/// Prints at once, since the line may stay open while a test runs.
fn show(text: impl AsRef<[u8]>) -> io::Result<()> {
    signals::write_all(io::stdout(), text.as_ref(), false)
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

impl<'a> Report<'a> {
    pub fn new(options: &'a Options, total: usize, filtered_out: usize) -> Self {
        let (successes, failures) = Default::default();
        Self {
            options,
            total,
            filtered_out,
            started: Instant::now(),
            ignored: 0,
            measured: 0,
            successes,
            failures,
            column: 0,
        }
    }

    pub fn list(&self, tests: &[&Test]) -> io::Result<()> {
        tests.iter().try_for_each(|test| show(format!("{}: {}\n", test.name, test.kind)))?;
        if self.options.is_terse() {
            return Ok(());
        }
        let [plain, benchmarks] = ["test", "benchmark"]
            .map(|kind| count(tests.iter().filter(|test| test.kind == kind).count(), kind));
        show(format!("{}{plain}, {benchmarks}\n", if tests.is_empty() { "" } else { "\n" }))
    }

    pub fn begin(&self) -> io::Result<()> {
        show(format!("\nrunning {}\n", count(self.total, "test")))
    }

    pub fn announce(&self, test: &Test) -> io::Result<()> {
        if self.options.is_terse() {
            return Ok(());
        }
        let expects_panic = test.should_panic.is_some() && !self.options.ignores(test);
        show(format!(
            "test {}{} ... ",
            test.name,
            if expects_panic { " - should panic" } else { "" }
        ))
    }

    pub fn ignored(&mut self, test: &Test) -> io::Result<()> {
        self.ignored += 1;
        match test.ignore.as_deref().unwrap_or_default() {
            "" => self.mark("ignored", "i", Yellow),
            reason => self.mark(&format!("ignored, {reason}"), "i", Yellow),
        }
    }

    pub fn measured(&mut self, test: &Test, measurement: &Measurement) -> io::Result<()> {
        self.measured += 1;
        if self.options.is_terse() {
            self.end_line()?;
            show(format!("test {} ... ", test.name))?;
        }
        show(format!("{}: {measurement}\n", self.paint("bench", AnsiColor::Cyan)))
    }

    pub fn finished(
        &mut self,
        test: &'a Test,
        failure: Option<String>,
        mut output: Vec<u8>,
    ) -> io::Result<()> {
        let Some(note) = failure else {
            self.successes
                .push((&test.name, if self.options.show_output { output } else { Vec::new() }));
            return self.mark("ok", ".", Green);
        };
        if self.options.is_terse() {
            self.end_line()?;
            show(format!("{} --- ", test.name))?;
        }
        if !note.is_empty() {
            output.extend(format!("note: {note}").bytes());
        }
        self.failures.push((&test.name, output));
        show(self.paint("FAILED", Red) + "\n")
    }

    fn mark(&mut self, word: &str, letter: &str, color: AnsiColor) -> io::Result<()> {
        if !self.options.is_terse() {
            return show(self.paint(word, color) + "\n");
        }
        show(self.paint(letter, color))?;
        self.column += 1;
        if self.column == COLUMNS { self.end_line() } else { Ok(()) }
    }

    fn end_line(&mut self) -> io::Result<()> {
        let done = self.successes.len() + self.failures.len() + self.ignored;
        if std::mem::take(&mut self.column) == 0 {
            Ok(())
        } else {
            show(format!(" {done}/{}\n", self.total))
        }
    }

    fn paint(&self, word: &str, color: AnsiColor) -> String {
        let style = color.on_default();
        if self.options.is_colored() { format!("{style}{word}{style:#}") } else { word.into() }
    }

    /// Prints the summary, and says whether no test has failed.
    pub fn conclude(&self) -> io::Result<bool> {
        if self.options.show_output {
            section("successes", &self.successes)?;
        }
        let success = self.failures.is_empty();
        if !success {
            section("failures", &self.failures)?;
        }
        let verdict = if success { self.paint("ok", Green) } else { self.paint("FAILED", Red) };
        let Self { ignored, measured, filtered_out, .. } = self;
        let (passed, failed, seconds) =
            (self.successes.len(), self.failures.len(), self.started.elapsed().as_secs_f64());
        show(format!(
            "\ntest result: {verdict}. {passed} passed; {failed} failed; {ignored} ignored; {measured} measured; \
             {filtered_out} filtered out; finished in {seconds:.2}s\n\n"
        ))?;
        Ok(success)
    }
}

fn section(title: &str, tests: &[(&str, Vec<u8>)]) -> io::Result<()> {
    show(format!("\n{title}:\n"))?;
    for (index, (name, output)) in tests.iter().filter(|(_, output)| !output.is_empty()).enumerate()
    {
        let gap = if index == 0 { "\n" } else { "" };
        show(format!("{gap}---- {name} stdout ----\n{}\n", String::from_utf8_lossy(output)))?;
    }
    show(format!("\n{title}:\n"))?;
    tests.iter().try_for_each(|(name, _)| show(format!("    {name}\n")))
}
