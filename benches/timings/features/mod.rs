//! Each feature through each interface: `no_std`, `std`, C and the host library.

mod embedding;
mod operations;
mod processes;

use gpu_rt_runner::Unit;

use crate::Benchmark;

pub fn list_benchmarks() -> Vec<Benchmark> {
    let groups =
        [processes::list_benchmarks, operations::list_benchmarks, embedding::list_benchmarks];
    groups.into_iter().flat_map(|list_group| list_group()).collect()
}

fn format_case_name(operation: &str, interface: &str, size: &str) -> String {
    format!("features/{operation}/{}/{interface}", size.replace(' ', "-"))
}

/// An operation that moves 1 MiB or more is reported as a rate.
fn choose_unit(byte_count: usize) -> Unit {
    if byte_count >= 1 << 20 { Unit::Bytes(byte_count as u64) } else { Unit::Time }
}
