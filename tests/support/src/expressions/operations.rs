//! The operations that expressions are built from.
//!
//! Each is written once, as a Rust expression of `x`, `y` and `z`. Its tokens become both the
//! source that the device compiles and a native function that computes the expected result.

use std::{collections::BTreeMap, sync::LazyLock};

use fastrand::Rng;

use super::scalar::{Scalar, Type};

pub(super) struct Operation {
    pub source: &'static str,
    pub family: Family,
    pub operand_types: &'static [Type],
    pub result_type: Type,
    pub evaluate: fn(&[u128]) -> u128,
}

/// Determines how often an operation is chosen, and what Rust specifies about a float result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Family {
    Arithmetic,
    /// Checked, overflowing, saturating and widening arithmetic.
    Overflow,
    Division,
    Rounding,
    /// Negation and absolute value.
    Sign,
    MinMax,
    Logic,
    Shift,
    /// Bit counts and permutations.
    Bits,
    Comparison,
    Select,
    Cast,
    /// Operations that depend on the sign or the payload of a NaN.
    Representation,
}

impl Family {
    fn get_weight(self, result_type: Type) -> usize {
        match self {
            Self::Comparison if result_type == Type::Bool => 12,
            Self::Cast => 5,
            Self::Arithmetic | Self::MinMax | Self::Shift | Self::Sign => 4,
            Self::Logic | Self::Select => 3,
            Self::Bits | Self::Overflow | Self::Rounding => 2,
            Self::Comparison | Self::Division | Self::Representation => 1,
        }
    }
}

/// Chooses an operation whose result has `result_type`.
pub(super) fn choose_operation(rng: &mut Rng, result_type: Type) -> &'static Operation {
    let families = &OPERATIONS[&result_type];
    let weighted = families.iter().flat_map(|(family, operations)| {
        std::iter::repeat_n(operations, family.get_weight(result_type))
    });
    let operations = rng.choice(weighted.collect::<Vec<_>>()).expect("each type has operations");
    &operations[rng.usize(..operations.len())]
}

type Table = BTreeMap<Type, BTreeMap<Family, Vec<Operation>>>;

pub(super) static OPERATIONS: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::new();
    for operation in list_operations() {
        let families = table.entry(operation.result_type).or_default();
        families.entry(operation.family).or_default().push(operation);
    }
    table
});

