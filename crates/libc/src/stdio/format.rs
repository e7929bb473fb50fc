//! The conversions of `printf`. Where C leaves the text open, it is glibc's.

use core::{marker::PhantomData, mem::MaybeUninit, slice};

use super::{
    arguments::{Arguments, Size},
    floats,
};
use crate::text::Text;

/// From this length on, a text is worth a call of `memcpy`.
const LONG: usize = 16;

/// Counts all that is put out, and keeps a stretch of it.
pub struct Window<'a> {
    buffer: *mut u8,
    capacity: usize,
    /// The bytes before the stretch.
    skipped: usize,
    len: usize,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> Window<'a> {
    pub fn new(buffer: &'a mut [MaybeUninit<u8>], skipped: usize) -> Self {
        // SAFETY: these are the parts of a slice that is borrowed for `'a`.
        Self { skipped, ..unsafe { Self::from_raw(buffer.as_mut_ptr().cast(), buffer.len()) } }
    }

    /// # Safety
    ///
    /// For `'a`, `buffer` must have room for all that is put out, or else for `capacity` bytes.
    pub unsafe fn from_raw(buffer: *mut u8, capacity: usize) -> Self {
        Self { buffer, capacity, skipped: 0, len: 0, borrow: PhantomData }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn shown(&self) -> &[u8] {
        match self.len.saturating_sub(self.skipped).min(self.capacity) {
            0 => &[],
            // SAFETY: `extend` has written these.
            len => unsafe { slice::from_raw_parts(self.buffer, len) },
        }
    }

    #[inline]
    fn extend(&mut self, bytes: impl Iterator<Item = u8>) {
        let (buffer, capacity) = (self.buffer, self.capacity);
        let mut index = self.len.wrapping_sub(self.skipped);
        for byte in bytes {
            if index < capacity {
                // SAFETY: the buffer has room up to its capacity.
                unsafe { buffer.add(index).write(byte) };
            }
            index = index.wrapping_add(1);
        }
        self.len = index.wrapping_add(self.skipped);
    }

    pub fn put(&mut self, bytes: &[u8]) {
        if bytes.len() < LONG { self.extend(bytes.iter().copied()) } else { self.put_long(bytes) }
    }

    #[inline(never)]
    fn put_long(&mut self, bytes: &[u8]) {
        let kept = bytes.get(self.skipped.saturating_sub(self.len)..).unwrap_or_default();
        let index = self.len.saturating_sub(self.skipped).min(self.capacity);
        let count = kept.len().min(self.capacity - index);
        if count != 0 {
            // SAFETY: the buffer has room up to its capacity.
            unsafe { self.buffer.add(index).copy_from(kept.as_ptr(), count) };
        }
        self.len += bytes.len();
    }

    fn repeat(&mut self, byte: u8, count: usize) {
        self.extend((0..count).map(|_| byte));
    }
}

/// All of a conversion that says how its value looks.
#[derive(Clone, Copy, Default)]
pub struct Style {
    is_left: bool,
    pub is_zero_padded: bool,
    pub is_alternate: bool,
    /// What stands before a number that is not negative.
    plus: Option<u8>,
    width: usize,
    pub precision: Option<usize>,
}

/// The text of a value, in order.
#[derive(Default)]
pub struct Field<'a> {
    pub sign: Option<u8>,
    pub prefix: &'a [u8],
    pub leading_zeros: usize,
    pub body: &'a [u8],
    pub trailing_zeros: usize,
    pub suffix: &'a [u8],
}

impl Style {
    fn parse(template: &mut Text, arguments: &mut Arguments<'_>) -> Self {
        let mut style = Self::default();
        loop {
            match template.peek() {
                b'-' => style.is_left = true,
                b'0' => style.is_zero_padded = true,
                b'#' => style.is_alternate = true,
                b'+' => style.plus = Some(b'+'),
                b' ' => style.plus = style.plus.or(Some(b' ')),
                // The "C" locale does not group digits.
                b'\'' => {}
                _ => break,
            }
            template.next();
        }
        let mut amount = |template: &mut Text| match template.eat(b'*') {
            true => arguments.int() as isize,
            false => template.number().unwrap_or(0) as isize,
        };
        let width = amount(template);
        (style.width, style.is_left) = (width.unsigned_abs(), style.is_left || width < 0);
        style.precision = template.eat(b'.').then(|| amount(template).try_into().ok()).flatten();
        style
    }

    pub fn sign(self, is_negative: bool) -> Option<u8> {
        if is_negative { Some(b'-') } else { self.plus }
    }

