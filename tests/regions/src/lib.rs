//! What the programs share.

pub mod expressions;

/// Lengths around a warp, a block, a tile and a grid.
pub const LENGTHS: [usize; 11] = [0, 1, 2, 31, 33, 65, 256, 257, 1025, 4097, 70_001];

/// Defines a `main` that runs the function which the first argument names.
#[macro_export]
macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        fn main() {
            match std::env::args().nth(1).as_deref() {
                $(Some(stringify!($case)) => $case(),)*
                other => panic!("no case {other:?}"),
            }
        }
    };
}

/// Scatters the bits of `seed`.
pub fn hash(seed: usize) -> u64 {
    let mixed = (seed as u64).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

/// A variable that another crate uses.
#[gpu_rt::shared]
pub static FROM_LIBRARY: [u64; 1024];

/// Reads it where the kernel cannot see.
#[inline(never)]
pub fn read_in_library(index: usize) -> u64 {
    FROM_LIBRARY.get(index)
}
