//! Plain Rust means what it means on a CPU. The assertions are in the program.

use gpu_rt_testing::Run;

use crate::{Device, cases};

macro_rules! semantics {
    ($($case:ident: $flags:literal $stdout:literal,)*) => {
        cases![$($case),*];
        $(fn $case(device: &Device) {
            device.program($flags, concat!("semantics ", stringify!($case))).run().stdout($stdout).stderr("").succeeds();
        })*
    };
}

semantics! {
    remainders: "" "",
    libm: "" "",
    wide_integers: "" "",
    atomics_on_the_stack: "--threads 40" "",
    shared_stack: "--blocks 20 --threads 100" "",
    lock: "--blocks 16 --threads 256" "1280\n",
    signatures: "" "",
    thread_locals: "--blocks 100 --threads 100" "",
    cyclic_statics: "" "",
    packed_statics: "" "",
    barrier: "--blocks 20 --threads 128" "",
    over_aligned: "--threads 3" "",
    address_comparisons: "" "",
    copies: "" "",
}