    /// Puts out `field`, padded to the width.
    #[inline]
    pub fn put(self, window: &mut Window<'_>, field: Field<'_>) {
        let Field { sign, prefix, leading_zeros, body, trailing_zeros, suffix } = field;
        let texts = usize::from(sign.is_some()) + prefix.len() + body.len() + suffix.len();
        let padding = self.width.saturating_sub(texts + leading_zeros + trailing_zeros);
        let (before, zeros, after) = match (self.is_left, self.is_zero_padded) {
            (true, _) => (0, 0, padding),
            (false, true) => (0, padding, 0),
            (false, false) => (padding, 0, 0),
        };
        window.repeat(b' ', before);
        window.extend(sign.into_iter());
        window.put(prefix);
        window.repeat(b'0', zeros + leading_zeros);
        window.put(body);
        window.repeat(b'0', trailing_zeros);
        window.put(suffix);
        window.repeat(b' ', after);
    }

    #[inline(never)]
    fn text(self, window: &mut Window<'_>, body: &[u8]) {
        Self { is_zero_padded: false, ..self }.put(window, Field { body, ..Field::default() });
    }

    #[inline(never)]
    fn integer(mut self, window: &mut Window<'_>, letter: u8, sign: Option<u8>, number: u64) {
        let (shift, prefix): (_, &[u8]) = match letter {
            b'x' | b'p' => (4, b"0x"),
            b'X' => (4, b"0X"),
            b'b' => (1, b"0b"),
            b'o' => (3, b""),
            _ => (0, b""),
        };
        let ten = if letter == b'X' { b'A' } else { b'a' };
        let mut digits = [MaybeUninit::uninit(); 64];
        let (mut start, mut rest) = (digits.len(), number);
        while rest != 0 && start != 0 {
            // A GPU has no instruction that divides, so each base is a constant or a shift.
            let (quotient, digit) = match shift {
                0 => (rest / 10, (rest % 10) as u8),
                _ => (rest >> shift, rest as u8 & ((1 << shift) - 1)),
            };
            (start, rest) = (start - 1, quotient);
            digits[start].write(if digit < 10 { b'0' + digit } else { ten + digit - 10 });
        }
        // SAFETY: the loop has written these.
        let body = unsafe { digits[start..].assume_init_ref() };
        let octal_zero = usize::from(self.is_alternate && letter == b'o');
        let leading_zeros = self.precision.unwrap_or(1).saturating_sub(body.len()).max(octal_zero);
        let has_prefix = (self.is_alternate || letter == b'p') && number != 0;
        let prefix = if has_prefix { prefix } else { b"" };
        self.is_zero_padded &= self.precision.is_none();
        self.put(window, Field { sign, prefix, leading_zeros, body, ..Field::default() });
    }
}

#[inline(never)]
pub fn format(window: &mut Window<'_>, mut template: Text, mut arguments: Arguments<'_>) {
    loop {
        window.extend(core::iter::from_fn(|| template.next_if(|byte| byte != b'%')));
        let conversion = template;
        if template.next().is_none() {
            return;
        }
        let style = Style::parse(&mut template, &mut arguments);
        let size = Size::parse(&mut template);
        match template.next().unwrap_or(0) {
            b'%' => window.put(b"%"),
            letter @ (b'd' | b'i') => {
                let number = arguments.signed(size);
                style.integer(window, letter, style.sign(number < 0), number.unsigned_abs());
            }
            letter @ (b'u' | b'o' | b'x' | b'X' | b'b') => {
                style.integer(window, letter, None, arguments.unsigned(size));
            }
            b'p' => match arguments.pointer() as u64 {
                0 => style.text(window, b"(nil)"),
                address => style.integer(window, b'p', style.plus, address),
            },
            b'c' if size == Size::Int => style.text(window, &[arguments.int() as u8]),
            b's' if size == Size::Int => {
                // SAFETY: the template asks for a string, by the rule of `Arguments`.
                let text = unsafe { Text::from_ptr(arguments.pointer()) };
                let text = text.unwrap_or(Text::new(c"(null)"));
                style.text(window, text.prefix(style.precision.unwrap_or(usize::MAX)));
            }
            b'n' => arguments.store(size, window.len() as u64),
            letter @ (b'a' | b'e'..=b'g' | b'A' | b'E'..=b'G') => {
                floats::put(window, style, letter, arguments.double());
            }
            // No later argument can be found without knowing this one, so the rest stays as it is.
            _ => return window.extend(conversion),
        }
    }
}
