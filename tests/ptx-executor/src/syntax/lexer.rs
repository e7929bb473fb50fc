//! Splits PTX into tokens.

use anyhow::{Context, Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// An identifier, a directive, a number, or an opcode with its modifiers.
    Word(&'a str),
    Punctuation(u8),
    String,
    End,
}

#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    source: &'a str,
    /// The offset of the next token: whitespace and comments are skipped eagerly.
    offset: usize,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%' | b'.')
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str, offset: usize) -> Self {
        let mut lexer = Self { source, offset };
        lexer.skip_whitespace();
        lexer
    }

    pub fn offset(&self) -> usize {
        self.offset
    }

    fn remaining(&self) -> &'a [u8] {
        &self.source.as_bytes()[self.offset..]
    }

    /// Moves past the next occurrence of `pattern`, or to the end of the source.
    fn skip_past(&mut self, pattern: &str) {
        let found = self.source[self.offset..].find(pattern);
        self.offset = found.map_or(self.source.len(), |index| self.offset + index + pattern.len());
    }

    fn skip_whitespace(&mut self) {
        loop {
            match self.remaining() {
                [byte, ..] if byte.is_ascii_whitespace() => self.offset += 1,
                [b'/', b'/', ..] => self.skip_past("\n"),
                [b'/', b'*', ..] => self.skip_past("*/"),
                _ => return,
            }
        }
    }

    pub fn next_token(&mut self) -> Token<'a> {
        let start = self.offset;
        let token = match *self.remaining() {
            [] => Token::End,
            [byte, ..] if is_word_byte(byte) => loop {
                match *self.remaining() {
                    [byte, ..] if is_word_byte(byte) => self.offset += 1,
                    [b':', b':', ..] => self.offset += 2,
                    _ => break Token::Word(&self.source[start..self.offset]),
                }
            },
            [b'"', ..] => {
                self.offset += 1;
                self.skip_past("\"");
                Token::String
            }
            [byte, ..] => {
                self.offset = self.source.ceil_char_boundary(start + 1);
                Token::Punctuation(byte)
            }
        };
        self.skip_whitespace();
        token
    }

    /// Returns the next word without consuming it, or an empty string if no word is next.
    pub fn peek_word(&self) -> &'a str {
        match { *self }.next_token() {
            Token::Word(word) => word,
            _ => "",
        }
    }

    pub fn is_at(&self, punctuation: u8) -> bool {
        self.remaining().first() == Some(&punctuation)
    }

    pub fn is_at_end(&self) -> bool {
        self.remaining().is_empty()
    }

    /// Consumes `punctuation` if it is next.
    pub fn accept(&mut self, punctuation: u8) -> bool {
        let is_next = self.is_at(punctuation);
        if is_next {
            self.offset += 1;
            self.skip_whitespace();
        }
        is_next
    }

    pub fn expect(&mut self, punctuation: u8) -> Result<()> {
        if !self.accept(punctuation) {
            bail!("syntax error: expected `{}`", char::from(punctuation));
        }
        Ok(())
    }

    pub fn expect_word(&mut self) -> Result<&'a str> {
        match self.next_token() {
            Token::Word(word) => Ok(word),
            _ => bail!("syntax error: expected an identifier, a directive or a number"),
        }
    }

    /// Parses an integer with an optional minus sign, in two's complement.
    pub fn expect_integer(&mut self) -> Result<u64> {
        let is_negative = self.accept(b'-');
        let word = self.expect_word()?;
        let value = parse_integer(word)
            .with_context(|| format!("syntax error: expected an integer, found `{word}`"))?;
        Ok(if is_negative { value.wrapping_neg() } else { value })
    }

    /// Parses a comma-separated list, which may be empty, and its `closing` delimiter.
    pub fn parse_list<T>(
        &mut self,
        closing: u8,
        mut parse_item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(closing) {
            if !items.is_empty() {
                self.expect(b',')?;
            }
            items.push(parse_item(self)?);
        }
        Ok(items)
    }

    /// Skips from the directive at `start` to the end of its line, which is what terminates it.
    pub fn skip_line(&mut self, start: usize) {
        self.offset = start;
        self.skip_past("\n");
        self.skip_whitespace();
    }

    pub fn skip_statement(&mut self) {
        self.skip_past(";");
        self.skip_whitespace();
    }

    /// Returns a lexer after each `directive` between here and the offset `end`, without tokenizing.
    pub fn find_directives(
        self,
        directive: &'static str,
        end: usize,
    ) -> impl Iterator<Item = Self> {
        let matches = self.source[self.offset..end].match_indices(directive);
        matches
            .map(move |(index, _)| self.offset + index)
            .filter(move |&start| !is_word_byte(self.source.as_bytes()[start - 1]))
            .map(move |start| Self::new(self.source, start + directive.len()))
    }

    /// Skips a block in braces without tokenizing it.
    pub fn skip_block(&mut self) -> Result<()> {
        self.expect(b'{')?;
        let mut depth = 1;
        while depth != 0 {
            let is_significant = |byte: &u8| matches!(byte, b'{' | b'}' | b'/' | b'"');
            let distance = self.remaining().iter().position(is_significant);
            self.offset += distance.context("syntax error: a block has no closing brace")?;
            self.skip_whitespace();
            match self.next_token() {
                Token::Punctuation(b'{') => depth += 1,
                Token::Punctuation(b'}') => depth -= 1,
                _ => {}
            }
        }
        Ok(())
    }
}

pub fn parse_integer(word: &str) -> Option<u64> {
    let word = word.strip_suffix('U').unwrap_or(word);
    let (digits, radix) = match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&word[2..], 16),
        [b'0', b'b' | b'B', ..] => (&word[2..], 2),
        [b'0', _, ..] => (word, 8),
        _ => (word, 10),
    };
    u64::from_str_radix(digits, radix).ok()
}

/// Returns the start of the statement at `offset` with normalized whitespace, for a message.
pub fn quote_statement(source: &str, offset: usize) -> String {
    let statement = source[offset..].split(';').next().unwrap_or_default();
    let statement = &statement[..statement.floor_char_boundary(400)];
    statement.split_whitespace().collect::<Vec<_>>().join(" ")
}
