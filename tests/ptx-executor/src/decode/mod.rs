//! Decodes a function: parses its statements, and has [`instructions`] emit the code of each.

mod branches;
mod modifiers;
mod operands;
mod scope;

use std::collections::VecDeque;

use anyhow::{Context as _, Result, anyhow, bail, ensure};

use self::{branches::Branches, scope::Scopes};
pub use self::{
    modifiers::Modifiers,
    operands::{Address, Fit},
    scope::{Binding, Parameter},
};
use crate::{
    instructions,
    link::{Function, Module},
    runtime::{
        address::PARAM_BASE,
        code::{Code, FIRST_RESULT_REGISTER, FRAME_REGISTER, Flow, Instruction, Operation, Source},
        gpu::get_parameter_offsets,
    },
    syntax::{
        declaration::{Layout, Signature, Variable},
        lexer::{Lexer, quote_statement},
        operand::Operand,
    },
    types::{Type, Value},
};

/// The number of statements after which code returns to the dispatch loop. That bounds the host's
/// stack where a handler's call of the next one is not optimized to a jump.
const MAX_CHAIN_LENGTH: usize = 256;

/// The alignment of every stack frame.
const MIN_FRAME_ALIGNMENT: u64 = 8;

pub struct Decoder<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    lexer: Lexer<'a>,
    scopes: Scopes<'a>,
    branches: Branches<'a>,
    code: Code,
    /// The source offset of the current statement.
    statement_offset: usize,
    /// The modifiers and the operands of the current instruction that have not been consumed.
    pub modifiers: Modifiers<'a>,
    operands: VecDeque<Operand<'a>>,
}

pub fn decode_function(module: &Module, function: &Function) -> Result<Code> {
    let mut decoder = Decoder {
        module,
        function,
        lexer: Lexer::new(&module.source, function.offset),
        scopes: Scopes::default(),
        branches: Branches::default(),
        code: Code {
            register_count: FIRST_RESULT_REGISTER,
            frame_alignment: MIN_FRAME_ALIGNMENT,
            ..Code::default()
        },
        statement_offset: function.offset,
        modifiers: Modifiers::default(),
        operands: VecDeque::new(),
    };
    match decoder.decode_definition() {
        Ok(()) => Ok(decoder.code),
        Err(error) => Err(anyhow!(
            "{error:#}\n  at `{}` in function `{}`",
            quote_statement(&module.source, decoder.statement_offset),
            function.demangled_name()
        )),
    }
}

impl<'a> Decoder<'a> {
    fn decode_definition(&mut self) -> Result<()> {
        self.scopes.open();
        let signature = Signature::parse(&mut self.lexer)?;
        for result in &signature.results {
            self.declare_parameter(result)?;
        }
        self.code.first_parameter_register = self.code.register_count;
        let offsets = get_parameter_offsets(&self.function.prototype);
        for (parameter, offset) in signature.parameters.iter().zip(offsets) {
            if self.function.is_kernel {
                let (address, size) = (PARAM_BASE + offset, parameter.layout.size);
                self.scopes.declare(parameter.name, Binding::KernelParameter { address, size })?;
            } else {
                self.declare_parameter(parameter)?;
            }
        }

        let (mut depth, mut statement_count) = (0, 0);
        loop {
            self.statement_offset = self.lexer.offset();
            if self.lexer.accept(b'{') {
                self.scopes.open();
                self.branches.open_scope();
                depth += 1;
            } else if self.lexer.accept(b'}') {
                self.scopes.close();
                self.close_label_scope()?;
                depth -= 1;
                if depth == 0 {
                    // A function returns implicitly at its end.
                    instructions::emit_return(self);
                    return Ok(());
                }
            } else {
                self.decode_statement()?;
                statement_count += 1;
                if statement_count % MAX_CHAIN_LENGTH == 0 {
                    self.emit(|_| Ok(Flow::Jump(1)));
                }
            }
        }
    }

    fn decode_statement(&mut self) -> Result<()> {
        if self.lexer.accept(b'@') {
            let predicate = Operand::parse(&mut self.lexer)?;
            let guard = self.resolve_source(&predicate, Fit::Exact(1))?;
            let opcode = self.lexer.expect_word()?;
            return self.decode_instruction(opcode, Some(guard));
        }
        match self.lexer.expect_word()? {
            ".reg" => self.declare_registers(),
            ".local" => self.declare_local(),
            ".param" => self.declare_argument(),
            ".shared" => self.declare_shared(),
            ".pragma" => {
                self.lexer.skip_statement();
                Ok(())
            }
            ".loc" => {
                self.lexer.skip_line(self.statement_offset);
                Ok(())
            }
            label if self.lexer.accept(b':') => self.declare_label(label),
            opcode => self.decode_instruction(opcode, None),
        }
    }

    fn decode_instruction(&mut self, opcode: &'a str, guard: Option<Source>) -> Result<()> {
        let mnemonic = self.modifiers.parse(opcode);
        self.operands = self.lexer.parse_list(b';', Operand::parse)?.into();
        if mnemonic == "bra" {
            self.modifiers.take("uni");
            let label = self.take_name()?;
            self.emit_branch(guard, label);
        } else if let Some(guard) = guard {
            let skip = self.emit_placeholder();
            instructions::decode(self, mnemonic)?;
            self.patch_branch(skip, Some(guard.negate()), self.code.instructions.len());
        } else {
            instructions::decode(self, mnemonic)?;
        }
        self.modifiers.check_all_taken()?;
        ensure!(self.operands.is_empty(), "the instruction has too many operands");
        Ok(())
    }

