//! Builds control flow, and moves code between blocks and functions.

use std::collections::HashMap;

use super::{Block, Builder, Module, Opcode::LLVMPHI, Type, Value, builder::UNNAMED};

/// Methods of functions.
impl<'c> Value<'c> {
    pub fn add_block(self) -> Block<'c> {
        Block::new(llvm!(LLVMAppendBasicBlockInContext(self.raw_context(), self.raw, UNNAMED)))
    }

    /// Moves the name and the body to a new local function. The body still uses the old parameters.
    pub fn move_body(self, module: &Module<'c>, signature: Type<'c>) -> Self {
        let name = self.name();
        self.set_name("");
        let new = module.add_function(&name, signature);
        for block in self.blocks() {
            llvm!(LLVMRemoveBasicBlockFromParent(block.raw));
            llvm!(LLVMAppendExistingBasicBlock(new.raw, block.raw));
        }
        new.make_local();
        new
    }

    /// A new local function with the same body.
    pub fn copy(self, module: &Module<'c>) -> Self {
        let new = module.add_function(&self.name(), self.contents());
        let mut copies: HashMap<_, _> =
            self.parameters().into_iter().zip(new.parameters()).collect();
        let blocks: HashMap<_, _> =
            self.blocks().into_iter().map(|old| (old, new.add_block())).collect();
        for (old, &block) in &blocks {
            let builder = Builder::at_end(block);
            let copy = |old: Self| {
                if old.is(LLVMPHI) { builder.phi(old.ty()) } else { builder.copy_of(old) }
            };
            copies.extend(old.instructions().into_iter().map(|old| (old, copy(old))));
            copies.insert(old.as_value(), block.as_value());
        }
        let copy = |old| copies.get(&old).copied().unwrap_or(old);
        for old in self.instructions() {
            if old.is(LLVMPHI) {
                for (value, block) in old.incoming() {
                    copy(old).add_incoming(copy(value), blocks[&block]);
                }
            } else {
                for (index, operand) in old.operands().into_iter().enumerate() {
                    copy(old).set_operand(index, copy(operand));
                }
            }
        }
        new.make_local();
        new
    }
}

/// Methods of instructions.
impl<'c> Value<'c> {
    /// The instruction before which one of this one's operands can be computed.
    pub fn place_for_operand(self, index: usize) -> Self {
        if self.is(LLVMPHI) { self.incoming()[index].1.end() } else { self }
    }

    /// What a call calls, which is its last operand.
    pub fn called(self) -> Self {
        self.operand(self.arguments().len())
    }

    pub fn set_callee(self, function: Self) {
        self.set_operand(self.arguments().len(), function);
    }

    /// Moves this instruction and those before it to a new block, which is left without an end and
    /// takes all jumps to the old one. The `phi`s of later blocks stay right as they are.
    pub fn split_off_head(self) -> Block<'c> {
        let tail = self.block();
        let head =
            Block::new(llvm!(LLVMInsertBasicBlockInContext(self.raw_context(), tail.raw, UNNAMED)));
        let (old, new) = (tail.as_value(), head.as_value());
        for jump in old.users() {
            let places = jump.operands().into_iter().enumerate().filter(|&(_, to)| to == old);
            places.for_each(|(index, _)| jump.set_operand(index, new));
        }
        let builder = Builder::at_end(head);
        for instruction in tail.instructions() {
            llvm!(LLVMInstructionRemoveFromParent(instruction.raw));
            llvm!(LLVMInsertIntoBuilder(builder.raw, instruction.raw));
            if instruction == self {
                break;
            }
        }
        head
    }
}

impl<'c> Block<'c> {
    fn as_value(self) -> Value<'c> {
        Value::new(llvm!(LLVMBasicBlockAsValue(self.raw)))
    }
}

impl<'c> Builder<'c> {
    pub fn at_end(block: Block<'c>) -> Self {
        let builder = Self::new(block.as_value().raw_context());
        llvm!(LLVMPositionBuilderAtEnd(builder.raw, block.raw));
        builder
    }
}
