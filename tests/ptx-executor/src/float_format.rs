//! IEEE 754 arithmetic on bit patterns, in each format and rounding mode of PTX.

use rustc_apfloat::{
    Float, FloatConvert, Round,
    ieee::{BFloat, Double, Half, Single},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatFormat {
    Half,
    BFloat,
    Single,
    Double,
}

/// An operation whose exact result is rounded once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    MultiplyAdd,
    Divide,
    Reciprocal,
    SquareRoot,
}

/// Evaluates `$body` with `$F` as the software type of `$format`.
macro_rules! with_format {
    ($format:expr, $F:ident => $body:expr) => {
        with_format!(@arms $format, $F, $body, Half BFloat Single Double)
    };
    (@arms $format:expr, $F:ident, $body:expr, $($name:ident)*) => {
        match $format {
            $(FloatFormat::$name => {
                type $F = $name;
                $body
            })*
        }
    };
}

impl FloatFormat {
    pub fn bits(self) -> u32 {
        with_format!(self, F => F::BITS as u32)
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The NaN that NVIDIA's arithmetic produces. It is also the mask of all bits but the sign.
    pub fn canonical_nan(self) -> u64 {
        self.sign_bit() - 1
    }

    fn smallest_normal(self) -> u64 {
        with_format!(self, F => 1 << (F::PRECISION - 1))
    }

    pub fn is_nan(self, bits: u64) -> bool {
        bits & self.canonical_nan() > self.sign_bit() - self.smallest_normal()
    }

    pub fn is_subnormal(self, bits: u64) -> bool {
        (1..self.smallest_normal()).contains(&(bits & self.canonical_nan()))
    }

    pub fn canonicalize(self, bits: u64) -> u64 {
        if self.is_nan(bits) { self.canonical_nan() } else { bits }
    }

    /// Replaces a subnormal by the zero of its sign, if `is_enabled`.
    pub fn flush_to_zero(self, bits: u64, is_enabled: bool) -> u64 {
        if is_enabled && self.is_subnormal(bits) { bits & self.sign_bit() } else { bits }
    }

    /// Clamps to the range from +0.0 to 1.0. A NaN becomes +0.0.
    pub fn saturate(self, bits: u64) -> u64 {
        let value = self.widen(bits);
        self.narrow(if value > 0.0 { value.min(1.0) } else { 0.0 }, Round::NearestTiesToEven)
    }

    /// Converts to `f64`, which is exact.
    #[inline]
    pub fn widen(self, bits: u64) -> f64 {
        match self {
            Self::Double => f64::from_bits(bits),
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::BFloat => f32::from_bits((bits as u32) << 16).into(),
            Self::Half => {
                let wide: Double = Half::from_bits((bits as u16).into()).convert(&mut false).value;
                f64::from_bits(wide.to_bits() as u64)
            }
        }
    }

    /// Rounds `value` to this format.
    pub fn narrow(self, value: f64, rounding: Round) -> u64 {
        self.canonicalize(match (self, rounding) {
            (Self::Double, _) => value.to_bits(),
            (Self::Single, Round::NearestTiesToEven) => (value as f32).to_bits().into(),
            _ => with_format!(self, F => {
                let wide = Double::from_bits(value.to_bits().into());
                FloatConvert::<F>::convert_r(wide, rounding, &mut false).value.to_bits() as u64
            }),
        })
    }

    pub fn convert_integer(self, value: i128, rounding: Round) -> u64 {
        match (self, rounding) {
            (Self::Double, Round::NearestTiesToEven) => (value as f64).to_bits(),
            (Self::Single, Round::NearestTiesToEven) => (value as f32).to_bits().into(),
            _ => with_format!(self, F => F::from_i128_r(value, rounding).value.to_bits() as u64),
        }
    }

    /// Applies `operation` to as many of `operands` as it takes.
    pub fn compute(self, operation: Arithmetic, operands: [u64; 3], rounding: Round) -> u64 {
        self.canonicalize(with_format!(self, F => {
            let [a, b, c] = operands.map(|bits| F::from_bits(bits.into()));
            let result = match operation {
                Arithmetic::Add => a.add_r(b, rounding),
                Arithmetic::Subtract => a.sub_r(b, rounding),
                Arithmetic::Multiply => a.mul_r(b, rounding),
                Arithmetic::MultiplyAdd => a.mul_add_r(b, c, rounding),
                Arithmetic::Divide => a.div_r(b, rounding),
                Arithmetic::Reciprocal => F::from_u128(1).value.div_r(a, rounding),
                Arithmetic::SquareRoot => return self.compute_square_root(operands[0], rounding),
            };
            result.value.to_bits() as u64
        }))
    }

    fn compute_square_root(self, bits: u64, rounding: Round) -> u64 {
        let value = self.widen(bits);
        let nearest = self.narrow(value.sqrt(), Round::NearestTiesToEven);
        if !value.is_finite() || value <= 0.0 {
            return nearest;
        }
        // The sign of root² - value says on which side of the exact root the nearest one lies.
        // Scaling a small value keeps that difference from underflowing.
        let scale = if value < 1e-200 { 2_f64.powi(300) } else { 1.0 };
        let root = self.widen(nearest) * scale;
        let excess = root.mul_add(root, -value * scale * scale);
        match rounding {
            Round::TowardPositive if excess < 0.0 => nearest + 1,
            Round::TowardNegative | Round::TowardZero if excess > 0.0 => nearest - 1,
            _ => nearest,
        }
    }
}

pub fn round_to_integer(value: f64, rounding: Round) -> f64 {
    match rounding {
        Round::NearestTiesToEven => value.round_ties_even(),
        Round::NearestTiesToAway => value.round(),
        Round::TowardZero => value.trunc(),
        Round::TowardNegative => value.floor(),
        Round::TowardPositive => value.ceil(),
    }
}
