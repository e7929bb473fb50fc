//! The conversions of floats. Their decimal digits are those of `core::fmt`, which are exact.

use core::{
    fmt::{self, Write},
    mem::MaybeUninit,
};

use super::format::{Field, Style, Window};
use crate::numbers::round_off;

/// Every digit of a `double` that lies further behind the point is a zero.
const MOST_DECIMALS: usize = 1074;
const MOST_HEX_DIGITS: usize = 13;

/// The 309 digits of the largest `double`, a point, and the decimals.
const LONGEST: usize = 310 + MOST_DECIMALS;

/// Text on the stack.
struct Scratch<const N: usize> {
    bytes: [MaybeUninit<u8>; N],
    len: usize,
}

impl<const N: usize> Scratch<N> {
    fn new() -> Self {
        Self { bytes: [MaybeUninit::uninit(); N], len: 0 }
    }

    fn text(&mut self) -> &mut [u8] {
        // SAFETY: `write_str` has initialized the first `len` bytes.
        unsafe { self.bytes[..self.len].assume_init_mut() }
    }

    /// Appends `text`, for which each use in this file has room.
    fn add(&mut self, text: fmt::Arguments<'_>) {
        let _ = self.write_fmt(text);
    }
}

impl<const N: usize> Write for Scratch<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let room = self.bytes.get_mut(self.len..self.len + text.len()).ok_or(fmt::Error)?;
        self.len += room.write_copy_of_slice(text.as_bytes()).len();
        Ok(())
    }
}

/// Each of these sets the digits of a number that is not negative, and returns how many zeros
/// must follow them.
impl Scratch<LONGEST> {
    fn fixed(&mut self, number: f64, decimals: usize) -> usize {
        self.len = 0;
        self.add(format_args!("{number:.*}", decimals.min(MOST_DECIMALS)));
        decimals.saturating_sub(MOST_DECIMALS)
    }

    /// Also returns the power of ten.
    fn scientific(&mut self, number: f64, decimals: usize) -> (usize, i32) {
        self.add(format_args!("{number:.*e}", decimals.min(MOST_DECIMALS)));
        let text = self.text();
        let len = text.iter().rposition(|&byte| byte == b'e').unwrap_or(0);
        let power = str::from_utf8(&text[len + 1..]).ok().and_then(|power| power.parse().ok());
        self.len = len;
        (decimals.saturating_sub(MOST_DECIMALS), power.unwrap_or(0))
    }

    /// Also returns the power of two.
    fn hexadecimal(&mut self, number: f64, digits: Option<usize>) -> (usize, i32) {
        let (biased, fraction) = ((number.to_bits() >> 52) as i32, number.to_bits() % (1 << 52));
        let needed = MOST_HEX_DIGITS.saturating_sub(fraction.trailing_zeros() as usize / 4);
        let digits = digits.unwrap_or(needed);
        let kept = digits.min(MOST_HEX_DIGITS);
        let bits = u64::from(biased != 0) << 52 | fraction;
        let bits = round_off(bits, 4 * (MOST_HEX_DIGITS - kept) as u32);
        self.add(format_args!("{}", bits >> (4 * kept)));
        if kept != 0 {
            self.add(format_args!(".{:0kept$x}", bits % (1 << (4 * kept))));
        }
        (digits - kept, if number == 0.0 { 0 } else { biased.max(1) - 1023 })
    }
}

#[cold]
#[inline(never)]
pub fn put(window: &mut Window<'_>, mut style: Style, letter: u8, number: f64) {
    let (sign, number) = (style.sign(number.is_sign_negative()), number.abs());
    let (mut body, mut suffix) = (Scratch::<LONGEST>::new(), Scratch::<8>::new());
    let (mut prefix, mut trailing_zeros) = (&b""[..], 0);
    let (kind, precision) = (letter.to_ascii_lowercase(), style.precision.unwrap_or(6));
    let mut power = None;

    match kind {
        _ if !number.is_finite() => {
            let _ = body.write_str(if number.is_nan() { "nan" } else { "inf" });
            (style.is_zero_padded, style.is_alternate) = (false, false);
        }
        b'f' => trailing_zeros = body.fixed(number, precision),
        b'a' => {
            let (zeros, binary) = body.hexadecimal(number, style.precision);
            suffix.add(format_args!("p{binary:+}"));
            (prefix, trailing_zeros) = (if letter == b'a' { b"0x" } else { b"0X" }, zeros);
        }
        _ => {
            let decimals = if kind == b'g' { precision.saturating_sub(1) } else { precision };
            let (zeros, decimal) = body.scientific(number, decimals);
            (trailing_zeros, power) = match decimals.checked_add_signed(-decimal as isize) {
                Some(decimals) if kind == b'g' && decimal >= -4 => {
                    (body.fixed(number, decimals), None)
                }
                _ => (zeros, Some(decimal)),
            };
        }
    }
    if let Some(power) = power {
        suffix.add(format_args!("e{power:+03}"));
    }

    match (body.text().contains(&b'.'), style.is_alternate) {
        (false, true) => _ = body.write_str("."),
        (true, false) if kind == b'g' => {
            while body.text().ends_with(b"0") {
                body.len -= 1;
            }
            body.len -= usize::from(body.text().ends_with(b"."));
            trailing_zeros = 0;
        }
        _ => {}
    }
    let (body, suffix) = (body.text(), suffix.text());
    if letter != kind {
        body.make_ascii_uppercase();
        suffix.make_ascii_uppercase();
    }
    style.put(window, Field { sign, prefix, leading_zeros: 0, body, trailing_zeros, suffix });
}
