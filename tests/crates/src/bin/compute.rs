//! rayon, sha2 and rand, and the crates for sharing among threads.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};
use rayon::prelude::*;
use sha2::{Digest, Sha256, Sha512};

fn collatz_steps(mut number: u64) -> u32 {
    let mut steps = 0;
    while number != 1 {
        number = if number.is_multiple_of(2) { number / 2 } else { 3 * number + 1 };
        steps += 1;
    }
    steps
}

fn main() {
    let mut random = StdRng::seed_from_u64(7);
    let mut numbers: Vec<u32> = (0..100_000).map(|_| random.random_range(..1_000_000)).collect();
    numbers.shuffle(&mut random);
    println!("{:?} {}", &numbers[..4], random.random::<f64>());
    assert_ne!(rand::random::<u128>(), rand::random::<u128>());

    numbers.par_sort();
    let bytes: Vec<u8> = numbers.par_iter().flat_map_iter(|number| number.to_le_bytes()).collect();
    println!("{:02x?}\n{:02x?}", &Sha256::digest(&bytes)[..], &Sha512::digest(&bytes)[..]);
    println!(
        "{:?}",
        (1..100_000_u64).into_par_iter().map(|start| (collatz_steps(start), start)).max()
    );

    let (total, (sender, receiver)) = (parking_lot::Mutex::new(0), crossbeam::channel::bounded(4));
    crossbeam::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|_| receiver.iter().for_each(|number: u64| *total.lock() += number));
        }
        (0..1000).for_each(|number| sender.send(number).unwrap());
        drop(sender);
    })
    .unwrap();
    println!("{}", total.into_inner());
}
