//! The source of `abi2.gpu`, which the first release with version 2 of the ABI has built with
//! `--release --arch sm_70,cpu`. It sums the bytes of a file, on the heap and in a region.

#![no_std]
#![no_main]

use gpu_rt::{env, fs, par, println, vec::Vec};

#[gpu_rt::entry]
fn main() -> i32 {
    let Some(Ok(bytes)) = env::args().nth(1).map(fs::read) else { return 2 };
    let numbers: Vec<u64> = bytes.iter().map(|&byte| byte.into()).collect();
    println!("{}", par::iter(&numbers).sum::<u64>());
    0
}
