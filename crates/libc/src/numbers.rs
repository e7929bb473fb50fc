//! Numbers from text: `strtol`, `strtod` and their relatives.

use core::{mem::MaybeUninit, ops::Neg, str::FromStr};

use crate::{ctype::is_space, errno, text::Text};

/// Where a function leaves the place at which the number ends.
type End<'a> = Option<&'a mut MaybeUninit<Text>>;

/// Skips space and a sign, and has `parse` take a number from what follows, given whether it is
/// negative.
fn convert<T: Default>(
    text: Text,
    end: End,
    parse: impl FnOnce(&mut Text, bool) -> Option<T>,
) -> T {
    let mut rest = text;
    rest.eat_while(is_space);
    let negative = sign(&mut rest);
    let number = parse(&mut rest, negative);
    end.map(|end| end.write(if number.is_some() { rest } else { text }));
    number.unwrap_or_default()
}

fn sign(text: &mut Text) -> bool {
    text.next_if(|byte| matches!(byte, b'+' | b'-')) == Some(b'-')
}

fn out_of_range<T>(nearest: T) -> T {
    errno::fail(errno::RANGE).unwrap_or(nearest)
}

/// Takes a `0x` if a digit follows it, or a point and a digit where `fraction` allows that.
fn hexadecimal_prefix(text: &mut Text, fraction: bool) -> bool {
    let mut ahead = *text;
    let found = ahead.eat_word(b"0x") && {
        _ = fraction && ahead.eat(b'.');
        ahead.peek().is_ascii_hexdigit()
    };
    found && text.eat_word(b"0x")
}

/// Takes an integer without a sign. One that no `u64` holds stays just above them.
fn magnitude(text: &mut Text, base: i32) -> Option<i128> {
    let base = match base {
        0 | 16 if hexadecimal_prefix(text, false) => 16,
        0 if text.peek() == b'0' => 8,
        0 => 10,
        2..=36 => base as u32,
        _ => return errno::fail(errno::INVALID),
    };
    let digits = core::iter::from_fn(|| text.digit(base).map(i128::from));
    digits.reduce(|number, digit| (number * i128::from(base) + digit).min(1 << 64))
}

