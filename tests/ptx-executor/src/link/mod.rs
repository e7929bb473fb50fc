//! A linked program in device memory: its functions, its variables and its symbol tables.

mod initializer;
mod shared_usage;
mod symbols;

use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail, ensure};
use foldhash::HashMap;

pub use self::symbols::Symbol;
use self::symbols::{Linker, SymbolTable};
use crate::{
    Allocation, GlobalMemory,
    decode::decode_function,
    runtime::{
        address::{CONST_BASE, SHARED_BASE, get_function_address},
        code::Code,
    },
    syntax::declaration::{Item, Prototype, parse_files},
    types::StateSpace,
};

/// The capacity of the constant bank for a module's variables.
const MAX_CONST_BYTES: u64 = 64 << 10;

pub struct Function {
    pub name: Box<str>,
    pub prototype: Prototype,
    pub is_kernel: bool,
    /// The index of the file that defines it.
    pub file: usize,
    /// The source offset of its signature.
    pub offset: usize,
    /// The `.shared` variables of its body, each with the source offset of its declaration.
    pub shared_variables: Vec<(usize, Symbol)>,
    max_threads: Option<u32>,
    max_registers: Option<u32>,
    static_shared_bytes: OnceLock<u64>,
    code: OnceLock<Result<Code, String>>,
}

impl Function {
    pub fn demangled_name(&self) -> String {
        format!("{:#}", rustc_demangle::demangle(&self.name))
    }
}

/// A linked program whose variables are in global memory.
pub struct Module {
    pub(crate) source: String,
    pub(crate) functions: Vec<Function>,
    /// The symbols that each file declares.
    files: Vec<SymbolTable>,
    exports: HashMap<Box<str>, Symbol>,
    globals: Allocation,
    pub(crate) constants: Allocation,
    /// The offset of dynamic shared memory, which follows the shared variables of all kernels.
    pub(crate) dynamic_shared_offset: u64,
}

impl Module {
    /// Links `source`, which is one or more PTX files in sequence, each with its own `.version`.
    /// It does not decode function bodies.
    pub fn link(memory: &Arc<GlobalMemory>, source: String) -> Result<Arc<Self>> {
        let declarations = parse_files(&source)?;
        let mut linker = Linker::default();
        let files = linker.resolve(&declarations)?;
        let Linker { functions, exports, global_bytes, const_bytes, .. } = linker;
        ensure!(
            const_bytes <= MAX_CONST_BYTES,
            ".const variables take {const_bytes} bytes, and the limit is {MAX_CONST_BYTES}"
        );
        let mut module = Self {
            source: String::new(),
            functions,
            files,
            exports,
            globals: memory.allocate_zeroed(global_bytes)?,
            constants: memory.allocate_zeroed(const_bytes)?,
            dynamic_shared_offset: linker.shared_bytes,
        };
        for (file, index, symbol) in linker.initialized_variables {
            let Item::Variable { variable, initializer_offset: Some(offset), .. } =
                &declarations[file][index].item
            else {
                unreachable!("the linker lists only variables that have initializers")
            };
            let bytes = initializer::evaluate(&module, &source, file, variable, *offset)?;
            memory.write(module.get_generic_address(symbol)?, &bytes)?;
        }
        module.constants.make_read_only();
        module.source = source;
        Ok(Arc::new(module))
    }

    /// Decodes every function, to find the errors that would otherwise be faults at its first call.
    pub fn validate(&self) -> Result<()> {
        self.functions.iter().try_for_each(|function| decode_function(self, function).map(drop))
    }

    /// Returns the `.visible` kernel called `name`.
    pub fn find_kernel(self: &Arc<Self>, name: &str) -> Option<Kernel> {
        match *self.exports.get(name)? {
            Symbol::Function(index) if self.functions[index].is_kernel => {
                Some(Kernel { module: self.clone(), index })
            }
            _ => None,
        }
    }

    /// Returns the generic address and the size of the `.visible` variable called `name`.
    pub fn find_variable(&self, name: &str) -> Option<(u64, u64)> {
        match *self.exports.get(name)? {
            symbol @ Symbol::Variable { size, .. } => {
                Some((self.get_generic_address(symbol).ok()?, size))
            }
            _ => None,
        }
    }

    /// Resolves a reference to `name` at the source offset `offset` of `file`.
    pub(crate) fn find_symbol(&self, file: usize, name: &str, offset: usize) -> Result<Symbol> {
        match self.files[file].get(name) {
            Some(entry) if entry.declaration_offset < offset => match entry.symbol {
                Some(symbol) => Ok(symbol),
                None => bail!("undefined reference to `{name}`"),
            },
            _ => bail!("`{name}` is not declared"),
        }
    }

    /// Returns the address of `symbol` in its own state space.
    pub(crate) fn get_address(&self, symbol: Symbol) -> u64 {
        match symbol {
            Symbol::Function(index) => get_function_address(index),
            Symbol::DynamicShared => SHARED_BASE + self.dynamic_shared_offset,
            Symbol::Variable { space: StateSpace::Shared, offset, .. } => SHARED_BASE + offset,
            Symbol::Variable { space: StateSpace::Const, offset, .. } => CONST_BASE + offset,
            Symbol::Variable { offset, .. } => self.globals.address() + offset,
        }
    }

    fn get_generic_address(&self, symbol: Symbol) -> Result<u64> {
        match symbol {
            Symbol::Variable { space: StateSpace::Const, offset, .. } => {
                Ok(self.constants.address() + offset)
            }
            Symbol::Variable { space: StateSpace::Global, .. } => Ok(self.get_address(symbol)),
            _ => bail!("only a .global or .const variable has a constant generic address"),
        }
    }

    /// Returns the code of `function`, which the first call decodes.
    #[inline]
    pub(crate) fn get_code<'a>(&self, function: &'a Function) -> &'a Result<Code, String> {
        function
            .code
            .get_or_init(|| decode_function(self, function).map_err(|error| format!("{error:#}")))
    }
}

/// An `.entry` of a module.
#[derive(Clone)]
pub struct Kernel {
    pub(crate) module: Arc<Module>,
    index: usize,
}

impl Kernel {
    pub(crate) fn function(&self) -> &Function {
        &self.module.functions[self.index]
    }

    /// The kernel's symbol name.
    pub fn name(&self) -> &str {
        &self.function().name
    }

    /// The size of each parameter in bytes.
    pub fn parameter_sizes(&self) -> impl Iterator<Item = usize> {
        self.function().prototype.parameters.iter().map(|layout| layout.size as usize)
    }

    /// The limit of `.maxntid` or `.reqntid` on the threads of a block.
    pub fn max_threads(&self) -> Option<u32> {
        self.function().max_threads
    }

    /// The operand of `.maxnreg`.
    pub fn max_registers(&self) -> Option<u32> {
        self.function().max_registers
    }

    /// The total size of the shared variables that the kernel reaches through direct calls.
    pub fn static_shared_bytes(&self) -> u64 {
        let measure = || shared_usage::measure(&self.module, self.index);
        *self.function().static_shared_bytes.get_or_init(measure)
    }
}
