//! What one iteration of a benchmark does, for gpu-rt and for CUDA alike.

use std::{fmt, time::Duration};

/// The threads of a block, in every grid that has as many.
const BLOCK: u32 = 256;

/// The size that stands for the nine powers of two from 16 B to 4 KiB.
pub const MIXED: u64 = 0;

/// What each thread does. `benches/programs` has a program for each.
#[derive(Clone, Copy)]
pub enum Program {
    Empty,
    Calls { rounds: u64 },
    Lines { rounds: u64 },
    Format,
    Read { bytes: u64 },
    Blocks { size: u64, timed: Timed },
    Pairs { rounds: u64 },
}

/// Which of the two launches of [`Program::Blocks`] count.
#[derive(Clone, Copy)]
pub enum Timed {
    Allocating,
    Freeing,
    Both,
}

/// A program and its grid.
#[derive(Clone, Copy)]
pub struct Workload {
    pub program: Program,
    pub threads: u32,
    /// Whether the program is the one of its name in C.
    pub in_c: bool,
}

impl Workload {
    /// The program's name and its argument.
    pub fn command(self) -> (&'static str, u64) {
        match self.program {
            Program::Empty => ("empty", 0),
            Program::Calls { rounds } => ("calls", rounds),
            Program::Lines { rounds } => ("lines", rounds),
            Program::Format => ("format", 0),
            Program::Read { bytes } => ("read", bytes),
            Program::Blocks { size, .. } => ("blocks", size),
            Program::Pairs { rounds } => ("pairs", rounds),
        }
    }

    /// The number of blocks, and the threads of each.
    pub fn grid(self) -> (u32, u32) {
        (self.threads.div_ceil(BLOCK), self.threads.min(BLOCK))
    }

    /// The calls, lines, bytes, blocks or pairs of an iteration.
    pub fn operations(self) -> u64 {
        let each = match self.program {
            Program::Calls { rounds } | Program::Lines { rounds } | Program::Pairs { rounds } => {
                rounds
            }
            Program::Read { bytes } => bytes,
            Program::Empty | Program::Format | Program::Blocks { .. } => 1,
        };
        each * u64::from(self.threads)
    }

    /// The launches of an iteration.
    pub fn launches(self) -> usize {
        if matches!(self.program, Program::Blocks { .. }) { 2 } else { 1 }
    }

    /// The time of an iteration, given a way to get that of the next launch.
    pub fn iterate<E>(
        self,
        mut launch: impl FnMut() -> Result<Duration, E>,
    ) -> Result<Duration, E> {
        let Program::Blocks { timed, .. } = self.program else { return launch() };
        let (allocating, freeing) = (launch()?, launch()?);
        Ok(match timed {
            Timed::Allocating => allocating,
            Timed::Freeing => freeing,
            Timed::Both => allocating + freeing,
        })
    }

    /// As much of this as the CPU device does in a moment.
    pub fn for_cpu(self) -> Self {
        let mut program = self.program;
        if let Program::Calls { rounds: amount }
        | Program::Lines { rounds: amount }
        | Program::Pairs { rounds: amount }
        | Program::Read { bytes: amount } = &mut program
        {
            *amount = amount.div_ceil(16);
        }
        let threads = (self.threads / 256).max(1).next_multiple_of(BLOCK).min(self.threads);
        Self { program, threads, ..self }
    }

    /// As much of this as CUDA does in a moment, if it has a counterpart.
    pub fn for_cuda(self) -> Option<Self> {
        match self.program {
            Program::Calls { .. } | Program::Read { .. } => None,
            Program::Blocks { .. } => Some(Self { threads: self.threads / 8, ..self }),
            _ => Some(self),
        }
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let threads = self.threads;
        match self.program {
            Program::Read { bytes } => write!(f, "{} MiB", bytes >> 20),
            _ => write!(f, "{threads} × {}", self.operations() / u64::from(threads)),
        }
    }
}
