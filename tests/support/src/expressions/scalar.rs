//! The types of expressions, and their values as bit patterns.

use fastrand::Rng;

/// A Rust type whose values are stored as zero-extended bit patterns.
pub(super) trait Scalar: Copy {
    const TYPE: Type;

    fn decode(bits: u128) -> Self;

    fn encode(self) -> u128;
}

macro_rules! define_types {
    ($($variant:ident: $type:ident, |$bits:ident| $decode:expr, |$value:ident| $encode:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) enum Type {
            $($variant,)*
        }

        impl Type {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($type),)*
                }
            }

            /// The size in bytes.
            pub fn size(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$type>(),)*
                }
            }

            /// Formats `bits` as `Debug` formats a value of this type.
            pub fn format_value(self, bits: u128) -> String {
                match self {
                    $(Self::$variant => format!("{:?}", $type::decode(bits)),)*
                }
            }
        }

        $(impl Scalar for $type {
            const TYPE: Type = Type::$variant;

            fn decode($bits: u128) -> Self {
                $decode
            }

            fn encode(self) -> u128 {
                let $value = self;
                $encode
            }
        })*
    };
}

// In the order of the fields of the device's `Row`.
define_types! {
    I128: i128, |bits| bits.cast_signed(), |value| value.cast_unsigned();
    U128: u128, |bits| bits, |value| value;
    I64: i64, |bits| bits as i64, |value| value.cast_unsigned().into();
    U64: u64, |bits| bits as u64, |value| value.into();
    F64: f64, |bits| f64::from_bits(bits as u64), |value| value.to_bits().into();
    I32: i32, |bits| bits as i32, |value| value.cast_unsigned().into();
    U32: u32, |bits| bits as u32, |value| value.into();
    F32: f32, |bits| f32::from_bits(bits as u32), |value| value.to_bits().into();
    I16: i16, |bits| bits as i16, |value| value.cast_unsigned().into();
    U16: u16, |bits| bits as u16, |value| value.into();
    I8: i8, |bits| bits as i8, |value| value.cast_unsigned().into();
    U8: u8, |bits| bits as u8, |value| value.into();
    Bool: bool, |bits| bits != 0, |value| value.into();
}

impl Type {
    pub fn bit_count(self) -> u32 {
        self.size() as u32 * 8
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_signed_integer(self) -> bool {
        self.name().starts_with('i')
    }

    pub fn sign_mask(self) -> u128 {
        1 << (self.bit_count() - 1)
    }

    pub fn is_nan(self, bits: u128) -> bool {
        match self {
            Self::F32 => f32::decode(bits).is_nan(),
            Self::F64 => f64::decode(bits).is_nan(),
            _ => false,
        }
    }

    pub fn truncate(self, bits: u128) -> u128 {
        bits & (u128::MAX >> (128 - self.bit_count()))
    }

    /// Formats `bits` as a Rust expression that needs no parentheses.
    pub fn format_literal(self, bits: u128) -> String {
        let (name, value) = (self.name(), self.format_value(bits));
        if value.contains("NaN") || value.contains("inf") {
            format!("{name}::from_bits({bits:#x})")
        } else if value.starts_with('-') {
            format!("({value}_{name})")
        } else {
            format!("{value}_{name}")
        }
    }

    /// Generates a value of a numeric type. Most are at or near a boundary of some type.
    pub fn generate_value(self, rng: &mut Rng) -> u128 {
        self.truncate(match self {
            Self::F32 => generate_float(rng, self, 23, |value| (value as f32).encode()),
            Self::F64 => generate_float(rng, self, 52, f64::encode),
            _ => generate_integer(rng, self.bit_count()),
        })
    }
}

fn generate_integer(rng: &mut Rng, bit_count: u32) -> u128 {
    let sign = 1_u128 << (bit_count - 1);
    let magnitude = match rng.u8(..16) {
        0..3 => return [0, 1, u128::MAX][rng.usize(..3)],
        3..6 => return [sign, sign, sign - 1, sign + 1][rng.usize(..4)],
        // Shift amounts.
        6..8 => return rng.u128(..=u128::from(bit_count) + 1),
        8 => rng.u128(..8),
        9..11 => {
            let exponent = [7, 8, 15, 16, 23, 24, 31, 32, 63, 64][rng.usize(..10)] % bit_count;
            (1 << exponent) + rng.u128(..3) - 1
        }
        11 => (1 << rng.u32(..bit_count)) + rng.u128(..3) - 1,
        12..14 => rng.u128(..) >> (128 - rng.u32(1..=bit_count)),
        _ => rng.u128(..),
    };
    if rng.u8(..3) == 0 { magnitude.wrapping_neg() } else { magnitude }
}

fn generate_float(rng: &mut Rng, ty: Type, fraction_bits: u32, encode: fn(f64) -> u128) -> u128 {
    let (infinity, min_normal) = (encode(f64::INFINITY), 1 << fraction_bits);
    let magnitude = match rng.u8(..16) {
        0 => 0,
        1 => [1, min_normal - 1, min_normal, rng.u128(..min_normal)][rng.usize(..4)],
        2 => infinity - rng.u128(..2),
        // A quiet or signaling NaN.
        3..5 => infinity | [1, min_normal / 2, rng.u128(1..min_normal)][rng.usize(..3)],
        5..8 => encode(f64::from(rng.u8(..20)) / 2.0),
        // The limits of casts and of exact integers, and their neighbors.
        8..11 => {
            let exponents = [-1, 0, 7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64, 127];
            encode(2_f64.powi(exponents[rng.usize(..exponents.len())])) + rng.u128(..3) - 1
        }
        11..15 => encode(rng.f64() * 2_f64.powi(rng.i32(-4..40))),
        _ => rng.u128(..ty.sign_mask()),
    };
    magnitude | if rng.bool() { ty.sign_mask() } else { 0 }
}
