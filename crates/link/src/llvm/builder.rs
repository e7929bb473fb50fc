//! Inserts instructions.

use std::{ffi::c_char, marker::PhantomData, ptr};

use llvm_sys::prelude::*;

use super::{Block, Context, Opcode, Type, Value};

pub(super) const UNNAMED: *const c_char = c"".as_ptr();

pub struct Builder<'c> {
    pub(super) raw: LLVMBuilderRef,
    context: PhantomData<&'c Context>,
}

impl<'c> Builder<'c> {
    pub(super) fn new(context: LLVMContextRef) -> Self {
        Self { raw: llvm!(LLVMCreateBuilderInContext(context)), context: PhantomData }
    }

    /// Inserts before `instruction`, at its place in the source.
    pub fn before(instruction: Value<'c>) -> Self {
        let context = instruction.raw_context();
        let builder = Self::new(context);
        llvm!(LLVMPositionBuilderBefore(builder.raw, instruction.raw));
        // In a function with debug information, a call that can be inlined must have a place.
        let scope = llvm!(debuginfo => LLVMGetSubprogram(instruction.function().raw));
        if !scope.is_null() && llvm!(LLVMGetCurrentDebugLocation2(builder.raw)).is_null() {
            let nowhere = llvm!(debuginfo => LLVMDIBuilderCreateDebugLocation(context, 0, 0, scope, ptr::null_mut()));
            llvm!(LLVMSetCurrentDebugLocation2(builder.raw, nowhere));
        }
        builder
    }

    /// Gives a body to `function`, which has none, and makes it local.
    pub fn define(function: Value<'c>) -> Self {
        function.make_local();
        Self::append_block(function)
    }

    /// Fills a new block at the end of `function`.
    pub fn append_block(function: Value<'c>) -> Self {
        let builder = Self::new(function.raw_context());
        let block =
            llvm!(LLVMAppendBasicBlockInContext(function.raw_context(), function.raw, UNNAMED));
        llvm!(LLVMPositionBuilderAtEnd(builder.raw, block));
        builder
    }

