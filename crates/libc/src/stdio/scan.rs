//! The conversions of `scanf`.

use core::{ffi::CStr, mem::MaybeUninit};

use super::{
    EOF, File,
    arguments::{Arguments, Size},
    read::Input,
};
use crate::{
    ctype::is_space,
    numbers::{strtod, strtof, strtol, strtoul},
    text::Text,
};

/// The room for a number and its NUL. A longer one does not match.
const LONGEST_NUMBER: usize = 512;

enum Source<'a> {
    Text(Text),
    File(&'a File, &'a mut Input),
}

struct Scanner<'a> {
    source: Source<'a>,
    taken: usize,
    /// The value of `taken` at which the present field ends.
    limit: usize,
    /// Whether the last look found the end of the input.
    has_ended: bool,
}

impl Scanner<'_> {
    /// Takes the next byte of the field, if it is one that is `wanted`.
    fn next_if(&mut self, wanted: impl FnOnce(u8) -> bool) -> Option<u8> {
        let byte = self.peek().filter(|&byte| wanted(byte))?;
        match &mut self.source {
            Source::Text(text) => _ = text.next(),
            Source::File(_, input) => input.consume(1),
        }
        self.taken += 1;
        Some(byte)
    }

    #[inline(never)]
    fn peek(&mut self) -> Option<u8> {
        if self.taken == self.limit {
            return None;
        }
        let byte = match &mut self.source {
            Source::Text(text) => Some(text.peek()).filter(|&byte| byte != 0),
            Source::File(file, input) => input.fill(file).first().copied(),
        };
        self.has_ended = byte.is_none();
        byte
    }

    fn skip_space(&mut self) {
        while self.next_if(is_space).is_some() {}
    }

    /// Takes the bytes that are `wanted` to `to`, unless that is null, and returns their number.
    ///
    /// # Safety
    ///
    /// There must be room for them.
    unsafe fn copy_while(&mut self, to: *mut u8, wanted: impl Fn(u8) -> bool) -> usize {
        let mut len = 0;
        while let Some(byte) = self.next_if(&wanted) {
            if !to.is_null() {
                // SAFETY: the caller vouches for the room.
                unsafe { to.add(len).write(byte) };
            }
            len += 1;
        }
        len
    }

    /// Takes the longest text that is a number or starts one, and returns the number's bits.
    fn number(&mut self, letter: u8, size: Size) -> Option<u64> {
        let base = match letter {
            b'd' | b'u' => 10,
            b'o' => 8,
            b'x' | b'X' | b'p' => 16,
            _ => 0,
        };
        let is_float = base == 0 && letter != b'i';
        let (mut token, mut len) = ([0; LONGEST_NUMBER], 0);
        let mut take = |set: &[u8]| {
            let byte = self.next_if(|byte| set.contains(&byte.to_ascii_lowercase()));
            byte.inspect(|&byte| (token[len.min(LONGEST_NUMBER - 1)], len) = (byte, len + 1))
                .is_some()
        };
        take(b"+-");
        let word = [&b"infinity"[..], b"nan"].into_iter().find(|word| is_float && take(&word[..1]));
        if let Some(word) = word {
            _ = word[1..].chunks(1).all(&mut take);
        } else {
            let has_zero = take(b"0");
            let digits = &b"0123456789abcdef"[..match base {
                0 | 16 if has_zero && take(b"x") => 16,
                0 if has_zero && !is_float => 8,
                0 => 10,
                base => base as usize,
            }];
            let (mut has_digits, mut may_have_point) = (has_zero, is_float);
            loop {
                if take(digits) {
                    has_digits = true;
                } else if !core::mem::take(&mut may_have_point) || !take(b".") {
                    break;
                }
            }
            if is_float && has_digits && take(if digits.len() == 16 { b"p" } else { b"e" }) {
                take(b"+-");
                while take(b"0123456789") {}
            }
        }

        // Whatever follows, input that starts a number has not ended before its conversion.
        self.has_ended &= len == 0;
        // SAFETY: the token ends in a NUL, and stays as it is from here on.
        let text =
            unsafe { Text::from_ptr(CStr::from_bytes_until_nul(&token).ok()?.as_ptr().cast())? };
        let mut end = MaybeUninit::new(text);
        let bits = match letter {
            _ if is_float && size == Size::Long => strtod(text, Some(&mut end)).to_bits(),
            _ if is_float => strtof(text, Some(&mut end)).to_bits().into(),
            b'd' | b'i' => strtol(text, Some(&mut end), base) as u64,
            _ => strtoul(text, Some(&mut end), base),
        };
        // SAFETY: it has a value from the start.
        (unsafe { end.assume_init() }.as_ptr() != text.as_ptr()).then_some(bits)
    }

    /// Does the conversion behind a `%`, and returns whether it has assigned a value.
    fn convert(&mut self, template: &mut Text, arguments: &mut Arguments<'_>) -> Option<bool> {
        let assigns = !template.eat(b'*');
        let width = template.number().filter(|&width| width != 0);
        let size = Size::parse(template);
        let letter = template.next()?;
        if !matches!(letter, b'c' | b'[' | b'n') {
            self.skip_space();
        }
        let width = width.unwrap_or(if letter == b'c' { 1 } else { usize::MAX });
        self.limit = self.taken.saturating_add(width);
        match letter {
            b'%' => return self.next_if(|byte| byte == b'%').map(|_| false),
            b'n' => {
                assigns.then(|| arguments.store(size, self.taken as u64));
                return Some(false);
            }
            b'c' | b's' | b'[' if size == Size::Int => {
                let set = if letter == b'[' { Some(Set::parse(template)?) } else { None };
                let to = if assigns { arguments.pointer() } else { core::ptr::null_mut() };
                let wanted = |byte| match &set {
                    Some(set) => set.contains(byte),
                    None => letter == b'c' || !is_space(byte),
                };
                // SAFETY: the template asks for an array that holds the field, by the rule of
                // `Arguments`, and but for `%c` also a NUL.
                unsafe {
                    let len = Some(self.copy_while(to, wanted)).filter(|&len| len != 0)?;
                    (assigns && letter != b'c').then(|| to.add(len).write(0));
                }
            }
            b'd'
            | b'i'
            | b'u'
            | b'o'
            | b'x'
            | b'X'
            | b'p'
            | b'a'
            | b'e'..=b'g'
            | b'A'
            | b'E'..=b'G' => {
                let bits = self.number(letter, size)?;
                assigns
                    .then(|| arguments.store(if letter == b'p' { Size::Long } else { size }, bits));
            }
            _ => return None,
        }
        Some(assigns)
    }
}

