//! libtest's command line.

use std::{
    env,
    ffi::OsString,
    io::{self, IsTerminal},
    num::NonZero,
};

use clap::{ColorChoice, Parser};

use super::Test;
use crate::flags;

/// Runs tests on the device, one after another.
#[derive(Parser)]
#[command(name = "cargo gpu-rt test --", no_binary_name = true, args_override_self = true)]
pub struct Options {
    /// Run only the tests whose names contain one of these
    filters: Vec<String>,
    /// Leave out the tests whose names contain this
    #[arg(long, value_name = "FILTER")]
    skip: Vec<String>,
    /// Match whole names
    #[arg(long)]
    exact: bool,
    /// Run only the ignored tests
    #[arg(long, conflicts_with = "include_ignored")]
    ignored: bool,
    /// Run the ignored tests too
    #[arg(long)]
    include_ignored: bool,
    /// Measure the benchmarks, and run no tests
    #[arg(long)]
    pub bench: bool,
    /// List the tests, and run none
    #[arg(long)]
    pub list: bool,
    /// Let each test's output through as it comes
    #[arg(long, alias = "nocapture")]
    no_capture: bool,
    /// Show the output of the tests that pass too
    #[arg(long)]
    pub show_output: bool,
    /// Print one character for each test
    #[arg(long, short)]
    quiet: bool,
    /// How to report each test
    #[arg(long, value_parser = ["pretty", "terse"])]
    format: Option<String>,
    /// When to colour the report
    #[arg(long, default_value = "auto")]
    color: ColorChoice,
    /// Has no effect, since a test that panics would end any that ran beside it
    #[arg(long, value_name = "N")]
    test_threads: Option<NonZero<usize>>,
}

impl Options {
    pub fn read(args: &[OsString]) -> Self {
        Self::try_parse_from(args).unwrap_or_else(|error| flags::exit_with(&error))
    }

    pub fn selects(&self, test: &Test) -> bool {
        let matches = |filter: &String| {
            if self.exact { test.name == *filter } else { test.name.contains(filter) }
        };
        (self.filters.is_empty() || self.filters.iter().any(matches))
            && !self.skip.iter().any(matches)
            && (!self.ignored || test.ignore.is_some())
    }

    pub fn ignores(&self, test: &Test) -> bool {
        (test.ignore.is_some() && !self.ignored && !self.include_ignored)
            || (self.bench && test.kind == "test")
    }

    pub fn captures(&self) -> bool {
        !self.no_capture && env::var_os("RUST_TEST_NOCAPTURE").is_none_or(|value| value == "0")
    }

    pub fn is_terse(&self) -> bool {
        self.format.as_ref().map_or(self.quiet, |format| format == "terse")
    }

    pub fn is_colored(&self) -> bool {
        match self.color {
            ColorChoice::Auto => self.captures() && io::stdout().is_terminal(),
            choice => choice == ColorChoice::Always,
        }
    }
}