    pub fn call(&self, function: Value<'c>, arguments: &[Value<'c>]) -> Value<'c> {
        self.call_as(function.contents(), function, arguments)
    }

    /// Calls `function` as if it had `signature`.
    pub fn call_as(
        &self,
        signature: Type<'c>,
        function: Value<'c>,
        arguments: &[Value<'c>],
    ) -> Value<'c> {
        let mut arguments = Value::raw_all(arguments);
        let count = arguments.len() as u32;
        let call = llvm!(LLVMBuildCall2(
            self.raw,
            signature.raw,
            function.raw,
            arguments.as_mut_ptr(),
            count,
            UNNAMED
        ));
        llvm!(LLVMSetInstructionCallConv(call, function.convention()));
        Value::new(call)
    }

    pub fn ret(&self, value: Option<Value<'c>>) {
        match value {
            Some(value) => llvm!(LLVMBuildRet(self.raw, value.raw)),
            None => llvm!(LLVMBuildRetVoid(self.raw)),
        };
    }

    pub fn unreachable(&self) -> Value<'c> {
        Value::new(llvm!(LLVMBuildUnreachable(self.raw)))
    }

    /// A `switch` that has no cases yet.
    pub fn switch(&self, value: Value<'c>, otherwise: Block<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildSwitch(self.raw, value.raw, otherwise.raw, 0)))
    }

    pub fn freeze(&self, value: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildFreeze(self.raw, value.raw, UNNAMED)))
    }

    pub fn alloca(&self, of: Type<'c>, align: u64) -> Value<'c> {
        let local = Value::new(llvm!(LLVMBuildAlloca(self.raw, of.raw, UNNAMED)));
        local.set_alignment(align);
        local
    }

    pub fn load(&self, of: Type<'c>, address: Value<'c>, align: u64) -> Value<'c> {
        let load = Value::new(llvm!(LLVMBuildLoad2(self.raw, of.raw, address.raw, UNNAMED)));
        load.set_alignment(align);
        load
    }

    pub fn store(&self, value: Value<'c>, address: Value<'c>, align: u64) {
        Value::new(llvm!(LLVMBuildStore(self.raw, value.raw, address.raw))).set_alignment(align);
    }

    pub fn cast(&self, opcode: Opcode, value: Value<'c>, to: Type<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildCast(self.raw, opcode, value.raw, to.raw, UNNAMED)))
    }

    /// A pointer, as an integer or in another address space.
    pub fn cast_pointer(&self, pointer: Value<'c>, to: Type<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildPointerCast(self.raw, pointer.raw, to.raw, UNNAMED)))
    }

    /// An integer, cut or extended to the width of `to`.
    pub fn resize(&self, integer: Value<'c>, to: Type<'c>, signed: bool) -> Value<'c> {
        Value::new(llvm!(LLVMBuildIntCast2(self.raw, integer.raw, to.raw, signed.into(), UNNAMED)))
    }

    /// A float, rounded or extended to `to`. A value that has that type already is left alone.
    pub fn convert_float(&self, value: Value<'c>, to: Type<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildFPCast(self.raw, value.raw, to.raw, UNNAMED)))
    }

    /// The address `bytes` past `pointer`.
    pub fn offset(&self, pointer: Value<'c>, bytes: u64) -> Value<'c> {
        let word = Type::new(llvm!(LLVMInt64TypeInContext(pointer.raw_context())));
        self.offset_by(pointer, word.constant(bytes))
    }

    /// [`Self::offset`] by a number that need not be constant.
    pub fn offset_by(&self, pointer: Value<'c>, bytes: Value<'c>) -> Value<'c> {
        self.index(
            Type::new(llvm!(LLVMInt8TypeInContext(pointer.raw_context()))),
            pointer,
            &[bytes],
        )
    }

    /// The `getelementptr` instruction `like`, applied to another pointer.
    pub fn index_like(&self, like: Value<'c>, pointer: Value<'c>) -> Value<'c> {
        self.index(
            Type::new(llvm!(LLVMGetGEPSourceElementType(like.raw))),
            pointer,
            &like.operands()[1..],
        )
    }

    fn index(&self, element: Type<'c>, pointer: Value<'c>, indices: &[Value<'c>]) -> Value<'c> {
        let mut indices = Value::raw_all(indices);
        let count = indices.len() as u32;
        Value::new(llvm!(LLVMBuildGEP2(
            self.raw,
            element.raw,
            pointer.raw,
            indices.as_mut_ptr(),
            count,
            UNNAMED
        )))
    }

    pub fn copy_of(&self, instruction: Value<'c>) -> Value<'c> {
        let copy = llvm!(LLVMInstructionClone(instruction.raw));
        llvm!(LLVMInsertIntoBuilder(self.raw, copy));
        Value::new(copy)
    }

    pub fn store_volatile(&self, value: Value<'c>, address: Value<'c>) {
        llvm!(LLVMSetVolatile(llvm!(LLVMBuildStore(self.raw, value.raw, address.raw)), 1));
    }

    pub fn phi(&self, of: Type<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildPhi(self.raw, of.raw, UNNAMED)))
    }

    pub fn select(&self, condition: Value<'c>, yes: Value<'c>, no: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildSelect(self.raw, condition.raw, yes.raw, no.raw, UNNAMED)))
    }

    pub fn extract(&self, vector: Value<'c>, index: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildExtractElement(self.raw, vector.raw, index.raw, UNNAMED)))
    }

    pub fn insert(&self, vector: Value<'c>, element: Value<'c>, index: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildInsertElement(
            self.raw,
            vector.raw,
            element.raw,
            index.raw,
            UNNAMED
        )))
    }

    pub fn copy(&self, to: Value<'c>, from: Value<'c>, len: Value<'c>) {
        self.copy_aligned(to, from, len, 1);
    }

    pub fn copy_aligned(&self, to: Value<'c>, from: Value<'c>, len: Value<'c>, align: u64) {
        llvm!(LLVMBuildMemCpy(self.raw, to.raw, align as u32, from.raw, align as u32, len.raw));
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}
