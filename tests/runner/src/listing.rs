//! Asks a test or benchmark executable for its cases.

use std::{
    ffi::OsString,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use crate::Case;

/// Environment variables that a listing and each of its cases get.
pub type Variables<'v> = &'v [(&'v str, OsString)];

/// The cases of `program`, which has libtest's command line, whose names contain one of `filters`.
/// An empty `filters` selects all. Each name gets the prefix `test/`.
pub fn list_tests(
    program: &Path,
    variables: Variables,
    filters: &[String],
    timeout: Duration,
) -> Result<Vec<Case>> {
    let listing = query_program(program, "--list", variables)?;
    let names = listing.lines().filter_map(|line| line.strip_suffix(": test"));
    let make_case = |name: &str| {
        Case::test(format!("test/{name}"), program, timeout).args(["--exact", name]).envs(variables)
    };
    Ok(select_cases(names.map(make_case), filters))
}

/// The cases of `program`, which has the command line of the `timings` benchmark, whose names
/// contain one of `filters`. An empty `filters` selects all.
pub fn list_benchmarks(
    program: &Path,
    variables: Variables,
    filters: &[String],
) -> Result<Vec<Case>> {
    let parse_case = |line: &str| {
        let (seconds, name) = line.split_once(' ')?;
        let timeout = Duration::from_secs(seconds.parse().ok()?);
        Some(Case::benchmark(name, program, timeout).args(["--exact", name]).envs(variables))
    };
    let listing = query_program(program, "--list", variables)?;
    let cases: Option<Vec<_>> = listing.lines().map(parse_case).collect();
    let cases =
        cases.with_context(|| format!("cannot parse the cases of `{}`", program.display()))?;
    Ok(select_cases(cases, filters))
}

/// The standard output of `program FLAG`, which must succeed within a minute.
pub fn query_program(program: &Path, flag: &str, variables: Variables) -> Result<String> {
    let mut command = Command::new("timeout");
    command.args(["--signal=KILL", "60"]).arg(program).arg(flag).envs(variables.iter().cloned());
    let output = command.stderr(Stdio::inherit()).output().context("cannot run `timeout`")?;
    ensure!(output.status.success(), "`{} {flag}` failed ({})", program.display(), output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// The `cases` whose names contain one of `filters`. An empty `filters` selects all.
pub fn select_cases(cases: impl IntoIterator<Item = Case>, filters: &[String]) -> Vec<Case> {
    let is_selected =
        |case: &Case| filters.is_empty() || filters.iter().any(|filter| case.name.contains(filter));
    cases.into_iter().filter(is_selected).collect()
}
