//! Prints a digest of each operation on 128-bit and 24-bit integers, over edge cases and others. The
//! tests compare them with the native run's.

#![no_std]
#![no_main]

use core::hint::black_box as hide;

/// Three bytes, which Rust passes as an `i24`.
#[derive(Clone, Copy, PartialEq)]
struct Colour([u8; 3]);

#[inline(never)]
fn mix(left: Colour, right: Colour) -> Colour {
    if left == right { Colour([1, 2, 3]) } else { Colour([right.0[2], left.0[0], right.0[1]]) }
}

const OPERATIONS: [fn(u128, u128) -> u128; 22] = [
    |a, b| a.wrapping_add(b),
    |a, b| a.wrapping_sub(b) ^ 0x0123_4567_89ab_cdef_fedc_ba98_7654_3210,
    |a, b| a.wrapping_mul(b),
    |a, b| a.checked_div(b).unwrap_or(7),
    |a, b| (a as i128).checked_rem(b as i128).unwrap_or(-7) as u128,
    |a, b| a.wrapping_shl(b as u32),
    |a, b| a.wrapping_shr(b as u32),
    |a, b| (a as i128).wrapping_shr(b as u32) as u128,
    |a, b| a.rotate_left(b as u32) ^ b.rotate_right(a as u32),
    |a, b| (a.cmp(&b) as i8 + 3 * (a as i128).cmp(&(b as i128)) as i8) as u128,
    |a, b| u128::from(a <= b) + 2 * u128::from(a as i128 > b as i128) + 4 * u128::from(a == b),
    |a, b| a.min(b) ^ ((a as i128).max(b as i128) as u128).swap_bytes(),
    |a, b| a.saturating_add(b) ^ a.saturating_sub(b).reverse_bits(),
    |a, b| (a as i128).saturating_add(b as i128) as u128,
    |a, b| (a as i128).saturating_sub(b as i128) as u128,
    |a, b| a.checked_mul(b).unwrap_or(1) ^ (a as i128).checked_mul(b as i128).unwrap_or(2) as u128,
    |a, b| (a as i64).checked_mul(b as i64).unwrap_or(3) as u128,
    |a, b| (a as i32).checked_sub(b as i32).unwrap_or(4) as u128,
    |a, b| (a.leading_zeros() << 16 | b.trailing_zeros() << 8 | (a ^ b).count_ones()).into(),
    |a, b| (a as i128).unsigned_abs() ^ b as i64 as u128,
    |a, b| (a as f64 - b as i128 as f64) as i128 as u128,
    |a, b| {
        let colour = |number: u128| Colour([0, 8, 16].map(|shift| (number >> shift) as u8));
        let [red, green, blue] = hide(mix(colour(a), colour(b))).0;
        u32::from_le_bytes([red, green, blue, 0]).into()
    },
];

#[gpu_rt::entry]
fn main() {
    let seed = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835_u128;
    let edges = [0, 1, 63, 64, 65, 127, 1 << 63, 1 << 64, 1 << 127, seed, seed >> 40, seed >> 70];
    let numbers = || hide(edges).into_iter().flat_map(|edge| [edge, !edge]);
    for operation in hide(OPERATIONS) {
        let results = numbers().flat_map(|a| numbers().map(move |b| operation(a, b)));
        let words = results.flat_map(|result| [result as u64, (result >> 64) as u64]);
        let digest = words
            .fold(0, |sum: u64, word| (sum.rotate_left(23) ^ word).wrapping_mul(0x1_0000_01b3));
        gpu_rt::println!("{digest:x}");
    }
}
