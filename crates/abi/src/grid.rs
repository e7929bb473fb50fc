//! The shape of a launch, and the limits on it.
//!
//! The limits are NVIDIA's. They hold on every device, so that a launch means the same on each.

use core::fmt;

use crate::MAX_BLOCK_THREADS;

const MAX_THREADS: [u32; 3] = [MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, 64];
const MAX_BLOCKS: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];

/// The most shared memory that a block may have, static and dynamic together.
pub const MAX_SHARED_BYTES: u32 = 48 << 10;

/// The most that a shared variable may be aligned to.
pub const MAX_SHARED_ALIGN: usize = 128;

/// The alignment of dynamically sized shared memory.
pub const DYNAMIC_SHARED_ALIGN: usize = 16;

/// The limit that a launch breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum Limit {
    Axis { what: &'static str, axis: char, size: u64, limit: u32 },
    Block { threads: u32 },
    Total,
    Shared { program: u64, runtime: u32 },
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Axis { what, axis, size, limit } => {
                write!(f, "it has {size} {what} along {axis}, and must have from 1 to {limit}")
            }
            Self::Block { threads } => {
                write!(f, "a block has {threads} threads, and the limit is {MAX_BLOCK_THREADS}")
            }
            Self::Total => f.write_str("it has 2⁶⁴ threads or more"),
            Self::Shared { program, runtime } => {
                write!(f, "a block has {program} bytes of shared memory")?;
                if runtime != 0 {
                    write!(f, " and the runtime needs {runtime} more")?;
                }
                write!(f, ", and the limit is {MAX_SHARED_BYTES}")
            }
        }
    }
}

/// The blocks of a grid and the threads of a block, if every device can launch them.
pub fn check(blocks: [u64; 3], threads: [u64; 3]) -> Result<[[u32; 3]; 2], Limit> {
    for (what, sizes, limits) in [("blocks", blocks, MAX_BLOCKS), ("threads", threads, MAX_THREADS)]
    {
        for ((axis, size), limit) in ['x', 'y', 'z'].into_iter().zip(sizes).zip(limits) {
            if !(1..=limit.into()).contains(&size) {
                return Err(Limit::Axis { what, axis, size, limit });
            }
        }
    }
    let in_block: u64 = threads.into_iter().product();
    if in_block > MAX_BLOCK_THREADS.into() {
        return Err(Limit::Block { threads: in_block as u32 });
    }
    blocks.into_iter().product::<u64>().checked_mul(in_block).ok_or(Limit::Total)?;
    Ok([blocks, threads].map(|sizes| sizes.map(|size| size as u32)))
}

/// Checks that a block can have this much shared memory for its program and for the runtime.
pub fn check_shared(program: u64, runtime: u32) -> Result<(), Limit> {
    let fits = program.saturating_add(runtime.into()) <= MAX_SHARED_BYTES.into();
    if fits { Ok(()) } else { Err(Limit::Shared { program, runtime }) }
}
