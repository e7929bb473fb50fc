//! Copies a few of a module's functions into a module of their own.

use std::marker::PhantomData;

use super::{Block, Module, Value};

/// The blocks of a function, which counts as a declaration while they are out of it. Dropping this
/// puts them back.
pub struct Body<'m, 'c> {
    function: Value<'c>,
    blocks: Vec<Block<'c>>,
    module: PhantomData<&'m Module<'c>>,
}

impl<'c> Module<'c> {
    /// Until the body is dropped, the module may only be [copied](Self::copy): its blocks are still
    /// among the users of what they use.
    pub fn take_body(&self, function: Value<'c>) -> Body<'_, 'c> {
        let blocks = function.blocks();
        blocks.iter().for_each(|block| llvm!(LLVMRemoveBasicBlockFromParent(block.raw)));
        Body { function, blocks, module: PhantomData }
    }

    /// A new module with the same contents.
    pub fn copy(&self) -> Self {
        Self { raw: llvm!(LLVMCloneModule(self.raw)), context: self.context }
    }

    pub fn has_debug_info(&self) -> bool {
        llvm!(LLVMGetNamedMetadataNumOperands(self.raw, c"llvm.dbg.cu".as_ptr())) != 0
    }
}

impl Drop for Body<'_, '_> {
    fn drop(&mut self) {
        for block in &self.blocks {
            llvm!(LLVMAppendExistingBasicBlock(self.function.raw, block.raw));
        }
    }
}

impl Value<'_> {
    /// Takes debug information and the like off a function or a variable.
    pub fn clear_metadata(self) {
        llvm!(LLVMGlobalClearMetadata(self.raw));
    }

    /// Makes a variable a declaration.
    pub fn clear_initializer(self) {
        llvm!(LLVMSetInitializer(self.raw, std::ptr::null_mut()));
    }
}
