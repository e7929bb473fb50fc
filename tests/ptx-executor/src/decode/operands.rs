//! Resolves an instruction's operands, from left to right, and checks their widths.

use anyhow::{Context, Result, bail, ensure};

use super::{Binding, Decoder, Parameter};
use crate::{
    runtime::code::{Destination, FRAME_REGISTER, SINK_REGISTER, Source, SpilledParameter},
    syntax::{declaration::Layout, operand::Operand},
    types::StateSpace,
};

/// The width in bits that a register must have.
#[derive(Clone, Copy)]
pub enum Fit {
    Exact(u32),
    /// The data operands of `ld`, `st` and `cvt` may be wider than their type.
    AtLeast(u32),
}

pub enum Address {
    Memory(Source),
    /// A byte offset into a parameter that lies in registers.
    Parameter(Parameter, u64),
}

impl<'a> Decoder<'a> {
    pub fn peek_operand(&self, index: usize) -> Option<&Operand<'a>> {
        self.operands.get(index)
    }

    pub fn take_operand(&mut self) -> Result<Operand<'a>> {
        self.operands.pop_front().context("the instruction has too few operands")
    }

    pub fn take_name(&mut self) -> Result<&'a str> {
        match self.take_operand()? {
            Operand::Name(name) => Ok(name),
            _ => bail!("expected a name as the operand"),
        }
    }

    pub fn resolve_name(&mut self, name: &str) -> Result<Binding<'a>> {
        match self.scopes.find(name, &mut self.code.register_count) {
            Some(binding) => Ok(binding),
            None => (self.module)
                .find_symbol(self.function.file, name, self.statement_offset)
                .map(Binding::Symbol),
        }
    }

    fn resolve_register(&mut self, name: &str, fit: Fit) -> Result<u32> {
        let Binding::Register { index, bits } = self.resolve_name(name)? else {
            bail!("`{name}` is not a register")
        };
        match fit {
            Fit::Exact(expected) if bits == expected => Ok(index),
            Fit::AtLeast(expected) if bits >= expected => Ok(index),
            Fit::Exact(expected) | Fit::AtLeast(expected) => {
                bail!("`{name}` has {bits} bits, and the operand has {expected}")
            }
        }
    }

    pub fn resolve_source(&mut self, operand: &Operand<'a>, fit: Fit) -> Result<Source> {
        let (Fit::Exact(bits) | Fit::AtLeast(bits)) = fit;
        match *operand {
            Operand::Literal(literal) => literal.encode(bits).map(Source::from_immediate),
            Operand::Name(name) => self.resolve_register(name, fit).map(Source::from_register),
            Operand::Negated(name) if bits == 1 => {
                Ok(Source::from_register(self.resolve_register(name, fit)?).negate())
            }
            _ => bail!("expected a register or a literal as the operand"),
        }
    }

    pub fn resolve_destination(&mut self, operand: &Operand<'a>, fit: Fit) -> Result<Destination> {
        match *operand {
            Operand::Name("_") => Ok(Destination(SINK_REGISTER)),
            Operand::Name(name) => self.resolve_register(name, fit).map(Destination),
            _ => bail!("expected a register as the destination"),
        }
    }

    pub fn take_source(&mut self, bits: u32) -> Result<Source> {
        let operand = self.take_operand()?;
        self.resolve_source(&operand, Fit::Exact(bits))
    }

    pub fn take_destination(&mut self, bits: u32) -> Result<Destination> {
        let operand = self.take_operand()?;
        self.resolve_destination(&operand, Fit::Exact(bits))
    }

    /// Takes `d` or `d|p`, where `p` is a predicate. Without one, the second result is discarded.
    pub fn take_destination_pair(&mut self, bits: u32) -> Result<[Destination; 2]> {
        let (first, second) = match self.take_operand()? {
            Operand::Pair(first, second) => (Operand::Name(first), second),
            first => (first, "_"),
        };
        Ok([
            self.resolve_destination(&first, Fit::Exact(bits))?,
            self.resolve_destination(&Operand::Name(second), Fit::Exact(1))?,
        ])
    }

    /// Takes a vector of `length` elements. One element needs no braces.
    fn take_vector(&mut self, length: usize) -> Result<Vec<Operand<'a>>> {
        let elements = match self.take_operand()? {
            Operand::Vector(elements) => elements,
            scalar => vec![scalar],
        };
        ensure!(elements.len() == length, "expected {length} elements, found {}", elements.len());
        Ok(elements)
    }

    pub fn take_sources(&mut self, length: usize, fit: Fit) -> Result<Vec<Source>> {
        self.take_vector(length)?.iter().map(|each| self.resolve_source(each, fit)).collect()
    }

    pub fn take_destinations(&mut self, length: usize, fit: Fit) -> Result<Vec<Destination>> {
        self.take_vector(length)?.iter().map(|each| self.resolve_destination(each, fit)).collect()
    }

    /// Resolves a register, a literal, or the address of a variable or a function, plus an offset.
    /// It also returns the state space of a variable.
    pub fn resolve_pointer(
        &mut self,
        operand: &Operand<'a>,
        bits: u32,
    ) -> Result<(Source, Option<StateSpace>)> {
        let (name, offset) = match *operand {
            Operand::Name(name) => (name, 0),
            Operand::Offset(name, offset) => (name, offset),
            _ => return Ok((self.resolve_source(operand, Fit::Exact(bits))?, None)),
        };
        let (base, space) = match self.resolve_name(name)? {
            Binding::Register { .. } => {
                (Source::from_register(self.resolve_register(name, Fit::Exact(bits))?), None)
            }
            _ if bits != 64 => bail!("the address of `{name}` has 64 bits"),
            Binding::Local(address) => (address, Some(StateSpace::Local)),
            Binding::Parameter(parameter) => (self.spill(parameter)?, Some(StateSpace::Local)),
            Binding::KernelParameter { address, .. } => {
                (Source::from_immediate(address), Some(StateSpace::Param))
            }
            Binding::Symbol(symbol) => {
                (Source::from_immediate(self.module.get_address(symbol)), symbol.space())
            }
            Binding::Prototype(_) | Binding::BranchTargets(_) => bail!("`{name}` has no address"),
        };
        Ok((base.add_offset(offset), space))
    }

    /// Returns the local address of the copy that each call makes of `parameter`.
    fn spill(&mut self, Parameter { first_register, layout }: Parameter) -> Result<Source> {
        let parameters = self.function.prototype.parameters.iter();
        let word_count: u32 = parameters.map(|layout| layout.word_count()).sum();
        let index = first_register.wrapping_sub(self.code.first_parameter_register);
        ensure!(
            index < word_count && !self.function.is_kernel,
            "only a formal parameter has an address"
        );
        let mut spilled = self.code.spilled_parameters.iter();
        let frame_offset = match spilled.find(|each| each.first_register == first_register) {
            Some(spilled) => spilled.frame_offset,
            None => {
                let (word_count, alignment) = (layout.word_count(), layout.alignment.max(8));
                let size = 8 * u64::from(word_count);
                let frame_offset = self.allocate_in_frame(Layout { size, alignment, ..layout });
                let spilled = SpilledParameter { first_register, word_count, frame_offset };
                self.code.spilled_parameters.push(spilled);
                frame_offset
            }
        };
        Ok(Source::from_register(FRAME_REGISTER).add_offset(frame_offset))
    }

    /// Takes the `[address]` of an access of `size` bytes in `space`.
    pub fn take_address(&mut self, space: StateSpace, size: u64) -> Result<Address> {
        let Operand::Address(elements) = self.take_operand()? else {
            bail!("expected an address in brackets")
        };
        let [operand] = &*elements else { bail!("expected one address in the brackets") };
        let named = match *operand {
            Operand::Name(name) => Some((name, 0)),
            Operand::Offset(name, offset) => Some((name, offset)),
            _ => None,
        };
        if let (StateSpace::Param, Some((name, offset))) = (space, named) {
            let check_bounds = |parameter_size: u64| {
                ensure!(
                    offset < parameter_size && size <= parameter_size - offset,
                    "the access is outside the {parameter_size} bytes of `{name}`"
                );
                Ok(())
            };
            match self.resolve_name(name)? {
                Binding::Parameter(parameter) => {
                    check_bounds(parameter.layout.size)?;
                    ensure!(
                        offset.is_multiple_of(size) && size <= parameter.layout.alignment,
                        "misaligned address: {size}-byte access at offset {offset} of `{name}`, \
                         whose alignment is {}",
                        parameter.layout.alignment
                    );
                    return Ok(Address::Parameter(parameter, offset));
                }
                Binding::KernelParameter { size, .. } => check_bounds(size)?,
                _ => {}
            }
        }
        match self.resolve_pointer(operand, 64)? {
            (address, None) => Ok(Address::Memory(address)),
            (address, Some(StateSpace::Global)) if space == StateSpace::Generic => {
                Ok(Address::Memory(address))
            }
            (address, Some(actual)) if actual == space => Ok(Address::Memory(address)),
            (_, Some(actual)) => bail!(
                "wrong state space: a {} access names a .{} variable",
                space.name(),
                actual.name()
            ),
        }
    }
}
