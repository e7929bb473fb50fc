//! Counts the primes below a limit. Under `mpirun` or `srun`, each rank takes a share of the numbers
//! and a GPU of its own, and the counts add up to the whole.
//!
//! ```console
//! $ cargo gpu-rt build --release --example primes --artifact-dir out
//! $ mpirun -n 4 gpu-rt run out/primes.ptx 100000000
//! ```

use std::{env, process::ExitCode};

use gpu_rt::par;

/// Where launchers put a process's rank and the number of ranks. An `mpirun` within a job of
/// Slurm's hands down Slurm's as well, so those come last.
const LAUNCHERS: [[&str; 2]; 3] = [
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"],
    ["PMI_RANK", "PMI_SIZE"],
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS"],
];

fn main() -> ExitCode {
    let Some(limit) = env::args().nth(1).and_then(|limit| limit.parse::<u32>().ok()) else {
        eprintln!("usage: primes LIMIT");
        return ExitCode::from(2);
    };
    let (rank, ranks) = place().unwrap_or((0, 1));
    let [start, end] = [rank, rank + 1].map(|rank| (u64::from(limit) * rank / ranks) as u32);
    let primes = par::iter(start..end).filter(|&number| is_prime(number)).count();
    println!("rank {rank} of {ranks}: {primes} primes in {start}..{end}");
    ExitCode::SUCCESS
}

/// This process's rank and the number of ranks, if a launcher has started it.
fn place() -> Option<(u64, u64)> {
    let number = |name| env::var(name).ok()?.parse().ok();
    LAUNCHERS.into_iter().find_map(|[rank, ranks]| Some((number(rank)?, number(ranks)?)))
}

fn is_prime(number: u32) -> bool {
    number > 1 && (2..=number.isqrt()).all(|factor| !number.is_multiple_of(factor))
}
