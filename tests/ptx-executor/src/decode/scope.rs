//! The names that a function declares, in nested scopes.

use std::rc::Rc;

use anyhow::{Result, ensure};
use foldhash::HashMap;

use crate::{
    link::Symbol,
    runtime::code::Source,
    syntax::declaration::{Layout, Prototype},
};

/// A `.param` variable of a device function or of a call. Its bytes lie in consecutive registers.
#[derive(Clone, Copy)]
pub struct Parameter {
    pub first_register: u32,
    pub layout: Layout,
}

#[derive(Clone)]
pub enum Binding<'a> {
    Register {
        index: u32,
        bits: u32,
    },
    /// The local address of a variable in the stack frame.
    Local(Source),
    Parameter(Parameter),
    KernelParameter {
        address: u64,
        size: u64,
    },
    Symbol(Symbol),
    Prototype(Rc<Prototype>),
    BranchTargets(Rc<[&'a str]>),
}

/// A declaration such as `%r<100>`. Each register gets its index at its first use.
struct RegisterRange<'a> {
    prefix: &'a str,
    bits: u32,
    indexes: Vec<Option<u32>>,
}

#[derive(Default)]
struct Scope<'a> {
    bindings: HashMap<&'a str, Binding<'a>>,
    register_ranges: Vec<RegisterRange<'a>>,
}

#[derive(Default)]
pub struct Scopes<'a> {
    /// The innermost is last.
    stack: Vec<Scope<'a>>,
    /// The parameters of closed scopes, whose registers can be reused.
    free_parameters: Vec<Parameter>,
}

impl<'a> Scopes<'a> {
    pub fn open(&mut self) {
        self.stack.push(Scope::default());
    }

    pub fn close(&mut self) {
        for binding in self.stack.pop().expect("a scope is open").bindings.into_values() {
            if let Binding::Parameter(parameter) = binding {
                self.free_parameters.push(parameter);
            }
        }
    }

    fn innermost(&mut self) -> &mut Scope<'a> {
        self.stack.last_mut().expect("a scope is open")
    }

    pub fn declare(&mut self, name: &'a str, binding: Binding<'a>) -> Result<()> {
        let earlier = self.innermost().bindings.insert(name, binding);
        ensure!(earlier.is_none(), "duplicate definition of `{name}`");
        Ok(())
    }

    pub fn declare_register_range(&mut self, prefix: &'a str, count: u32, bits: u32) {
        let indexes = vec![None; count as usize];
        self.innermost().register_ranges.push(RegisterRange { prefix, bits, indexes });
    }

    /// Returns the first of `word_count` registers that no open scope uses.
    pub fn reuse_parameter_registers(&mut self, word_count: u32) -> Option<u32> {
        let has_size = |parameter: &Parameter| parameter.layout.word_count() == word_count;
        let index = self.free_parameters.iter().position(has_size)?;
        Some(self.free_parameters.swap_remove(index).first_register)
    }

    /// Returns the innermost binding of `name`. The first use of a register of a range allocates
    /// it, by incrementing `register_count`.
    pub fn find(&mut self, name: &str, register_count: &mut u32) -> Option<Binding<'a>> {
        let prefix = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let number = name[prefix.len()..].parse::<usize>().ok();
        self.stack.iter_mut().rev().find_map(|scope| {
            let in_range = number.and_then(|number| {
                let range =
                    scope.register_ranges.iter_mut().find(|range| range.prefix == prefix)?;
                let index = *range.indexes.get_mut(number)?.get_or_insert_with(|| {
                    *register_count += 1;
                    *register_count - 1
                });
                Some(Binding::Register { index, bits: range.bits })
            });
            in_range.or_else(|| scope.bindings.get(name).cloned())
        })
    }
}