#[allow(clippy::unnecessary_cast, reason = "a cast that one type needs is a no-op for another")]
fn list_operations() -> Vec<Operation> {
    let mut list = Vec::new();

    macro_rules! define {
        ($($family:ident $operands:tt -> $result:ident { $($body:expr),* $(,)? })*) => {
            $($(define!(@one $family $operands $result $body);)*)*
        };
        (@one $family:ident ($($name:ident: $type:ident),*) $result:ident $body:expr) => {
            list.push(Operation {
                source: stringify!($body),
                family: Family::$family,
                operand_types: &[$($type::TYPE),*],
                result_type: $result::TYPE,
                evaluate: |operands| {
                    let &[$($name),*] = operands else { panic!("wrong operand count") };
                    $(let $name = $type::decode($name);)*
                    $result::encode($body)
                },
            })
        };
    }

    macro_rules! define_numeric {
        ($($t:ident)*) => {$(
            define_numeric!(@casts $t: i8 u8 i16 u16 i32 u32 i64 u64 i128 u128 f32 f64);
            define! {
                MinMax(x: $t, y: $t) -> $t { x.min(y), x.max(y) }
                MinMax(x: $t, y: $t, z: $t) -> $t {
                    x.min(y).min(z), x.max(y).max(z), x.min(y).max(z), x.max(y).min(z),
                }
                Comparison(x: $t, y: $t) -> bool { x == y, x != y, x < y, x <= y, x > y, x >= y }
                Select(x: bool, y: $t, z: $t) -> $t { if x { y } else { z } }
                Select(x: $t, y: $t) -> $t { if x < y { x } else { y }, if x > y { x } else { y } }
                Select(x: $t, y: $t, z: $t) -> $t { if x == y { z } else { x } }
            }
        )*};
        (@casts $t:ident: $($from:ident)*) => {$(
            if $t::TYPE != $from::TYPE {
                define! { Cast(x: $from) -> $t { x as $t } }
            }
        )*};
    }
    define_numeric!(i8 u8 i16 u16 i32 u32 i64 u64 i128 u128 f32 f64);

    macro_rules! define_integer {
        ($($t:ident)*) => {$(define! {
            Arithmetic(x: $t, y: $t) -> $t {
                x.wrapping_add(y), x.wrapping_sub(y), x.wrapping_mul(y),
            }
            Arithmetic(x: $t, y: $t, z: $t) -> $t { x.wrapping_mul(y).wrapping_add(z) }
            Overflow(x: $t, y: $t) -> $t {
                x.saturating_add(y), x.saturating_sub(y), x.saturating_mul(y),
                x.midpoint(y), x.abs_diff(y) as $t,
            }
            Overflow(x: $t, y: $t, z: $t) -> $t {
                x.checked_add(y).unwrap_or(z),
                x.checked_sub(y).unwrap_or(z),
                x.checked_mul(y).unwrap_or(z),
            }
            Overflow(x: $t, y: $t) -> bool {
                x.overflowing_add(y).1, x.overflowing_sub(y).1, x.overflowing_mul(y).1,
            }
            Division(x: $t, y: $t) -> $t { x.wrapping_div(y | 1), x.wrapping_rem(y | 1) }
            Division(x: $t, y: $t, z: $t) -> $t {
                x.checked_div(y).unwrap_or(z),
                x.checked_rem(y).unwrap_or(z),
                x.checked_div_euclid(y).unwrap_or(z),
                x.checked_rem_euclid(y).unwrap_or(z),
            }
            Sign(x: $t) -> $t { x.wrapping_neg(), (!x).wrapping_add(1) }
            MinMax(x: $t, y: $t, z: $t) -> $t {
                x.wrapping_neg().max(y).max(z), x.min(y.wrapping_neg()).min(z),
            }
            Logic(x: $t) -> $t { !x }
            Logic(x: $t, y: $t) -> $t { x & y, x | y, x ^ y }
            Logic(x: $t, y: $t, z: $t) -> $t { (x & y) | (!x & z) }
            Shift(x: $t, y: u32) -> $t {
                x.wrapping_shl(y), x.wrapping_shr(y), x.rotate_left(y), x.rotate_right(y),
                x.unbounded_shl(y), x.unbounded_shr(y),
            }
            Shift(x: $t, y: u32, z: $t) -> $t {
                x.checked_shl(y).unwrap_or(z),
                x.checked_shr(y).unwrap_or(z),
                x.wrapping_shl(y) | z.wrapping_shr(y.wrapping_neg()),
            }
            Shift(x: $t, y: u64) -> $t {
                if y < $t::BITS as u64 { x << y } else { 0 },
                if y < $t::BITS as u64 { x >> y } else { 0 },
            }
            Bits(x: $t) -> $t {
                x.count_ones() as $t, x.leading_zeros() as $t, x.trailing_zeros() as $t,
                x.leading_ones() as $t, x.trailing_ones() as $t, x.checked_ilog2().unwrap_or(0) as $t,
                x.swap_bytes(), x.reverse_bits(),
            }
            Comparison(x: $t, y: $t) -> $t { x.cmp(&y) as $t }
            Comparison(x: bool) -> $t { x as $t }
        })*};
    }
    define_integer!(i8 u8 i16 u16 i32 u32 i64 u64 i128 u128);

    macro_rules! define_signed_and_unsigned {
        ($($s:ident $u:ident,)*) => {$(define! {
            Sign(x: $s) -> $s { x.wrapping_abs(), x.saturating_abs(), x.saturating_neg(), x.signum() }
            Sign(x: $s) -> $u { x.unsigned_abs() }
            Overflow(x: $u, y: $s) -> $u { x.saturating_add_signed(y) }
            Overflow(x: $u, y: $u) -> $u { x.carrying_mul(y, 0).1 }
            Overflow(x: $u, y: $u, z: bool) -> bool { x.carrying_add(y, z).1, x.borrowing_sub(y, z).1 }
            Bits(x: $u) -> $u { x.checked_next_power_of_two().unwrap_or(0) }
        })*};
    }
    define_signed_and_unsigned!(i8 u8, i16 u16, i32 u32, i64 u64, i128 u128,);

    macro_rules! define_widening {
        ($($t:ident $wide:ident,)*) => {$(define! {
            Overflow(x: $t, y: $t) -> $t { ((x as $wide * y as $wide) >> $t::BITS) as $t }
            Overflow(x: $t, y: $t) -> $wide { x as $wide * y as $wide }
            Division(x: $t, y: $t) -> $wide { x as $wide / (y as $wide | 1) }
            Cast(x: $t) -> $wide { x as $wide }
            Cast(x: $t, y: $t) -> $wide { (x as $wide) << $t::BITS | y as $wide }
            Cast(x: $wide) -> $t { (x >> $t::BITS) as $t, x.clamp($t::MIN as $wide, $t::MAX as $wide) as $t }
        })*};
    }
    define_widening!(i8 i16, u8 u16, i16 i32, u16 u32, i32 i64, u32 u64, i64 i128, u64 u128,);

    macro_rules! define_float {
        ($($t:ident $bits:ident,)*) => {$(define! {
            Arithmetic(x: $t, y: $t) -> $t { x + y, x - y, x * y }
            Arithmetic(x: $t, y: $t, z: $t) -> $t { x.mul_add(y, z), x * y + z }
            Rounding(x: $t) -> $t { x.floor(), x.ceil(), x.trunc(), x.round(), x.round_ties_even() }
            Division(x: $t, y: $t) -> $t { x / y, x % y }
            Division(x: $t) -> $t { x.sqrt(), x.recip() }
            Sign(x: $t) -> $t { -x, x.abs() }
            MinMax(x: $t) -> $t { x.clamp(0.0, 1.0), x.max(0.0).min(1.0) }
            Comparison(x: $t) -> bool { x.is_nan(), x.is_finite(), x.is_normal() }
            Representation(x: $t, y: $t) -> $t { x.copysign(y) }
            Representation(x: $t) -> $t { x.next_up() }
            Representation(x: $bits) -> $t { $t::from_bits(x) }
            Representation(x: $t) -> $bits { x.to_bits() }
            Representation(x: $t) -> bool { x.is_sign_negative() }
            Representation(x: $t, y: $t) -> bool { x.total_cmp(&y).is_lt() }
        })*};
    }
    define_float!(f32 u32, f64 u64,);

    define! {
        Logic(x: bool) -> bool { !x }
        Logic(x: bool, y: bool) -> bool { x & y, x | y, x ^ y }
    }
    list
}
