//! The machine code of a cubin, as `nvdisasm` lists it.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use anyhow::{Context, Result};

use crate::shared::{peer::find_tool, run::capture_stdout};

pub struct Listing {
    /// The lines of each function, by its name.
    functions: HashMap<String, Vec<String>>,
    registers: HashMap<String, usize>,
}

/// An instruction that a loop has this often for each item. An empty one says that it has one item.
pub type Marker = (&'static str, usize);

/// What a kernel costs.
pub struct Code {
    pub registers: usize,
    /// Its instructions, and those of all that it calls.
    pub instructions: usize,
    /// Those among them that reach local memory.
    pub local: usize,
    /// Those that an item takes.
    pub each: Option<f64>,
}

impl Listing {
    pub fn read(cubin: &Path) -> Result<Self> {
        let text = String::from_utf8(capture_stdout(find_tool("nvdisasm")?.arg(cubin))?)?;
        let function = |text: &str| {
            let mut lines = text.lines().map(|line| line.trim().to_owned());
            Some((lines.next()?.split(',').next()?.to_owned(), lines.collect()))
        };
        // The attribute has a function's name, and then its count.
        let registers = |text: &str| {
            let (name, rest) = text.split_once("index@(")?.1.split_once(')')?;
            let count = usize::from_str_radix(rest.split_once("0x")?.1.get(..8)?, 16).ok()?;
            Some((name.to_owned(), count))
        };
        let sections = text.split(".section\t").filter_map(|text| text.strip_prefix(".text."));
        Ok(Self {
            functions: sections.filter_map(function).collect(),
            registers: text.split("EIATTR_REGCOUNT").skip(1).filter_map(registers).collect(),
        })
    }

    /// The costs of the kernel whose name `is_wanted`. Of several, it takes that with most markers.
    pub fn code(&self, is_wanted: impl Fn(&str) -> bool, marker: Option<Marker>) -> Result<Code> {
        let kernels = self.functions.iter().filter(|(name, _)| is_wanted(name));
        let markers = |lines| count(lines, marker.map_or("", |(text, _)| text));
        let largest = kernels.max_by_key(|&(name, lines)| (markers(lines), name));
        let (name, lines) = largest.context("no such kernel")?;
        let mut reached = BTreeSet::from([&**name]);
        let mut pending = vec![lines];
        while let Some(lines) = pending.pop() {
            let callees = lines.iter().filter(|line| line.contains(" CALL."));
            let callees =
                callees.filter_map(|line| target(line)).filter(|name| reached.insert(name));
            pending.extend(callees.filter_map(|name| self.functions.get(name)));
        }
        let reached: Vec<_> =
            reached.into_iter().filter_map(|name| self.functions.get(name)).collect();
        let total = |marker| reached.iter().map(|lines| count(lines, marker)).sum::<usize>();
        Ok(Code {
            registers: *self.registers.get(name).context("the kernel has no count of registers")?,
            instructions: total(""),
            local: total(" LDL") + total(" STL"),
            each: marker.and_then(|marker| for_each_item(lines, marker)),
        })
    }
}

/// The instructions that have `marker`.
fn count(lines: &[String], marker: &str) -> usize {
    let counts = |line: &&String| line.starts_with("/*") && !line.contains(" NOP");
    lines.iter().filter(counts).filter(|line| line.contains(marker)).count()
}

/// The label or the function that a branch or a call goes to.
fn target(line: &str) -> Option<&str> {
    line.split_once("`(")?.1.split(')').next()
}

/// The instructions for each item in the loop that has the fewest.
fn for_each_item(lines: &[String], (marker, times): Marker) -> Option<f64> {
    let looped = |end: usize| {
        let label = format!("{}:", target(&lines[end]).filter(|_| lines[end].contains(" BRA"))?);
        let body = &lines[lines[..end].iter().position(|line| *line == label)?..=end];
        let items = if marker.is_empty() { 1 } else { count(body, marker) / times };
        // A branch to itself ends a kernel, and one back from a warp's slow path is no loop either.
        let is_loop = items != 0 && count(body, "") > 1 && count(body, " ENDCOLLECTIVE") == 0;
        is_loop.then(|| count(body, "") as f64 / items as f64)
    };
    (0..lines.len()).filter_map(looped).min_by(f64::total_cmp)
}
