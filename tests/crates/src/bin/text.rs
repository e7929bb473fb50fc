//! clap, anyhow, serde_json and regex.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use clap::Parser;
use regex::Regex;
use serde::{Deserialize, Serialize};

/// Counts the matches of a pattern in some notes.
#[derive(Parser)]
#[command(name = "text", bin_name = "text")]
struct Options {
    pattern: String,
    /// A file of notes
    #[arg(long)]
    notes: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Note {
    text: String,
    weight: f64,
    #[serde(default)]
    tags: Vec<serde_json::Value>,
}

const NOTES: &str = r#"[
    {"text": "Größe 42 und straße 7", "weight": 1e-7, "tags": [null, {"deep": [[[1]]]}]},
    {"text": "2027-01-02 \u65e5\u672c 42", "weight": 0.30000000000000004}
]"#;

fn main() -> Result<()> {
    let options = Options::parse();
    let notes = match &options.notes {
        Some(path) => {
            std::fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?
        }
        None => NOTES.into(),
    };
    let notes: Vec<Note> = serde_json::from_str(&notes)?;
    let pattern = Regex::new(&options.pattern).context("bad pattern")?;
    let mut counts = BTreeMap::<_, u32>::new();
    for found in notes.iter().flat_map(|note| pattern.find_iter(&note.text)) {
        *counts.entry(found.as_str()).or_default() += 1;
    }
    println!("{}", serde_json::to_string_pretty(&(&counts, &notes))?);
    println!("{}", pattern.replace_all(&notes[0].text, "<$0>"));
    Ok(())
}
