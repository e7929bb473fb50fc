//! The result of one benchmark case: its time, the times of its peers, and its target.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How the times of a [`Measurement`] are displayed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// As a duration.
    #[default]
    Time,
    /// As GB/s, for this many bytes.
    Bytes(u64),
    /// As millions per second, for this many operations.
    Operations(u64),
}

impl Unit {
    /// Formats `time` to three significant digits.
    pub fn format_time(self, time: Duration) -> String {
        let seconds = time.as_secs_f64();
        let (value, symbol) = match self {
            Self::Bytes(byte_count) => (byte_count as f64 / seconds / 1e9, "GB/s"),
            Self::Operations(count) => (count as f64 / seconds / 1e6, "M/s"),
            Self::Time if seconds >= 1.0 => (seconds, "s"),
            Self::Time if seconds >= 1e-3 => (seconds * 1e3, "ms"),
            Self::Time if seconds >= 1e-6 => (seconds * 1e6, "µs"),
            Self::Time => return format!("{} ns", time.as_nanos()),
        };
        let decimals = (2.0 - (value * 1.0005).log10().floor()).clamp(0.0, 9.0) as usize;
        format!("{value:.decimals$} {symbol}")
    }

    /// The time at which this unit displays `rate`, in GB/s or M/s. [`Self::Time`] has no rate.
    pub fn get_time_at_rate(self, rate: f64) -> Option<Duration> {
        match self {
            Self::Bytes(byte_count) => Some(byte_count as f64 / rate / 1e9),
            Self::Operations(count) => Some(count as f64 / rate / 1e6),
            Self::Time => None,
        }
        .map(Duration::from_secs_f64)
    }
}

/// What a case must achieve. A relative target refers to the first peer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// The case has no target.
    #[default]
    None,
    /// At most this time.
    MaxTime(Duration),
    /// At least this rate, in the measurement's [`Unit`].
    MinRate(f64),
    /// At most this multiple of the peer's time.
    MaxRatio(f64),
    /// At least this many times as fast as the peer.
    MinSpeedup(f64),
    /// At most this much longer than the peer.
    MaxOverhead(Duration),
}

/// The time that another implementation takes for the same work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PeerTime {
    /// The implementation.
    pub name: String,
    /// Its time.
    pub time: Duration,
    /// Whether `time` is from this run, rather than a figure recorded earlier on an H100.
    pub is_measured: bool,
}

impl PeerTime {
    /// A peer that was timed in this run.
    pub fn measured(name: impl Into<String>, time: Duration) -> Self {
        Self { name: name.into(), time, is_measured: true }
    }

    /// A peer whose time was recorded earlier.
    pub fn recorded(name: impl Into<String>, time: Duration) -> Self {
        Self { name: name.into(), time, is_measured: false }
    }
}

/// The result of one benchmark case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// The input size, as text.
    pub size: String,
    /// How all times are displayed.
    pub unit: Unit,
    /// gpu-rt's time.
    pub time: Duration,
    /// The peers, most relevant first.
    pub peers: Vec<PeerTime>,
    /// The time of the same source under a plain `cargo run`.
    pub host_time: Option<Duration>,
    /// What `time` must achieve.
    pub target: Target,
}

impl Measurement {
    /// The headings of [`Self::format_cells`].
    pub const HEADINGS: [&str; 6] = ["Size", "gpu-rt", "Peers", "Host", "Target", "Verdict"];

    /// The longest time that meets the target, unless there is no target or its peer is missing.
    pub fn get_time_limit(&self) -> Option<Duration> {
        let peer_time = self.peers.first().map(|peer| peer.time);
        match self.target {
            Target::None => None,
            Target::MaxTime(limit) => Some(limit),
            Target::MinRate(rate) => self.unit.get_time_at_rate(rate),
            Target::MaxRatio(ratio) => Some(peer_time?.mul_f64(ratio)),
            Target::MinSpeedup(speedup) => Some(peer_time?.div_f64(speedup)),
            Target::MaxOverhead(overhead) => Some(peer_time? + overhead),
        }
    }

    /// Whether the target is met, if that can be decided.
    pub fn meets_target(&self) -> Option<bool> {
        self.get_time_limit().map(|limit| self.time <= limit)
    }

    /// The cells of a table row. A recorded peer is marked with `†`, and a missing value is empty.
    pub fn format_cells(&self) -> [String; 6] {
        let format_peer = |peer: &PeerTime| {
            let marker = if peer.is_measured { "" } else { "†" };
            format!("{} {}{marker}", peer.name, self.unit.format_time(peer.time))
        };
        let verdict = self.meets_target().map(|is_met| if is_met { "met" } else { "MISSED" });
        [
            self.size.clone(),
            self.unit.format_time(self.time),
            self.peers.iter().map(format_peer).collect::<Vec<_>>().join("; "),
            self.host_time.map(|time| self.unit.format_time(time)).unwrap_or_default(),
            self.format_target(),
            verdict.unwrap_or_default().into(),
        ]
    }

    fn format_target(&self) -> String {
        let limit = self.get_time_limit().map(|limit| self.unit.format_time(limit));
        match self.target {
            Target::None => String::new(),
            Target::MaxTime(_) => format!("≤ {}", limit.unwrap_or_default()),
            Target::MinRate(_) => format!("≥ {}", limit.unwrap_or_default()),
            Target::MaxRatio(ratio) => format!("≤ {ratio} × peer"),
            Target::MinSpeedup(speedup) => format!("{speedup} × as fast"),
            Target::MaxOverhead(overhead) => format!("≤ peer + {overhead:?}"),
        }
    }
}
