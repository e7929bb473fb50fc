//! Prints a digest of each numeric and atomic operation over awkward values, one operation a line.
//!
//! `numbers.txt` beside the tests has what this prints natively. Rust leaves the last digits of
//! libm's functions to the platform, so those are checked against identities instead.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    hint::black_box,
    sync::atomic::{Ordering::*, *},
};

fn report(name: &str, results: impl Iterator<Item = impl Hash>) {
    let mut hasher = DefaultHasher::new();
    results.for_each(|result| result.hash(&mut hasher));
    println!("{name} {:016x}", hasher.finish());
}

fn pairs<T: Copy>(values: &[T]) -> impl Iterator<Item = (T, T)> {
    black_box(values).iter().flat_map(move |&a| values.iter().map(move |&b| (a, b)))
}

macro_rules! floats {
    ($($float:ident)*) => {$({
        let magnitudes = [0.0, $float::from_bits(1), $float::MIN_POSITIVE, 0.1, 0.499_999_97, 0.5, 1.0, 1.5, 2.5, 7.0, 1e10, 3e18, 1e30, 2e38, $float::MAX, $float::INFINITY];
        let values: Vec<$float> = magnitudes.into_iter().flat_map(|value| [value, -value]).chain([$float::NAN]).collect();
        // The sign and payload of a NaN are not promised.
        let bits = |value: $float| if value.is_nan() { 1 } else { value.to_bits() };
        let exact: [(&str, fn($float, $float) -> $float); 19] = [
            ("add", |a, b| a + b), ("sub", |a, b| a - b), ("mul", |a, b| a * b), ("div", |a, b| a / b), ("rem", |a, b| a % b),
            ("rem_euclid", $float::rem_euclid), ("div_euclid", $float::div_euclid), ("mul_add", |a, b| a.mul_add(b, -1.0)),
            ("unfused", |a, b| a * b - 1.0), ("min", |a, b| a.min(b) + 0.0), ("max", |a, b| a.max(b) + 0.0),
            ("midpoint", $float::midpoint), ("sqrt", |a, _| a.sqrt()), ("floor", |a, _| a.floor()), ("ceil", |a, _| a.ceil()),
            ("round", |a, _| a.round()), ("round_ties_even", |a, _| a.round_ties_even()), ("fract", |a, _| a.fract()),
            ("narrow", |a, _| a as f32 as $float),
        ];
        for (name, operation) in exact {
            report(&format!("{}::{name}", stringify!($float)), pairs(&values).map(|(a, b)| bits(operation(a, b))));
        }
        report(concat!(stringify!($float), " as"), black_box(&values).iter().map(|&a| {
            ((a as i8, a as u8, a as i16, a as u16, a as i32, a as u32), (a as i64, a as u64, a as i128, a as u128))
        }));

        for x in black_box::<[$float; 4]>([0.125, 0.5, 0.75, 0.9]) {
            let identities = [
                x.sin().asin(), x.cos().acos(), x.tan().atan(), x.sin().atan2(x.cos()), x.sin_cos().0.asin(), x.exp().ln(),
                x.exp2().log2(), (10.0 as $float).powf(x).log10(), x.exp_m1().ln_1p(), x.sinh().asinh(), x.cosh().acosh(),
                x.tanh().atanh(), x.powi(black_box(3)).cbrt(), x.hypot(x) / (2.0 as $float).sqrt(), (3.0 as $float).powf(x).log(3.0),
            ];
            assert!(identities.iter().all(|result| (result - x).abs() < 32.0 * $float::EPSILON), "{x}: {identities:?}");
        }
    })*};
}

macro_rules! integers {
    ($($integer:ident)*) => {$({
        let magnitudes = [0, 1, 3, 64, 0xffff_ffff, 1 << 53 | 1, u64::MAX as $integer, 1 << 64, 0x1234_5678_9abc_def0_1357_9bdf, $integer::MAX];
        let values: Vec<$integer> = magnitudes.into_iter().flat_map(|value: $integer| [value, !value]).collect();
        let name = |operation| format!("{} {operation}", stringify!($integer));
        report(&name("add"), pairs(&values).map(|(a, b)| (a.overflowing_add(b), a.saturating_sub(b), a.cmp(&b), a.abs_diff(b))));
        report(&name("mul"), pairs(&values).map(|(a, b)| (a.overflowing_mul(b), a.saturating_mul(b), a.wrapping_pow(b as u32 % 9))));
        report(&name("div"), pairs(&values).map(|(a, b)| (a.checked_div(b), a.checked_rem(b), a.checked_rem_euclid(b), a.checked_ilog(b))));
        report(&name("shift"), pairs(&values).map(|(a, b)| (a.wrapping_shl(b as u32), a.wrapping_shr(b as u32), a.rotate_left(b as u32))));
        report(&name("bits"), pairs(&values).map(|(a, _)| (a.count_ones(), a.leading_zeros(), a.trailing_zeros(), a.swap_bytes(), a.reverse_bits())));
        report(&name("as"), pairs(&values).map(|(a, _)| ((a as f32).to_bits(), (a as f64).to_bits(), a.to_string())));
    })*};
}

/// The neighbours show an operation that is emulated on a wider word and damages them.
macro_rules! atomics {
    ($($atomic:ident)*) => {$(
        for order in black_box([Relaxed, Acquire, Release, AcqRel, SeqCst]) {
            let cells = [11, 100, 22, 33].map($atomic::new);
            let (cell, minus) = (&cells[1], !2);
            let results = [
                cell.fetch_add(100, order), cell.fetch_sub(7, order), cell.fetch_max(minus, order), cell.fetch_min(5, order),
                cell.fetch_or(0x50, order), cell.fetch_and(0x7e, order), cell.fetch_xor(minus, order), cell.fetch_nand(0x33, order),
                cell.swap(9, order), cell.compare_exchange(9, 10, order, SeqCst).unwrap(),
                cell.compare_exchange(9, 12, order, Acquire).unwrap_err(), cell.try_update(order, Relaxed, |value| Some(value * 2)).unwrap(),
            ];
            cells[2].store(cells[0].load(Acquire) + cell.load(SeqCst), if order == SeqCst { SeqCst } else { Release });
            report(&format!("{} {order:?}", stringify!($atomic)), results.into_iter().chain(cells.map($atomic::into_inner)));
        }
    )*};
}

fn main() {
    floats!(f32 f64);
    integers!(i128 u128);
    atomics!(AtomicU8 AtomicI8 AtomicU16 AtomicI16 AtomicU32 AtomicI32 AtomicU64 AtomicI64 AtomicUsize);
}
