//! PTX's types and state spaces, and the Rust types that hold their values.

use crate::float_format::FloatFormat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Type {
    Pred,
    B8, B16, B32, B64,
    U8, U16, U32, U64,
    S8, S16, S32, S64,
    U16x2, S16x2,
    F16, BF16, F32, F64,
    F16x2, BF16x2, F32x2,
}

impl Type {
    /// Parses a type's name without its leading dot.
    pub fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "pred" => Self::Pred,
            "b8" => Self::B8,
            "b16" => Self::B16,
            "b32" => Self::B32,
            "b64" => Self::B64,
            "u8" => Self::U8,
            "u16" => Self::U16,
            "u32" => Self::U32,
            "u64" => Self::U64,
            "s8" => Self::S8,
            "s16" => Self::S16,
            "s32" => Self::S32,
            "s64" => Self::S64,
            "u16x2" => Self::U16x2,
            "s16x2" => Self::S16x2,
            "f16" => Self::F16,
            "bf16" => Self::BF16,
            "f32" => Self::F32,
            "f64" => Self::F64,
            "f16x2" => Self::F16x2,
            "bf16x2" => Self::BF16x2,
            "f32x2" => Self::F32x2,
            _ => return None,
        })
    }

    pub fn bits(self) -> u32 {
        use Type::*;
        match self {
            Pred => 1,
            B8 | U8 | S8 => 8,
            B16 | U16 | S16 | F16 | BF16 => 16,
            B32 | U32 | S32 | F32 | U16x2 | S16x2 | F16x2 | BF16x2 => 32,
            B64 | U64 | S64 | F64 | F32x2 => 64,
        }
    }

    pub fn size(self) -> u32 {
        self.bits() / 8
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::S8 | Self::S16 | Self::S32 | Self::S64)
    }

    pub fn is_integer(self) -> bool {
        self.is_signed() || matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// The format of a floating-point type, or of each element of a packed one.
    pub fn float_format(self) -> Option<FloatFormat> {
        match self {
            Self::F16 | Self::F16x2 => Some(FloatFormat::Half),
            Self::BF16 | Self::BF16x2 => Some(FloatFormat::BFloat),
            Self::F32 | Self::F32x2 => Some(FloatFormat::Single),
            Self::F64 => Some(FloatFormat::Double),
            _ => None,
        }
    }

    /// Truncates `bits` to this type, and extends the result by its signedness.
    pub fn extend(self, bits: u64) -> i128 {
        let shift = 64 - self.bits();
        match self.is_signed() {
            true => ((bits << shift) as i64 >> shift).into(),
            false => (bits << shift >> shift).into(),
        }
    }

    /// Clamps `value` to the range of this integer type.
    pub fn saturate(self, value: i128) -> u64 {
        let min = if self.is_signed() { -1 << (self.bits() - 1) } else { 0 };
        value.clamp(min, min + (1 << self.bits()) - 1) as u64
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StateSpace {
    Generic,
    Global,
    Const,
    Shared,
    Local,
    Param,
}

impl StateSpace {
    /// Parses a state space's name without its leading dot.
    pub fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "global" => Self::Global,
            "const" => Self::Const,
            "shared" | "shared::cta" => Self::Shared,
            "local" => Self::Local,
            "param" | "param::func" | "param::entry" => Self::Param,
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Generic => "generic",
            Self::Global => "global",
            Self::Const => "const",
            Self::Shared => "shared",
            Self::Local => "local",
            Self::Param => "param",
        }
    }
}

/// A value in a 64-bit register. A read ignores the bits above the type's width, and a write
/// extends the value by its signedness, as PTX requires of `ld` and `cvt` to a wider register.
pub trait Value: Copy + Send + Sync + 'static {
    const BITS: u32;
    fn from_register(bits: u64) -> Self;
    fn to_register(self) -> u64;
}

macro_rules! impl_value {
    ($($type:ty: $width:literal, |$bits:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Value for $type {
            const BITS: u32 = $width;
            #[inline(always)]
            fn from_register($bits: u64) -> Self {
                $from
            }
            #[inline(always)]
            fn to_register(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

impl_value! {
    bool: 1, |bits| bits & 1 != 0, |value| value.into();
    u8: 8, |bits| bits as u8, |value| value.into();
    u16: 16, |bits| bits as u16, |value| value.into();
    u32: 32, |bits| bits as u32, |value| value.into();
    u64: 64, |bits| bits, |value| value;
    i8: 8, |bits| bits as i8, |value| value as u64;
    i16: 16, |bits| bits as i16, |value| value as u64;
    i32: 32, |bits| bits as i32, |value| value as u64;
    i64: 64, |bits| bits as i64, |value| value as u64;
    f32: 32, |bits| f32::from_bits(bits as u32), |value| value.to_bits().into();
    f64: 64, |bits| f64::from_bits(bits), |value| value.to_bits();
}

/// Evaluates `$body` with `$T` as the Rust type of `$type`, which must be one of those listed.
macro_rules! with_type {
    (@rust Pred) => { bool };
    (@rust B8) => { u8 };
    (@rust B16) => { u16 };
    (@rust B32) => { u32 };
    (@rust B64) => { u64 };
    (@rust U8) => { u8 };
    (@rust U16) => { u16 };
    (@rust U32) => { u32 };
    (@rust U64) => { u64 };
    (@rust S8) => { i8 };
    (@rust S16) => { i16 };
    (@rust S32) => { i32 };
    (@rust S64) => { i64 };
    (@rust F32) => { f32 };
    (@rust F64) => { f64 };
    ($type:expr, [$($name:ident),*], $T:ident => $body:expr) => {
        match $type {
            $($crate::types::Type::$name => {
                type $T = $crate::types::with_type!(@rust $name);
                $body
            })*
            other => Err($crate::types::reject_type(other)),
        }
    };
}
pub(crate) use with_type;

pub fn reject_type(found: Type) -> anyhow::Error {
    anyhow::anyhow!(
        "unknown instruction: no form has type .{}",
        format!("{found:?}").to_lowercase()
    )
}
