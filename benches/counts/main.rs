//! Counts what needs no GPU: the code of kernels beside CUDA C++'s, and what operations execute.
//!
//! ```console
//! $ cargo bench --bench counts [-- FILTER]
//! ```
//!
//! `docs/benchmarks.md` describes the method.

#[path = "../shared/mod.rs"]
mod shared;

mod executed;
mod kernels;
mod listing;

use anyhow::Result;

fn main() -> Result<()> {
    let Some(filter) = shared::get_filter() else { return Ok(()) };
    executed::report(&filter)?;
    kernels::report(&filter)
}
