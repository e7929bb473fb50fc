//! Variable arguments, and what `printf` and `scanf` share of a conversion.

use core::ffi::VaList;

use crate::text::Text;

/// A `va_list` whose arguments are those that a template asks for.
#[derive(Clone)]
#[repr(transparent)]
pub struct Arguments<'a>(VaList<'a>);

impl<'a> Arguments<'a> {
    /// # Safety
    ///
    /// `list` must hold the arguments that the template which it is used with specifies.
    pub unsafe fn new(list: VaList<'a>) -> Self {
        Self(list)
    }

    pub fn int(&mut self) -> i32 {
        // SAFETY: the template specifies an `int`, by the invariant of the type.
        unsafe { self.0.next_arg() }
    }

    pub fn signed(&mut self, size: Size) -> i64 {
        match size {
            Size::Char => (self.int() as i8).into(),
            Size::Short => (self.int() as i16).into(),
            Size::Int => self.int().into(),
            // SAFETY: the template specifies a `long`, by the invariant of the type.
            Size::Long => unsafe { self.0.next_arg() },
        }
    }

    pub fn unsigned(&mut self, size: Size) -> u64 {
        self.signed(size) as u64 & u64::MAX >> (64 - size as u32)
    }

    pub fn double(&mut self) -> f64 {
        // SAFETY: the template specifies a `double`, by the invariant of the type.
        unsafe { self.0.next_arg() }
    }

    pub fn pointer(&mut self) -> *mut u8 {
        // SAFETY: the template specifies a pointer, by the invariant of the type.
        unsafe { self.0.next_arg() }
    }

    /// Stores the low `size` of `bits` where the next argument points.
    pub fn store(&mut self, size: Size, bits: u64) {
        let place = self.pointer();
        // SAFETY: the template asks for a pointer to a number of this size, by the rule of the type.
        unsafe {
            match size {
                Size::Char => place.write(bits as u8),
                Size::Short => place.cast::<u16>().write(bits as u16),
                Size::Int => place.cast::<u32>().write(bits as u32),
                Size::Long => place.cast::<u64>().write(bits),
            }
        }
    }
}

/// A conversion's length modifier, as a number of bits. A `long double` is a `double`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Char = 8,
    Short = 16,
    Int = 32,
    Long = 64,
}

impl Size {
    pub fn parse(template: &mut Text) -> Self {
        match template.eat_while(|byte| byte == b'h') {
            0 if template.eat_while(|byte| matches!(byte, b'l' | b'j' | b'z' | b't' | b'L'))
                == 0 =>
            {
                Self::Int
            }
            0 => Self::Long,
            1 => Self::Short,
            _ => Self::Char,
        }
    }
}
