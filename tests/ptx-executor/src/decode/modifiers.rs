//! The modifiers of an opcode. An instruction takes those that it implements, and any that remains
//! makes it unknown.

use anyhow::{Context, Result, bail};

use crate::types::{StateSpace, Type, reject_type};

#[derive(Default)]
pub struct Modifiers<'a>(Vec<&'a str>);

impl<'a> Modifiers<'a> {
    /// Replaces the modifiers by those of `opcode`, and returns its mnemonic.
    pub fn parse(&mut self, opcode: &'a str) -> &'a str {
        let mut words = opcode.split('.');
        let mnemonic = words.next().unwrap_or_default();
        self.0.clear();
        self.0.extend(words);
        mnemonic
    }

    /// Removes the first modifier that `parse` accepts.
    pub fn take_with<T>(&mut self, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (index, value) =
            self.0.iter().enumerate().find_map(|(index, word)| Some((index, parse(word)?)))?;
        self.0.remove(index);
        Some(value)
    }

    /// Removes `name`, and returns whether it was there.
    pub fn take(&mut self, name: &str) -> bool {
        self.take_any(&[name]).is_some()
    }

    pub fn take_any<'n>(&mut self, names: &[&'n str]) -> Option<&'n str> {
        self.take_with(|word| names.iter().copied().find(|&name| name == word))
    }

    pub fn require_any<'n>(&mut self, names: &[&'n str]) -> Result<&'n str> {
        self.take_any(names)
            .with_context(|| format!("unknown instruction: expected one of .{}", names.join(", .")))
    }

    /// Returns the first type without removing it.
    pub fn peek_type(&self) -> Option<Type> {
        self.0.iter().find_map(|word| Type::parse(word))
    }

    pub fn require_type(&mut self) -> Result<Type> {
        self.take_with(Type::parse).context("unknown instruction: expected a type")
    }

    pub fn require_type_of(&mut self, allowed: &[Type]) -> Result<Type> {
        let found = self.require_type()?;
        if allowed.contains(&found) { Ok(found) } else { Err(reject_type(found)) }
    }

    pub fn take_state_space(&mut self) -> StateSpace {
        self.take_with(StateSpace::parse).unwrap_or(StateSpace::Generic)
    }

    /// Removes `.v2`, `.v4` or `.v8`, and returns the number of elements.
    pub fn take_vector_length(&mut self) -> usize {
        self.take_any(&["v2", "v4", "v8"]).map_or(1, |name| (name.as_bytes()[1] - b'0').into())
    }

    pub fn check_all_taken(&self) -> Result<()> {
        match self.0.first() {
            Some(modifier) => bail!("unknown instruction: unexpected modifier .{modifier}"),
            None => Ok(()),
        }
    }
}
