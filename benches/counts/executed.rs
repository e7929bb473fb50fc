//! What one operation executes, as the CPU device counts it.

use std::array;

use anyhow::Result;
use gpu_rt_host::DeviceId;

use crate::shared::{
    Device, print_table,
    run::{make_bench_command, run_metered},
};

const REPEATS: usize = 1024;

const ALL: &[&str] = &["no_std", "std", "c"];

/// The case, its programs and its size. None of them waits, since polls would count too.
const CASES: &[(&str, &[&str], usize)] = &[
    ("print", &["no_std", "std", "threads", "c"], 32),
    ("print-text", ALL, 200),
    ("write", &["c"], 32),
    ("allocate", ALL, 64),
    ("copy", ALL, 4096),
    ("fill", ALL, 4096),
    ("lock", &["threads"], 1),
    ("send", &["threads"], 1),
    ("sin", &["std", "c"], 1),
    ("exp", &["std"], 1),
    ("ln", &["std"], 1),
    ("pow", &["std"], 1),
    ("acos", &["std"], 1),
    ("hypot", &["std"], 1),
    ("cbrt", &["std"], 1),
];

pub fn report(filter: &str) -> Result<()> {
    let mut rows = Vec::new();
    for &(case, programs, size) in CASES {
        for program in programs {
            let name = format!("{case}/{program}");
            if name.contains(filter) {
                let command = make_bench_command(program, Device(DeviceId::Cpu))?;
                let round = &run_metered(command, case, size, REPEATS, 1)?[0];
                rows.push(array::from_fn(|column| match column {
                    0 => name.clone(),
                    _ => format!("{:.0}", round[column] as f64 / REPEATS as f64),
                }));
            }
        }
    }
    let headings =
        ["Operation", "Instructions", "Calls", "Accesses", "Atomic loads", "Updates", "Fences"];
    if !rows.is_empty() {
        print_table(headings, rows.into_iter());
    }
    Ok(())
}
