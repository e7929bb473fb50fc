//! Safe Rust that `ptxas` or one of LLVM's GPU back ends miscompiles, with its right values.
//!
//! `main` checks each expression as a plain function and inlined into a region's loop. The tests in
//! `ptxas_faults.rs` and `llvm_faults.rs` read the code of the plain functions.

#![no_std]
#![no_main]
#![allow(clippy::double_comparisons, reason = "`!=` differs for a NaN")]

use core::{fmt::Debug, hint::black_box};

use gpu_rt::{eprintln, par::prelude::*, vec::Vec};

macro_rules! define_cases {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty $body:block
        $($inputs:tt => $expected:expr),+;)*) => {
        $(
            #[unsafe(no_mangle)]
            #[inline(never)]
            fn $name(&($($parameter,)*): &($($type,)*)) -> $result $body
        )*

        #[gpu_rt::entry]
        fn main() -> i32 {
            let mismatch_count = 0 $(+ count_mismatches(
                stringify!($name),
                $name,
                #[inline(always)]
                |&($($parameter,)*)| $body,
                &[$(($inputs, $expected)),+],
            ))*;
            i32::from(mismatch_count > 0)
        }
    };
}

/// Prints each result that differs from the expected one, and returns their number.
#[inline(never)]
fn count_mismatches<I: Debug + Sync, R: Debug + PartialEq + Send + Sync>(
    name: &str,
    function: fn(&I) -> R,
    closure: impl Fn(&I) -> R + Sync,
    rows: &[(I, R)],
) -> usize {
    let (function, rows) = black_box((function, rows));
    let in_region: Vec<_> = rows.par_iter().map(|(inputs, _)| closure(inputs)).collect();
    let mut count = 0;
    for ((inputs, expected), in_region) in rows.iter().zip(&in_region) {
        for (form, actual) in [("function", &function(inputs)), ("region", in_region)] {
            if actual != expected {
                eprintln!("{name}{inputs:x?} in a {form}: expected {expected:x?}, got {actual:x?}");
                count += 1;
            }
        }
    }
    count
}

const NAN_32: f32 = f32::from_bits(0x7fc0_0000);
const SIGNALING_NAN_32: f32 = f32::from_bits(0xff80_0123);
const SIGNALING_NAN_64: f64 = f64::from_bits(0xfff0_0000_0000_0123);

