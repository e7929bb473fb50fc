//! What the device has measured of a `#[bench]`.

use std::fmt;

/// The variable that has the device's half measure, and not only run, each benchmark.
pub const MEASURE: &str = "GPU_RT_TEST_MEASURE";

/// The figures of one call, whose times are nanoseconds.
pub struct Measurement {
    median: f64,
    range: f64,
    bytes: f64,
}

impl Measurement {
    /// The figures in a message from the device, if it has any.
    pub fn read(fields: &[String]) -> Option<Self> {
        let [_, median, range, bytes] = fields else { return None };
        let [median, range, bytes] = [median, range, bytes].map(|field| field.parse().ok());
        Some(Self { median: median?, range: range?, bytes: bytes? })
    }
}

/// As libtest writes them.
impl fmt::Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>14} ns/iter (+/- {})", grouped(self.median), grouped(self.range))?;
        match (self.bytes * 1000.0 / self.median.max(1.0)) as u64 {
            0 => Ok(()),
            megabytes => write!(f, " = {megabytes} MB/s"),
        }
    }
}

/// With two decimals, and commas between the thousands.
fn grouped(number: f64) -> String {
    let mut text = format!("{number:.2}");
    for place in (1..text.len().saturating_sub(5)).rev().step_by(3) {
        text.insert(place, ',');
    }
    text
}

#[test]
fn figures_are_written_as_libtest_does() {
    let text = |median, range, bytes| Measurement { median, range, bytes }.to_string();
    assert_eq!(text(0.251, 999.0, 0.0), "          0.25 ns/iter (+/- 999.00)");
    assert_eq!(text(1234567.0, 1000.0, 4e6), "  1,234,567.00 ns/iter (+/- 1,000.00) = 3240 MB/s");
}
