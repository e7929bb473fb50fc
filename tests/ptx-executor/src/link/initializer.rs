//! Evaluates the initializers of variables.

use anyhow::{Result, anyhow, ensure};

use super::Module;
use crate::syntax::{
    declaration::Variable,
    lexer::Lexer,
    operand::{Literal, is_number, parse_offset},
};

struct Evaluator<'a> {
    module: &'a Module,
    file: usize,
    lexer: Lexer<'a>,
    element_bits: u32,
    bytes: Vec<u8>,
}

/// Returns the leading bytes of `variable`, which its initializer at `offset` of `source` defines.
pub fn evaluate(
    module: &Module,
    source: &str,
    file: usize,
    variable: &Variable<'_>,
    offset: usize,
) -> Result<Vec<u8>> {
    let (lexer, element_bits) = (Lexer::new(source, offset), variable.element.bits());
    let mut evaluator = Evaluator { module, file, lexer, element_bits, bytes: Vec::new() };
    let result = evaluator.append_elements().and_then(|()| evaluator.lexer.expect(b';'));
    result.map_err(|error| anyhow!("{error:#}, in the initializer of `{}`", variable.name))?;
    ensure!(
        evaluator.bytes.len() as u64 <= variable.layout.size,
        "the initializer of `{}` is larger than the variable",
        variable.name
    );
    Ok(evaluator.bytes)
}

impl Evaluator<'_> {
    fn append_elements(&mut self) -> Result<()> {
        if !self.lexer.accept(b'{') {
            let value = self.evaluate_scalar()?;
            self.bytes.extend(&value.to_le_bytes()[..self.element_bits as usize / 8]);
            return Ok(());
        }
        if self.lexer.accept(b'}') {
            return Ok(());
        }
        loop {
            self.append_elements()?;
            if !self.lexer.accept(b',') {
                return self.lexer.expect(b'}');
            }
        }
    }

    fn evaluate_scalar(&mut self) -> Result<u64> {
        let is_negative = self.lexer.accept(b'-');
        let word = self.lexer.expect_word()?;
        if !is_negative && !is_number(word) {
            ensure!(self.element_bits == 64, "an address needs a 64-bit element or a mask");
            return self.evaluate_address(word);
        }
        let value = Literal::parse(word, is_negative)?.encode(self.element_bits)?;
        if !self.lexer.accept(b'(') {
            return Ok(value);
        }
        // A mask such as `0xFF00(symbol)` selects one byte of an address.
        ensure!((0..8).any(|byte| value == 0xff << (8 * byte)), "{value:#x} is not a byte mask");
        let word = self.lexer.expect_word()?;
        let address = self.evaluate_address(word)?;
        self.lexer.expect(b')')?;
        Ok((address & value) >> value.trailing_zeros())
    }

    /// Evaluates `symbol+offset` or `generic(symbol)+offset`, of which `word` is the first token.
    fn evaluate_address(&mut self, word: &str) -> Result<u64> {
        let (module, file, offset) = (self.module, self.file, self.lexer.offset());
        let address = if word == "generic" && self.lexer.accept(b'(') {
            let symbol = module.find_symbol(file, self.lexer.expect_word()?, offset)?;
            self.lexer.expect(b')')?;
            module.get_generic_address(symbol)?
        } else {
            module.get_address(module.find_symbol(file, word, offset)?)
        };
        Ok(address.wrapping_add(parse_offset(&mut self.lexer)?.unwrap_or(0)))
    }
}