    fn declare_registers(&mut self) -> Result<()> {
        let name = self.lexer.expect_word()?;
        let register_type = name.strip_prefix('.').and_then(Type::parse);
        let bits = register_type.with_context(|| format!("unknown register type `{name}`"))?.bits();
        loop {
            let name = self.lexer.expect_word()?;
            if self.lexer.accept(b'<') {
                let count = self.lexer.expect_integer()?.try_into()?;
                self.lexer.expect(b'>')?;
                self.scopes.declare_register_range(name, count, bits);
            } else {
                let index = self.allocate_registers(1);
                self.scopes.declare(name, Binding::Register { index, bits })?;
            }
            if !self.lexer.accept(b',') {
                return self.lexer.expect(b';');
            }
        }
    }

    fn parse_variable(&mut self) -> Result<Variable<'a>> {
        let variable = Variable::parse(&mut self.lexer)?;
        self.lexer.expect(b';')?;
        Ok(variable)
    }

    fn declare_local(&mut self) -> Result<()> {
        let variable = self.parse_variable()?;
        let frame_offset = self.allocate_in_frame(variable.layout);
        let address = Source::from_register(FRAME_REGISTER).add_offset(frame_offset);
        self.scopes.declare(variable.name, Binding::Local(address))
    }

    fn declare_shared(&mut self) -> Result<()> {
        let offset = self.lexer.offset();
        let variable = self.parse_variable()?;
        let mut allocated = self.function.shared_variables.iter();
        let Some(&(_, symbol)) = allocated.find(|&&(declared_at, _)| declared_at == offset) else {
            bail!("the linker has not allocated `{}`", variable.name)
        };
        self.scopes.declare(variable.name, Binding::Symbol(symbol))
    }

    fn declare_parameter(&mut self, variable: &Variable<'a>) -> Result<()> {
        let first_register = self.allocate_registers(variable.layout.word_count());
        let parameter = Parameter { first_register, layout: variable.layout };
        self.scopes.declare(variable.name, Binding::Parameter(parameter))
    }

    /// Declares a `.param` variable of a call, in the registers of an earlier call's if possible.
    fn declare_argument(&mut self) -> Result<()> {
        let Variable { name, layout, .. } = self.parse_variable()?;
        let reused = self.scopes.reuse_parameter_registers(layout.word_count());
        let first_register = reused.unwrap_or_else(|| self.allocate_registers(layout.word_count()));
        self.scopes.declare(name, Binding::Parameter(Parameter { first_register, layout }))
    }

    fn declare_label(&mut self, label: &'a str) -> Result<()> {
        let binding = match self.lexer.peek_word() {
            ".callprototype" => {
                self.lexer.next_token();
                let prototype = Signature::parse(&mut self.lexer)?.prototype();
                self.lexer.expect(b';')?;
                Binding::Prototype(prototype.into())
            }
            ".branchtargets" => {
                self.lexer.next_token();
                Binding::BranchTargets(self.lexer.parse_list(b';', Lexer::expect_word)?.into())
            }
            _ => return self.branches.define_label(label, self.code.instructions.len()),
        };
        self.scopes.declare(label, binding)
    }

    /// Returns the index of the first of `count` new registers.
    pub fn allocate_registers(&mut self, count: u32) -> u32 {
        self.code.register_count += count;
        self.code.register_count - count
    }

    /// Returns the frame offset of a new local variable.
    fn allocate_in_frame(&mut self, layout: Layout) -> u64 {
        let offset = self.code.frame_size.next_multiple_of(layout.alignment);
        self.code.frame_size = offset + layout.size;
        self.code.frame_alignment = self.code.frame_alignment.max(layout.alignment);
        offset
    }

    /// The index that the next instruction will have.
    pub fn next_index(&self) -> usize {
        self.code.instructions.len()
    }

    pub fn emit(&mut self, operation: impl Operation) {
        self.code.instructions.push(Instruction::new(operation, &mut self.code.closures));
        self.code.source_offsets.push(self.statement_offset as u32);
    }

    /// Emits `d = operation(a)`. The types give the widths that the operands must have.
    pub fn emit_unary<A: Value, D: Value>(
        &mut self,
        operation: impl Fn(A) -> D + Send + Sync + 'static,
    ) -> Result<()> {
        let (d, a) = (self.take_destination(D::BITS)?, self.take_source(A::BITS)?);
        self.emit(move |context| {
            context.write(d, operation(context.read(a)));
            Ok(Flow::Next)
        });
        Ok(())
    }

    /// Emits `d = operation(a, b)`.
    pub fn emit_binary<A: Value, B: Value, D: Value>(
        &mut self,
        operation: impl Fn(A, B) -> D + Send + Sync + 'static,
    ) -> Result<()> {
        let (d, a) = (self.take_destination(D::BITS)?, self.take_source(A::BITS)?);
        let b = self.take_source(B::BITS)?;
        self.emit(move |context| {
            context.write(d, operation(context.read(a), context.read(b)));
            Ok(Flow::Next)
        });
        Ok(())
    }

    /// Emits `d = operation(a, b, c)`.
    pub fn emit_ternary<A: Value, B: Value, C: Value, D: Value>(
        &mut self,
        operation: impl Fn(A, B, C) -> D + Send + Sync + 'static,
    ) -> Result<()> {
        let (d, a) = (self.take_destination(D::BITS)?, self.take_source(A::BITS)?);
        let (b, c) = (self.take_source(B::BITS)?, self.take_source(C::BITS)?);
        self.emit(move |context| {
            context.write(d, operation(context.read(a), context.read(b), context.read(c)));
            Ok(Flow::Next)
        });
        Ok(())
    }
}