define_cases! {
    // Negations that `ptxas` folds into an instruction that cannot negate.
    negated_max(a: i32, b: i32, c: i32) -> i32 { a.wrapping_neg().max(b).max(c) }
        (-19, 4, 2) => 19, (19, 4, 2) => 4;
    two_negated_max(a: i32, b: i32, c: i32) -> i32 { a.wrapping_neg().max(b.wrapping_neg()).max(c) }
        (-19, 4, 2) => 19, (4, -19, 2) => 19;
    two_negated_min(a: i32, b: i32, c: i32) -> i32 { a.wrapping_neg().min(b.wrapping_neg()).min(c) }
        (19, 4, 2) => -19, (4, 19, 2) => -19;
    two_negated_unsigned_max(a: u32, b: u32, c: u32) -> u32 {
        (!a).wrapping_add(1).max(b.wrapping_mul(u32::MAX)).max(c)
    }
        (1, 4, 2) => u32::MAX, (4, 1, 2) => u32::MAX;
    two_negated_unsigned_min(a: u32, b: u32, c: u32) -> u32 {
        0_u32.wrapping_sub(a).min(b.wrapping_neg()).min(c)
    }
        (u32::MAX, 4, 2) => 1, (4, u32::MAX, 2) => 1;
    negated_max_of_each_width(a: i8, b: i16, c: i64, d: i128) -> (i8, i16, i64, i128) {
        let [a2, b2, c2, d2] = [d, d >> 8, d >> 16, d >> 24];
        (
            a.wrapping_neg().max(a2 as i8).max(a2.wrapping_neg() as i8),
            b.wrapping_neg().max(b2 as i16).max(b2.wrapping_neg() as i16),
            c.wrapping_neg().max(c2 as i64).max(c2.wrapping_neg() as i64),
            d.wrapping_neg().max(d2).max(c.into()),
        )
    }
        (-19, -20, -21, -2) => (19, 20, 21, 2);
    absolute_max(a: i32, b: i32) -> i32 { a.wrapping_abs().max(b.wrapping_abs()) }
        (-13, 6) => 13, (6, -13) => 13, (i32::MIN, i32::MIN) => i32::MIN;
    negated_shift_sum(a: u32, b: u32) -> u32 { (a.wrapping_neg() >> 17).wrapping_add(b) }
        (32, 1) => 0x8000;
    negated_square_shift_sum(a: u16) -> i32 {
        let square = (u32::from(a) * u32::from(a)).cast_signed();
        (square.wrapping_neg() >> 17) + 1
    }
        (3,) => 0, (0,) => 1;
    negated_rotate_sum(a: u32, b: u32) -> u32 { a.wrapping_neg().rotate_left(28).wrapping_add(b) }
        (32, 1) => 0x0fff_ffff;
    negated_truncated_shift_sum(a: u64, b: u32) -> (u64, u32) {
        let negated = a.wrapping_neg();
        (negated, (negated as u32 >> 17).wrapping_add(b))
    }
        (32, 1) => (u64::MAX - 31, 0x8000);

    // 16-bit results that it does not truncate.
    negated_i16(a: i16) -> i32 { a.wrapping_neg().into() }
        (i16::MIN,) => -32768, (5,) => -5;
    absolute_i16(a: i16) -> i32 { a.wrapping_abs().into() }
        (i16::MIN,) => -32768, (-5,) => 5;
    saturating_absolute_i16(a: i16) -> i32 { a.saturating_abs().into() }
        (i16::MIN,) => 32767, (-5,) => 5;
    negated_i16_comparison(a: i16, b: i16) -> bool { a.wrapping_neg() < b }
        (i16::MIN, 0) => true, (-5, 0) => false;
    negated_i16_array(a: [i16; 4]) -> [i32; 4] { a.map(|element| element.wrapping_neg().into()) }
        ([i16::MIN, 1, -2, i16::MIN],) => [-32768, -1, 2, -32768];
    absolute_i16_array(a: [i16; 4]) -> [i32; 4] { a.map(|element| element.wrapping_abs().into()) }
        ([i16::MIN, 1, -2, i16::MIN],) => [-32768, 1, 2, -32768];
    negated_i8(a: i8) -> (i32, i32) { (a.wrapping_neg().into(), a.wrapping_abs().into()) }
        (i8::MIN,) => (-128, -128);

    // NaNs whose bits it changes.
    negated_f32(a: f32) -> u32 { (-a).to_bits() }
        (NAN_32,) => 0xffc0_0000, (SIGNALING_NAN_32,) => 0x7f80_0123;
    absolute_f32(a: f32) -> u32 { a.abs().to_bits() }
        (SIGNALING_NAN_32,) => 0x7f80_0123;
    negated_f64(a: f64) -> u64 { (-a).to_bits() }
        (SIGNALING_NAN_64,) => 0x7ff0_0000_0000_0123;
    absolute_f64(a: f64) -> u64 { a.abs().to_bits() }
        (SIGNALING_NAN_64,) => 0x7ff0_0000_0000_0123;
    negated_copysign(a: f32, b: f32) -> u32 { a.copysign(-b).to_bits() }
        (1.0, NAN_32) => 0xbf80_0000, (SIGNALING_NAN_32, -1.0) => 0x7f80_0123;
    constant_copysign(a: f64) -> u64 { a.copysign(-1.0).to_bits() }
        (-SIGNALING_NAN_64,) => 0xfff0_0000_0000_0123;
    negated_total_order(a: f32, b: f32) -> bool { (-a).total_cmp(&b).is_lt() }
        (NAN_32, f32::NEG_INFINITY) => true;
    // These must stay operand modifiers.
    negated_arithmetic(a: f32, b: f32, c: f32) -> bool { -a * b.abs() < c.abs() }
        (-2.0, -3.0, -7.0) => true, (-2.0, -3.0, -5.0) => false;

    // Operands and assignments that it loses.
    negative_shift_comparison(a: i32) -> (i32, i32, bool) {
        let negative = a | i32::MIN;
        (negative, negative >> 3, (negative >> 3) ^ 5 > -0x0800_0000)
    }
        (-8,) => (-8, -1, true), (0,) => (i32::MIN, -0x1000_0000, false);
    complement_before_branch(a: u32, b: u32) -> (u32, u32) {
        let complement = !a;
        (complement, if a == 20 { complement ^ black_box(b) } else { b })
    }
        (20, 1) => (!20, !21), (4, 1) => (!4, 1);
    repeated_high_product(a: u32, b: u32, c: u32) -> (u32, u32) {
        let high = ((u64::from(a) * u64::from(b)) >> 32) as u32;
        let sums = [(); 4].iter().scan(c, |sum, ()| {
            *sum = sum.wrapping_add(high);
            Some(*sum)
        });
        sums.fold((0, 0), |(_, checksum), sum| (sum, checksum ^ sum))
    }
        (1 << 31, 6, 1) => (13, 4 ^ 7 ^ 10 ^ 13);
    merged_constants(a: u32) -> u32 { if a == 42 { black_box(a); u32::MAX } else { 1_f32.to_bits() } }
        (42,) => u32::MAX, (1,) => 0x3f80_0000;

    // Faults of LLVM 23's back ends.
    select_below_zero(a: f32) -> u32 { (if a < 0.0 { a } else { 0.0 }).to_bits() }
        (-0.0,) => 0, (-2.0,) => 0xc000_0000;
    select_unless_below_zero(a: f64) -> u64 { (if a < 0.0 { 0.0 } else { a }).to_bits() }
        (-0.0,) => 1 << 63, (-2.0,) => 0;
    // Without `black_box`, the optimizer selects between the integers.
    float_select_below_zero(a: f32) -> u32 { black_box(if a < 0.0 { a } else { 0.0 }).to_bits() }
        (-0.0,) => 0, (-2.0,) => 0xc000_0000;
    complemented_wide_shift(amount: u32) -> u128 { !1_u128.wrapping_shl(amount) }
        (3,) => !8, (64,) => !(1 << 64), (127,) => u128::MAX >> 1;
    difference_from_zero(a: f32, b: f32) -> u32 { ((0.0 - a) * b).to_bits() }
        (0.0, 1.0) => 0, (2.0, 1.0) => 0xc000_0000;
    algebraic_negation(a: f64, b: f64, c: f64) -> (f64, u64) {
        let sum = a + b;
        (0_f64.algebraic_sub(sum), (sum * c).to_bits())
    }
        (1.0, -1.0, 2.0) => (0.0, 0);
    ordered_inequality(a: f32, b: f32) -> u32 { (if a < 2.5 || a > 2.5 { b } else { 2.5 }).to_bits() }
        (NAN_32, 1.0) => 0x4020_0000, (3.0, 1.0) => 0x3f80_0000;

    // Faults of LLVM 22.
    guarded_shift(a: u64, amount: u64) -> u64 { if amount < 64 { a << amount } else { 0 } }
        (5, 1 << 32) => 0, (5, 2) => 20;
    division_of_24_bits(a: u32, b: u32) -> (u32, u32) {
        let (dividend, divisor) = (a & 0xff_ffff, b & 0xff_ffff | 1);
        (dividend / divisor, dividend % divisor)
    }
        (0xff_fffe, 0xff_ffff) => (0, 0xff_fffe), (0xd1_fef3, 3) => (0x45_ffa6, 1);
    signed_division_of_24_bits(a: i32, b: i32) -> i32 { (a << 8 >> 8) / (b << 8 >> 8 | 1) }
        (-0x80_0000, -1) => 0x80_0000, (0x7f_fffe, 0x7f_ffff) => 0;
}
