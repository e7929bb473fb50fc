//! `bench_regions CASE LEN ROUNDS`: times a region. `cuda_regions.cu` does the same work.
//!
//! It prints the nanoseconds of each round, and then a number that depends on all of the result.

#[path = "../cases.rs"]
mod cases;

use std::{array, env, hint::black_box, time::Instant};

use gpu_rt::par::{self, prelude::*};

use crate::cases::Star;

fn main() {
    let args: Vec<_> = env::args().collect();
    let [len, rounds] = [2, 3].map(|index| args[index].parse().expect("not a number"));
    let check = match &*args[1] {
        "empty" => time(rounds, || (), |()| par::iter(0..len).for_each(|_| ()), |()| 0.0),
        "saxpy" => {
            let (a, x) = (black_box(0.5), fractions(len));
            time(rounds, || fractions(len), |y| cases::saxpy(a, &x, y), |y| weigh(&y))
        }
        "sum" => time(rounds, || fractions(len), |x| (cases::sum(&x), x), |(sum, _)| sum.into()),
        "histogram" => {
            let keys = keys(len);
            time(rounds, || (), |()| cases::histogram(&keys), |counts| weigh(&counts))
        }
        "collatz" => time(rounds, || len as u64, cases::collatz, |steps| steps as f64),
        "nbody" => {
            let stars: Vec<_> = par::iter(0..len)
                .map(|star| Star(array::from_fn(|axis| fraction(4 * star + axis))))
                .collect();
            time(rounds, || fractions(len), |pulls| cases::nbody(&stars, pulls), |all| weigh(&all))
        }
        "any" => {
            let keys = keys(len);
            time(rounds, || keys[len / 100], |wanted| cases::any(&keys, wanted), f64::from)
        }
        "scan" => {
            let keys = keys(len);
            time(rounds, || (), |()| cases::scan(&keys), |totals| weigh(&totals))
        }
        "sort" => time(rounds, || keys(len), cases::sort, |keys| weigh(&keys)),
        "sort_by" => time(rounds, || fractions(len), cases::sort_by, |items| weigh(&items)),
        "f64_sqrt" => math(rounds, len, cases::f64_sqrt),
        "f64_sin" => math(rounds, len, cases::f64_sin),
        "f64_exp" => math(rounds, len, cases::f64_exp),
        "f64_ln" => math(rounds, len, cases::f64_ln),
        "f64_pow" => math(rounds, len, cases::f64_pow),
        "f64_acos" => math(rounds, len, cases::f64_acos),
        "f32_sin" => math(rounds, len, cases::f32_sin),
        "f32_exp" => math(rounds, len, cases::f32_exp),
        other => panic!("no case `{other}`"),
    };
    println!("check {check}");
}

/// Times only `work`.
fn time<I, O>(
    rounds: usize,
    input: impl Fn() -> I,
    work: impl Fn(I) -> O,
    check: impl Fn(O) -> f64,
) -> f64 {
    let round = |_| {
        let (input, start) = (input(), Instant::now());
        let output = work(input);
        println!("{}", start.elapsed().as_nanos());
        check(output)
    };
    (0..rounds).map(round).fold(0.0, |_, last| last)
}

/// Times a function that replaces each of `len` numbers above 0 and up to 1.
fn math<T>(rounds: usize, len: usize, apply: fn(&mut [T])) -> f64
where
    T: Copy + Send + Sync + From<f32> + Into<f64>,
{
    let numbers = || par::iter(0..len).map(|index| T::from(1.0 - fraction(index))).collect();
    time(rounds, numbers, |mut all: Vec<T>| (apply(&mut all), all).1, |all| weigh(&all))
}

fn hash(index: usize) -> u32 {
    let product = (index as u32).wrapping_mul(0x9e37_79b1);
    (product ^ product >> 15).wrapping_mul(0x85eb_ca6b)
}

fn fraction(index: usize) -> f32 {
    (hash(index) >> 8) as f32 / (1 << 24) as f32
}

fn keys(len: usize) -> Vec<u32> {
    par::iter(0..len).map(hash).collect()
}

fn fractions(len: usize) -> Vec<f32> {
    par::iter(0..len).map(fraction).collect()
}

fn weigh<T: Copy + Sync + Into<f64>>(items: &[T]) -> f64 {
    items
        .par_iter()
        .enumerate()
        .map(|(index, &item)| item.into() * f64::from(hash(index) >> 24))
        .sum()
}
