//! Counts the matches of a pattern in a text.

use std::{collections::BTreeMap, env, error::Error};

fn main() -> Result<(), Box<dyn Error>> {
    let pattern = regex::Regex::new(&env::args().nth(1).unwrap_or(r"\w+".into()))?;
    let text = env::args().nth(2).unwrap_or("to be or not to be".into());
    // The benchmark edits here.
    let mut counts = BTreeMap::<_, u32>::new();
    for found in pattern.find_iter(&text) {
        *counts.entry(found.as_str()).or_default() += 1;
    }
    for (word, count) in counts {
        println!("{count} {word}");
    }
    Ok(())
}
