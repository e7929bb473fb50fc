//! Writes a run's results into a Markdown page, as tables and charts.
//!
//! The page marks each generated section with `<!-- begin GROUP -->` and `<!-- end GROUP -->`.
//! `GROUP` is `summary`, or the first component of the cases' names.

use std::{fs, iter, path::Path};

use anyhow::{Context, Result, ensure};

use crate::{
    Measurement, Outcome, Record, Results,
    chart::{Bar, render_chart},
};

const BEGIN_MARKER: &str = "<!-- begin ";

/// Replaces each generated section of the page at `page_path`, and writes `GROUP.svg` beside it.
/// Nothing is written if a section has no results.
pub fn update_page(page_path: &Path, results: &Results) -> Result<()> {
    let page = fs::read_to_string(page_path)
        .with_context(|| format!("cannot read `{}`", page_path.display()))?;
    let (mut remaining, mut updated, mut files) = (&*page, String::new(), Vec::new());
    while let Some((before, after)) = remaining.split_once(BEGIN_MARKER) {
        let (group, after) = after.split_once(" -->").context("a begin marker has no `-->`")?;
        let end_marker = format!("<!-- end {group} -->");
        (_, remaining) = after
            .split_once(&end_marker)
            .with_context(|| format!("`{}` has no `{end_marker}`", page_path.display()))?;
        let section = if group == "summary" {
            render_summary(results)
        } else {
            let records = select_group(results, group);
            ensure!(!records.is_empty(), "the results have no case in the group `{group}`");
            let heading = format!("Time, as a multiple of the target.\n{}", results.machine);
            let bars: Vec<_> = records.iter().filter_map(make_bar).collect();
            let chart_name = format!("{group}.svg");
            files.push((page_path.with_file_name(&chart_name), render_chart(&heading, &bars)));
            format!("### `{group}/`\n\n![Times as multiples of the targets]({chart_name})\n\n")
                + &render_table(&records)
        };
        updated += &format!("{before}{BEGIN_MARKER}{group} -->\n\n{section}\n{end_marker}");
    }
    files.push((page_path.into(), updated + remaining));
    files.into_iter().try_for_each(|(path, contents)| {
        fs::write(&path, contents).with_context(|| format!("cannot write `{}`", path.display()))
    })
}

/// The records of `group`, sorted by name, each with its name within the group.
fn select_group<'r>(results: &'r Results, group: &str) -> Vec<(&'r str, &'r Outcome)> {
    let select = |Record { name, outcome, .. }: &'r Record| {
        Some((name.strip_prefix(group)?.strip_prefix('/')?, outcome))
    };
    let mut records: Vec<_> = results.records.iter().filter_map(select).collect();
    records.sort_by_key(|&(name, _)| name);
    records
}

fn render_summary(results: &Results) -> String {
    let mut groups: Vec<_> =
        results.records.iter().filter_map(|record| Some(record.name.split_once('/')?.0)).collect();
    groups.sort_unstable();
    groups.dedup();
    let rows = groups.into_iter().map(|group| {
        let records = select_group(results, group);
        let count = |is_counted: &dyn Fn(&Outcome) -> bool| {
            records.iter().filter(|(_, outcome)| is_counted(outcome)).count()
        };
        let count_verdicts = |is_met| {
            count(&|outcome| matches!(outcome, Outcome::Measured(measurement) if measurement.meets_target() == Some(is_met)))
        };
        let counts = [
            records.len(),
            count(&|outcome| matches!(outcome, Outcome::Failed(_))),
            count(&|outcome| *outcome == Outcome::Skipped),
            count_verdicts(true),
            count_verdicts(false),
        ];
        iter::once(format!("`{group}`")).chain(counts.map(|count| count.to_string())).collect()
    });
    let headings = ["Group", "Cases", "Failed", "Skipped", "Targets met", "Targets missed"];
    format!("{}\n\n{}", results.machine, render_markdown(&headings, rows))
}

fn render_table(records: &[(&str, &Outcome)]) -> String {
    let rows = records.iter().map(|(name, outcome)| {
        let make_status_cells = |status: &str| ["", "", "", "", "", status].map(String::from);
        let cells = match outcome {
            Outcome::Measured(measurement) => measurement.format_cells(),
            Outcome::Passed => make_status_cells("passed"),
            Outcome::Failed(failure) => make_status_cells(&format!("FAILED: {}", failure.reason)),
            Outcome::Skipped => make_status_cells("skipped"),
        };
        iter::once(format!("`{name}`")).chain(cells).collect()
    });
    render_markdown(&[&["Case"], &Measurement::HEADINGS[..]].concat(), rows)
}

fn render_markdown(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let header = [headings.to_vec(), vec!["---"; headings.len()]];
    let header = header.into_iter().map(|cells| cells.join(" | "));
    let escape = |cells: Vec<String>| cells.into_iter().map(|cell| cell.replace('|', "\\|"));
    let rows = rows.map(|cells| escape(cells).collect::<Vec<_>>().join(" | "));
    header.chain(rows).map(|line| format!("| {line} |\n")).collect()
}

fn make_bar((name, outcome): &(&str, &Outcome)) -> Option<Bar> {
    let Outcome::Measured(measurement) = outcome else { return None };
    let (time, limit) = (measurement.time, measurement.get_time_limit()?);
    let [time_text, limit_text] = [time, limit].map(|time| measurement.unit.format_time(time));
    Some(Bar {
        label: name.to_string(),
        ratio: time.div_duration_f64(limit),
        note: format!("{time_text}; target {limit_text}"),
    })
}
