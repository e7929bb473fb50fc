//! C strings, as a type that safe code can read.

use core::{
    ffi::CStr,
    ptr::{self, NonNull},
};

/// A pointer into a string that ends in a NUL, and that nothing changes while this is in use.
///
/// As an iterator, it gives the bytes before the NUL.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(NonNull<u8>);

impl Text {
    pub fn new(text: &'static CStr) -> Self {
        Self(NonNull::from(text).cast())
    }

    /// # Safety
    ///
    /// `start` must be null, or keep the rule of the type.
    pub unsafe fn from_ptr(start: *const u8) -> Option<Self> {
        NonNull::new(start.cast_mut()).map(Self)
    }

    pub fn as_ptr(self) -> *mut u8 {
        self.0.as_ptr()
    }

    /// The next byte, which may be the NUL.
    pub fn peek(self) -> u8 {
        // SAFETY: `next` never moves past the NUL.
        unsafe { self.0.read() }
    }

    pub fn bytes(&self) -> &[u8] {
        self.prefix(usize::MAX)
    }

    /// At most `limit` bytes. No more are read, so the NUL may be missing from a longer array.
    pub fn prefix(&self, limit: usize) -> &[u8] {
        // SAFETY: each of these bytes has just been read.
        unsafe { &*ptr::slice_from_raw_parts(self.as_ptr(), self.take(limit).count()) }
    }

    /// Takes the next byte if it is one that is `wanted`.
    pub fn next_if(&mut self, wanted: impl FnOnce(u8) -> bool) -> Option<u8> {
        if wanted(self.peek()) { self.next() } else { None }
    }

    pub fn eat(&mut self, wanted: u8) -> bool {
        self.next_if(|byte| byte == wanted).is_some()
    }

    /// Takes `word`, which is in lower case, if it comes next in any case.
    pub fn eat_word(&mut self, word: &[u8]) -> bool {
        let mut rest = *self;
        let found = word.iter().all(|&byte| rest.next().unwrap_or(0).to_ascii_lowercase() == byte);
        if found {
            *self = rest;
        }
        found
    }

    /// Takes all the next bytes that are `wanted`, and returns their number.
    pub fn eat_while(&mut self, wanted: impl Fn(u8) -> bool) -> usize {
        core::iter::from_fn(|| self.next_if(&wanted)).count()
    }

    /// Takes the next byte if it is a digit in `base`, and returns its value.
    pub fn digit(&mut self, base: u32) -> Option<u32> {
        let digit = char::from(self.peek()).to_digit(base)?;
        self.next();
        Some(digit)
    }

    /// Takes a decimal number, if one comes next. One that no `int` holds becomes the largest.
    pub fn number(&mut self) -> Option<usize> {
        let digits = core::iter::from_fn(|| self.digit(10).map(|digit| digit as usize));
        digits.reduce(|number, digit| (number * 10 + digit).min(i32::MAX as usize))
    }
}

impl Iterator for Text {
    type Item = u8;

    fn next(&mut self) -> Option<u8> {
        let byte = self.peek();
        // SAFETY: a byte that is not the NUL has another behind it.
        (byte != 0).then(|| self.0 = unsafe { self.0.add(1) }).map(|()| byte)
    }
}
