//! What the test programs share. Most take the name of a case as their first argument.

#![no_std]

use gpu_rt::{env, string::String};

/// Argument number `index`.
pub fn argument(index: usize) -> String {
    env::args().nth(index).expect("an argument is missing")
}

/// Defines a `main` that runs the function which the first argument names. A constructor looks
/// that up, so the threads start out without having used the heap or the host.
#[macro_export]
macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        static CHOSEN: core::sync::atomic::AtomicUsize = core::sync::atomic::AtomicUsize::new(0);

        #[gpu_rt::ctor]
        fn choose() {
            let name = $crate::argument(1);
            let index = [$(stringify!($case)),*].iter().position(|case| *case == name);
            CHOSEN.store(index.expect("no such case"), core::sync::atomic::Ordering::Relaxed);
        }

        #[gpu_rt::entry]
        fn main() {
            [$($case as fn()),*][CHOSEN.load(core::sync::atomic::Ordering::Relaxed)]();
        }
    };
}

/// Scatters the bits of `seed`.
pub fn hash(seed: usize) -> usize {
    let mixed = (seed ^ seed >> 31).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ mixed >> 29
}

/// Computes for good, without calling the runtime.
pub fn spin() -> ! {
    loop {
        core::hint::black_box(());
    }
}
