//! Assigns an index or an offset to each definition, and binds each declaration to one.

use std::sync::OnceLock;

use anyhow::{Result, bail, ensure};
use foldhash::{HashMap, HashSet};
use gpu_rt_abi::grid::MAX_SHARED_ALIGN;

use super::Function;
use crate::{
    syntax::declaration::{Declaration, Item, Layout, Linkage},
    types::StateSpace,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// An index into the module's functions.
    Function(usize),
    /// `offset` is relative to the module's first variable in `space`.
    Variable { space: StateSpace, offset: u64, size: u64 },
    /// An `.extern .shared` array of unspecified size.
    DynamicShared,
}

impl Symbol {
    pub fn space(self) -> Option<StateSpace> {
        match self {
            Self::Function(_) => None,
            Self::Variable { space, .. } => Some(space),
            Self::DynamicShared => Some(StateSpace::Shared),
        }
    }
}

pub struct SymbolEntry {
    /// The source offset of the first declaration in the file.
    pub declaration_offset: usize,
    /// `None` if nothing defines it, which is an error only where it is used.
    pub symbol: Option<Symbol>,
}

pub type SymbolTable = HashMap<Box<str>, SymbolEntry>;

#[derive(Default)]
pub struct Linker {
    pub functions: Vec<Function>,
    pub exports: HashMap<Box<str>, Symbol>,
    pub global_bytes: u64,
    pub const_bytes: u64,
    pub shared_bytes: u64,
    /// The file index, the declaration index and the symbol of each variable with an initializer.
    pub initialized_variables: Vec<(usize, usize, Symbol)>,
}

impl Linker {
    /// Returns the symbol table of each of `files`.
    pub fn resolve(&mut self, files: &[Vec<Declaration<'_>>]) -> Result<Vec<SymbolTable>> {
        let mut internal_definitions = Vec::new();
        let mut strong_names = HashSet::default();
        for (file, declarations) in files.iter().enumerate() {
            let mut internal = HashMap::default();
            for (index, declaration) in declarations.iter().enumerate() {
                let Some(symbol) = self.define(file, index, declaration)? else { continue };
                let name = declaration.name();
                let is_first = match declaration.linkage {
                    Linkage::Internal => internal.insert(name, symbol).is_none(),
                    Linkage::Weak => {
                        self.exports.entry(name.into()).or_insert(symbol);
                        true
                    }
                    _ => {
                        self.exports.insert(name.into(), symbol);
                        strong_names.insert(name)
                    }
                };
                ensure!(is_first, "multiple definitions of `{name}`");
            }
            internal_definitions.push(internal);
        }
        self.shared_bytes = self.shared_bytes.next_multiple_of(MAX_SHARED_ALIGN as u64);

        let bind_file =
            |(declarations, internal): (&Vec<Declaration<'_>>, HashMap<&str, Symbol>)| {
                let mut table = SymbolTable::default();
                for declaration in declarations {
                    let name = declaration.name();
                    let definition = match declaration.linkage {
                        Linkage::Internal => internal.get(name),
                        _ => self.exports.get(name),
                    };
                    let symbol = self.bind(declaration, definition.copied())?;
                    let entry = SymbolEntry { declaration_offset: declaration.offset, symbol };
                    table.entry(name.into()).or_insert(entry);
                }
                Ok(table)
            };
        files.iter().zip(internal_definitions).map(bind_file).collect()
    }

    /// Returns a new symbol if `declaration` is a definition.
    fn define(
        &mut self,
        file: usize,
        index: usize,
        declaration: &Declaration<'_>,
    ) -> Result<Option<Symbol>> {
        match &declaration.item {
            Item::Function { has_body: false, .. } => Ok(None),
            Item::Variable { initializer_offset: None, .. }
                if declaration.linkage == Linkage::Extern =>
            {
                Ok(None)
            }
            _ if declaration.linkage == Linkage::Extern => {
                bail!("`{}` is .extern but has a definition", declaration.name())
            }
            Item::Function { signature, is_kernel, shared_variables, .. } => {
                let shared_variables = shared_variables
                    .iter()
                    .map(|&(offset, layout)| (offset, self.allocate(StateSpace::Shared, layout)))
                    .collect();
                self.functions.push(Function {
                    name: signature.name.into(),
                    prototype: signature.prototype(),
                    is_kernel: *is_kernel,
                    file,
                    offset: declaration.offset,
                    shared_variables,
                    max_threads: signature.max_threads,
                    max_registers: signature.max_registers,
                    static_shared_bytes: OnceLock::new(),
                    code: OnceLock::new(),
                });
                Ok(Some(Symbol::Function(self.functions.len() - 1)))
            }
            Item::Variable { space, variable, initializer_offset } => {
                let symbol = self.allocate(*space, variable.layout);
                if initializer_offset.is_some() {
                    self.initialized_variables.push((file, index, symbol));
                }
                Ok(Some(symbol))
            }
        }
    }

    fn allocate(&mut self, space: StateSpace, layout: Layout) -> Symbol {
        let used_bytes = match space {
            StateSpace::Global => &mut self.global_bytes,
            StateSpace::Const => &mut self.const_bytes,
            _ => &mut self.shared_bytes,
        };
        let offset = used_bytes.next_multiple_of(layout.alignment);
        *used_bytes = offset + layout.size;
        Symbol::Variable { space, offset, size: layout.size }
    }

    /// Returns what `declaration` refers to, after checking that it matches `definition`.
    fn bind(
        &self,
        declaration: &Declaration<'_>,
        definition: Option<Symbol>,
    ) -> Result<Option<Symbol>> {
        let name = declaration.name();
        match (&declaration.item, definition) {
            (Item::Variable { space: StateSpace::Shared, variable, .. }, None)
                if variable.layout.size == 0 =>
            {
                return Ok(Some(Symbol::DynamicShared));
            }
            (_, None) => {}
            (Item::Function { signature, .. }, Some(Symbol::Function(index))) => {
                let (declared, defined) = (signature.prototype(), &self.functions[index].prototype);
                ensure!(
                    declared == *defined,
                    "`{name}` is declared as {declared} but defined as {defined}"
                );
            }
            (
                Item::Variable { space, variable, .. },
                Some(Symbol::Variable { space: defined_space, size, .. }),
            ) if *space == defined_space && [0, size].contains(&variable.layout.size) => {}
            _ => bail!("the declaration of `{name}` does not match its definition"),
        }
        Ok(definition)
    }
}
