//! What a `#[bench]` is given.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

/// A sample has as many calls as take this long, which dwarfs the step of any device's clock.
const SAMPLE: Duration = Duration::from_millis(1);
const SAMPLES: usize = 50;

/// After this long, a slow benchmark makes do with the samples that it has.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Bencher {
    pub bytes: u64,
    measures: bool,
    /// The nanoseconds of a call in each sample, in rising order.
    times: Vec<f64>,
}

impl Bencher {
    /// Unless it `measures`, it calls the body once, as under `cargo test`.
    pub(crate) fn new(measures: bool) -> Self {
        Self { bytes: 0, measures, times: Vec::new() }
    }

    pub fn iter<T, F: FnMut() -> T>(&mut self, mut body: F) {
        let mut time = |calls: u64| {
            let start = Instant::now();
            (0..calls).for_each(|_| drop(black_box(body())));
            start.elapsed()
        };
        time(1);
        if self.measures {
            self.measure(&mut time);
        }
    }

    fn measure(&mut self, time: &mut dyn FnMut(u64) -> Duration) {
        let mut calls = 1;
        while time(calls) < SAMPLE && calls < 1 << 32 {
            calls *= 2;
        }
        let start = Instant::now();
        self.times.clear();
        while self.times.len() < SAMPLES && start.elapsed() < PATIENCE {
            let time = time(calls).as_nanos() as f64 / calls as f64;
            self.times.insert(self.times.partition_point(|&other| other < time), time);
        }
    }

    /// The median, the range without the outer twentieths, and the bytes of a call.
    pub(crate) fn figures(&self) -> [String; 3] {
        let at = |index: usize| self.times.get(index).copied().unwrap_or(0.0);
        let (count, outer) = (self.times.len(), self.times.len() / 20);
        let range = at(count.saturating_sub(outer + 1)) - at(outer);
        [at(count / 2).to_string(), range.to_string(), self.bytes.to_string()]
    }
}
