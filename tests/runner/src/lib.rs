//! Runs tests and benchmarks so that a short or interrupted run still gives results.
//!
//! A [`Runner`] gives each [`Case`] its own process and timeout. It prints each [`Record`] and
//! appends it to a JSON Lines file as soon as the case ends. [`report`] turns that file into the
//! tables and charts of the documentation.

mod case;
pub mod chart;
mod listing;
mod measurement;
mod record;
pub mod report;
mod runner;

pub use crate::{
    case::Case,
    listing::{Variables, list_benchmarks, list_tests, query_program, select_cases},
    measurement::{Measurement, PeerTime, Target, Unit},
    record::{Failure, Outcome, Record, Results},
    runner::Runner,
};