/// The bytes that a `%[` takes.
struct Set {
    members: [u64; 4],
    is_inverted: bool,
}

impl Set {
    fn parse(template: &mut Text) -> Option<Self> {
        let mut set = Self { members: [0; 4], is_inverted: template.eat(b'^') };
        loop {
            let first = template.next()?;
            let mut ahead = *template;
            let last = ahead.eat(b'-').then(|| ahead.next_if(|last| last != b']' && last >= first));
            let last = last.flatten().inspect(|_| *template = ahead).unwrap_or(first);
            (first..=last).for_each(|byte| set.members[usize::from(byte / 64)] |= 1 << (byte % 64));
            if template.eat(b']') {
                return Some(set);
            }
        }
    }

    fn contains(&self, byte: u8) -> bool {
        (self.members[usize::from(byte / 64)] >> (byte % 64) & 1 != 0) != self.is_inverted
    }
}

#[inline(never)]
fn scan(source: Source<'_>, mut template: Text, mut arguments: Arguments<'_>) -> i32 {
    let mut scanner = Scanner { source, taken: 0, limit: 0, has_ended: false };
    let mut assigned = 0;
    while let Some(directive) = template.next() {
        scanner.limit = usize::MAX;
        let outcome = match directive {
            b'%' => scanner.convert(&mut template, &mut arguments),
            _ if is_space(directive) => {
                scanner.skip_space();
                Some(false)
            }
            _ => scanner.next_if(|byte| byte == directive).map(|_| false),
        };
        match outcome {
            Some(has_assigned) => assigned += i32::from(has_assigned),
            None if assigned == 0 && scanner.has_ended => return EOF,
            None => break,
        }
    }
    assigned
}

#[unsafe(no_mangle)]
pub extern "C" fn vsscanf(text: Text, template: Text, arguments: Arguments<'_>) -> i32 {
    scan(Source::Text(text), template, arguments)
}

#[unsafe(no_mangle)]
pub extern "C" fn vfscanf(file: &File, template: Text, arguments: Arguments<'_>) -> i32 {
    file.input.with(|input| scan(Source::File(file, input), template, arguments.clone()))
}
