//! The operands of instructions.

use anyhow::{Context, Result, bail};

use super::lexer::{Lexer, parse_integer};

#[derive(Clone, Copy, Debug)]
pub enum Literal {
    Integer(u64),
    Single(f32),
    Double(f64),
}

impl Literal {
    pub fn parse(word: &str, is_negative: bool) -> Result<Self> {
        let literal = match word.as_bytes() {
            [b'0', b'f' | b'F', ..] => {
                u32::from_str_radix(&word[2..], 16).ok().map(f32::from_bits).map(Self::Single)
            }
            [b'0', b'd' | b'D', ..] => {
                u64::from_str_radix(&word[2..], 16).ok().map(f64::from_bits).map(Self::Double)
            }
            _ => parse_integer(word)
                .map(Self::Integer)
                .or_else(|| word.parse().ok().map(Self::Double)),
        };
        Ok(match literal.with_context(|| format!("syntax error: `{word}` is not a number"))? {
            Self::Integer(value) if is_negative => Self::Integer(value.wrapping_neg()),
            Self::Single(value) if is_negative => Self::Single(-value),
            Self::Double(value) if is_negative => Self::Double(-value),
            literal => literal,
        })
    }

    /// Returns the bit pattern for an operand that is `width` bits wide.
    pub fn encode(self, width: u32) -> Result<u64> {
        Ok(match (self, width) {
            (Self::Integer(value), 1) => (value != 0).into(),
            (Self::Integer(value), _) => value,
            (Self::Single(value), 32) => value.to_bits().into(),
            (Self::Single(value), 64) => f64::from(value).to_bits(),
            (Self::Double(value), 32) => (value as f32).to_bits().into(),
            (Self::Double(value), 64) => value.to_bits(),
            _ => bail!("a floating-point literal cannot be a {width}-bit operand"),
        })
    }
}

#[derive(Clone, Debug)]
pub enum Operand<'a> {
    Literal(Literal),
    /// A register, a symbol, a label or the sink `_`.
    Name(&'a str),
    /// `name+offset`
    Offset(&'a str, u64),
    /// `!predicate`
    Negated(&'a str),
    /// `first|second`
    Pair(&'a str, &'a str),
    /// `{a, b}`
    Vector(Vec<Self>),
    /// `[address]`, or `[handle, {coordinates}]`
    Address(Vec<Self>),
    /// `(a, b)`
    List(Vec<Self>),
}

pub fn is_number(word: &str) -> bool {
    word.as_bytes().first().is_some_and(u8::is_ascii_digit)
}

/// Parses the `+offset` or `-offset` after a name, if there is one.
pub fn parse_offset(lexer: &mut Lexer<'_>) -> Result<Option<u64>> {
    (lexer.accept(b'+') || lexer.is_at(b'-')).then(|| lexer.expect_integer()).transpose()
}

impl<'a> Operand<'a> {
    pub fn parse(lexer: &mut Lexer<'a>) -> Result<Self> {
        if lexer.accept(b'{') {
            return lexer.parse_list(b'}', Self::parse).map(Self::Vector);
        } else if lexer.accept(b'[') {
            return lexer.parse_list(b']', Self::parse).map(Self::Address);
        } else if lexer.accept(b'(') {
            return lexer.parse_list(b')', Self::parse).map(Self::List);
        } else if lexer.accept(b'!') {
            return lexer.expect_word().map(Self::Negated);
        }
        let is_negative = lexer.accept(b'-');
        let word = lexer.expect_word()?;
        if is_negative || is_number(word) {
            Literal::parse(word, is_negative).map(Self::Literal)
        } else if lexer.accept(b'|') {
            Ok(Self::Pair(word, lexer.expect_word()?))
        } else {
            Ok(parse_offset(lexer)?.map_or(Self::Name(word), |offset| Self::Offset(word, offset)))
        }
    }
}