#[unsafe(no_mangle)]
pub extern "C" fn strtol(text: Text, end: End, base: i32) -> i64 {
    convert(text, end, |text, negative| {
        let number = magnitude(text, base)?;
        let (number, limit) = if negative { (-number, i64::MIN) } else { (number, i64::MAX) };
        Some(number.try_into().unwrap_or_else(|_| out_of_range(limit)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn strtoul(text: Text, end: End, base: i32) -> u64 {
    convert(text, end, |text, negative| {
        Some(match u64::try_from(magnitude(text, base)?) {
            Ok(number) if negative => number.wrapping_neg(),
            Ok(number) => number,
            Err(_) => out_of_range(u64::MAX),
        })
    })
}

trait Float: Copy + Default + FromStr + Into<f64> + Neg<Output = Self> {
    const DIGITS: i64;
    /// The power of two that the least positive value is.
    const LEAST_POWER: i64;
    const LEAST_NORMAL: f64;
    fn narrow(wide: f64) -> Self;
}

macro_rules! floats {
    ($($float:ident)*) => {$(
        impl Float for $float {
            const DIGITS: i64 = $float::MANTISSA_DIGITS as i64;
            const LEAST_POWER: i64 = $float::MIN_EXP as i64 - <Self as Float>::DIGITS;
            const LEAST_NORMAL: f64 = $float::MIN_POSITIVE as f64;
            fn narrow(wide: f64) -> Self {
                wide as Self
            }
        }
    )*};
}
floats!(f32 f64);

fn float<F: Float>(text: &mut Text, negative: bool) -> Option<F> {
    let number = if text.eat_word(b"inf") {
        text.eat_word(b"inity");
        F::narrow(f64::INFINITY)
    } else if text.eat_word(b"nan") {
        let mut rest = *text;
        let is_payload = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        if rest.eat(b'(') && (rest.eat_while(is_payload), rest.eat(b')')).1 {
            *text = rest;
        }
        F::narrow(f64::NAN)
    } else {
        let (number, is_exact): (F, _) =
            if hexadecimal_prefix(text, true) { hexadecimal(text) } else { decimal(text)? };
        let wide: f64 = number.into();
        let in_range = wide.is_finite() && (is_exact || wide >= F::LEAST_NORMAL);
        if in_range { number } else { out_of_range(number) }
    };
    Some(if negative { -number } else { number })
}

/// Takes `letter` and the power behind it, if they come next.
fn exponent(text: &mut Text, letter: u8) -> Option<i64> {
    let mut rest = *text;
    let negative = rest.eat_word(&[letter]).then(|| sign(&mut rest))?;
    let power = rest.number()? as i64;
    *text = rest;
    Some(if negative { -power } else { power })
}

/// A decimal number, and whether it is known to be exact.
fn decimal<F: Float>(text: &mut Text) -> Option<(F, bool)> {
    let start = *text;
    let taken = |text: &Text| start.prefix(text.as_ptr() as usize - start.as_ptr() as usize);
    text.eat_while(|byte| byte.is_ascii_digit());
    text.eat(b'.');
    text.eat_while(|byte| byte.is_ascii_digit());
    let is_zero = taken(text).iter().all(|&byte| byte <= b'0');
    exponent(text, b'e');
    // SAFETY: all that has been taken is ASCII.
    Some((unsafe { str::from_utf8_unchecked(taken(text)) }.parse().ok()?, is_zero))
}

/// A hexadecimal number, and whether it is exact.
fn hexadecimal<F: Float>(text: &mut Text) -> (F, bool) {
    let (mut bits, mut power, mut in_fraction) = (0_u64, 0_i64, false);
    loop {
        match text.digit(16).map(u64::from) {
            Some(digit) if bits >> 60 == 0 => bits = bits << 4 | digit,
            // Digits that find no room can only break a tie.
            Some(digit) => (bits, power) = (bits | u64::from(digit != 0), power + 4),
            None if !in_fraction && text.eat(b'.') => {
                in_fraction = true;
                continue;
            }
            None => break,
        }
        power -= 4 * i64::from(in_fraction);
    }
    power += exponent(text, b'p').unwrap_or(0);
    let excess = (64 - i64::from(bits.leading_zeros()) - F::DIGITS).max(F::LEAST_POWER - power);
    let excess = excess.clamp(0, 65);
    let rounded = round_off(bits, excess as u32);
    let scale = (power + excess).clamp(i32::MIN.into(), i32::MAX.into()) as i32;
    (F::narrow(libm::scalbn(rounded as f64, scale)), u128::from(rounded) << excess == bits.into())
}

/// `bits` without the low `count` of them, rounded to the nearest, and to even on a tie.
pub fn round_off(bits: u64, count: u32) -> u64 {
    let doubled = u128::from(bits) << 1;
    ((doubled + (1 << count) - 1 + (doubled >> (count + 1) & 1)) >> (count + 1)) as u64
}

#[unsafe(no_mangle)]
pub extern "C" fn strtod(text: Text, end: End) -> f64 {
    convert(text, end, float)
}

#[unsafe(no_mangle)]
pub extern "C" fn strtof(text: Text, end: End) -> f32 {
    convert(text, end, float)
}

/// Defines functions that are others with some arguments fixed, or with a type of the same size.
macro_rules! relatives {
    ($($($name:ident),+: $parameters:tt -> $result:ty = $body:expr;)*) => {$($(
        #[unsafe(no_mangle)]
        extern "C" fn $name $parameters -> $result {
            $body
        }
    )+)*};
}

relatives! {
    strtoll, strtoimax: (text: Text, end: End, base: i32) -> i64 = strtol(text, end, base);
    strtoull, strtoumax: (text: Text, end: End, base: i32) -> u64 = strtoul(text, end, base);
    strtold: (text: Text, end: End) -> f64 = strtod(text, end);
    atoi: (text: Text) -> i32 = strtol(text, None, 10) as i32;
    atol, atoll: (text: Text) -> i64 = strtol(text, None, 10);
    atof: (text: Text) -> f64 = strtod(text, None);
}
