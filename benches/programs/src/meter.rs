//! Times and counts an operation from within, for a program that takes `CASE SIZE REPEATS ROUNDS`.
//!
//! Each round gives a line on stderr: its nanoseconds, and then what the CPU device has counted.

use core::array;

use crate::platform::{
    env, eprintln,
    io::{self, Write},
    string::String,
    time::Instant,
};

/// The link step has the CPU device count into these.
#[unsafe(export_name = "__gpu_rt_counts")]
static mut COUNTS: [u64; 6] = [0; 6];

fn counts() -> [u64; 6] {
    // SAFETY: the index is in bounds, and no code of the program's writes the array.
    array::from_fn(|kind| unsafe { (&raw const COUNTS[kind]).read_volatile() })
}

pub struct Meter {
    pub case: String,
    pub size: usize,
    repeats: usize,
    rounds: usize,
}

impl Meter {
    pub fn new() -> Self {
        let argument = |index| env::args().nth(index).expect("an argument is missing");
        let [size, repeats, rounds] =
            [2, 3, 4].map(|index| argument(index).parse().expect("not a number"));
        Self { case: argument(1), size, repeats, rounds }
    }

    /// Calls `operation` with the number of each repeat.
    pub fn time(&self, mut operation: impl FnMut(usize)) {
        self.time_with(|_| (), |(), repeat| operation(repeat));
    }

    /// [`Self::time`] with a state, which `prepare` makes for each round from the repeats.
    pub fn time_with<S>(
        &self,
        prepare: impl Fn(usize) -> S,
        mut operation: impl FnMut(&mut S, usize),
    ) {
        for _ in 0..self.rounds {
            let mut state = prepare(self.repeats);
            let (start, before) = (Instant::now(), counts());
            (0..self.repeats).for_each(|repeat| operation(&mut state, repeat));
            let after = counts();
            // The host serves all writes in one order, so this waits for a file's too.
            io::stdout().flush().expect("cannot flush stdout");
            let time = start.elapsed().as_nanos();
            let [a, b, c, d, e, f] = array::from_fn(|kind| after[kind] - before[kind]);
            eprintln!("{time} {a} {b} {c} {d} {e} {f}");
        }
    }
}
