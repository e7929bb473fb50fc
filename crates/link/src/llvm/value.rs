//! Values in general, instructions and basic blocks.

use std::marker::PhantomData;

use llvm_sys::prelude::*;

use super::{Context, Opcode, Ordering, Type, collect, copy_bytes};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value<'c> {
    pub(super) raw: LLVMValueRef,
    context: PhantomData<&'c Context>,
}

impl<'c> Value<'c> {
    pub(super) fn new(raw: LLVMValueRef) -> Self {
        Self { raw, context: PhantomData }
    }

    pub(super) fn optional(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then(|| Self::new(raw))
    }

    pub(super) fn raw_all(values: &[Self]) -> Vec<LLVMValueRef> {
        values.iter().map(|value| value.raw).collect()
    }

    pub(super) fn raw_context(self) -> LLVMContextRef {
        llvm!(LLVMGetValueContext(self.raw))
    }

    pub fn ty(self) -> Type<'c> {
        Type::new(llvm!(LLVMTypeOf(self.raw)))
    }

    pub fn name(self) -> String {
        let mut len = 0;
        let start = llvm!(LLVMGetValueName2(self.raw, &raw mut len));
        String::from_utf8_lossy(&copy_bytes(start, len)).into_owned()
    }

    pub fn set_name(self, name: &str) {
        llvm!(LLVMSetValueName2(self.raw, name.as_ptr().cast(), name.len()));
    }

    /// The name as it stands in Rust source, without its hash, or else in C++ source.
    pub fn rust_name(self) -> String {
        crate::demangle(&self.name())
    }

    /// What uses this value, once for each use. A plain constant, such as a number, has no list.
    pub fn users(self) -> Vec<Self> {
        let user = |raw| Self::new(llvm!(LLVMGetUser(raw)));
        collect(llvm!(LLVMGetFirstUse(self.raw)), |raw| llvm!(LLVMGetNextUse(raw)), user)
    }

    pub fn replace_uses_with(self, new: Self) {
        llvm!(LLVMReplaceAllUsesWith(self.raw, new.raw));
    }

    /// The operands of an instruction or a constant.
    pub fn operands(self) -> Vec<Self> {
        (0..llvm!(LLVMGetNumOperands(self.raw)) as usize).map(|index| self.operand(index)).collect()
    }

    pub fn operand(self, index: usize) -> Self {
        Self::new(llvm!(LLVMGetOperand(self.raw, index as u32)))
    }

    pub fn set_operand(self, index: usize, value: Self) {
        llvm!(LLVMSetOperand(self.raw, index as u32, value.raw));
    }

    /// The value of an integer constant of up to 64 bits.
    pub fn as_integer(self) -> Option<u64> {
        let constant = Self::optional(llvm!(LLVMIsAConstantInt(self.raw)))?;
        Some(llvm!(LLVMConstIntGetZExtValue(constant.raw)))
    }

    pub fn is_function(self) -> bool {
        !llvm!(LLVMIsAFunction(self.raw)).is_null()
    }

    pub fn is_variable(self) -> bool {
        !llvm!(LLVMIsAGlobalVariable(self.raw)).is_null()
    }

    /// This constant pointer, in the address space of `to`.
    pub fn constant_cast(self, to: Type<'c>) -> Self {
        Self::new(llvm!(LLVMConstPointerCast(self.raw, to.raw)))
    }

    /// The address `bytes` past this constant pointer.
    pub fn constant_offset(self, bytes: u64) -> Self {
        let byte = llvm!(LLVMInt8TypeInContext(self.raw_context()));
        let mut index =
            Type::new(llvm!(LLVMInt64TypeInContext(self.raw_context()))).constant(bytes).raw;
        Self::new(llvm!(LLVMConstGEP2(byte, self.raw, &raw mut index, 1)))
    }

    /// This constant integer as a pointer.
    pub fn constant_pointer(self, to: Type<'c>) -> Self {
        Self::new(llvm!(LLVMConstIntToPtr(self.raw, to.raw)))
    }

    /// The alignment of a variable, an `alloca` or a memory access.
    pub fn alignment(self) -> u64 {
        llvm!(LLVMGetAlignment(self.raw)).max(1).into()
    }

    pub fn set_alignment(self, alignment: u64) {
        llvm!(LLVMSetAlignment(self.raw, alignment as u32));
    }

    /// The operation, if this is an instruction.
    pub fn opcode(self) -> Option<Opcode> {
        let instruction = Self::optional(llvm!(LLVMIsAInstruction(self.raw)))?;
        Some(llvm!(LLVMGetInstructionOpcode(instruction.raw)))
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }
}

/// Methods of instructions.
impl<'c> Value<'c> {
    pub fn block(self) -> Block<'c> {
        Block::new(llvm!(LLVMGetInstructionParent(self.raw)))
    }

    pub fn function(self) -> Self {
        Self::new(llvm!(LLVMGetBasicBlockParent(self.block().raw)))
    }

    /// The instruction after one that does not end its block.
    pub fn next(self) -> Self {
        Self::new(llvm!(LLVMGetNextInstruction(self.raw)))
    }

    pub fn erase(self) {
        llvm!(LLVMInstructionEraseFromParent(self.raw));
    }

    /// Erases the instruction, and has its users use `new`.
    pub fn replace_with(self, new: Self) {
        if !self.ty().is_void() {
            self.replace_uses_with(new);
        }
        self.erase();
    }

    /// The function that this calls, if it is a direct call.
    pub fn callee(self) -> Option<Self> {
        let called =
            self.is(Opcode::LLVMCall).then(|| Self::new(llvm!(LLVMGetCalledValue(self.raw))));
        called.filter(|called| called.is_function())
    }

    /// Whether this is a call through a pointer.
    pub fn is_indirect_call(self) -> bool {
        self.is(Opcode::LLVMCall)
            && self.callee().is_none()
            && llvm!(LLVMIsAInlineAsm(llvm!(LLVMGetCalledValue(self.raw)))).is_null()
    }

    /// Whether this call is inline assembly with no instructions, as `black_box` is.
    pub fn is_empty_assembly(self) -> bool {
        let assembly = Self::optional(llvm!(LLVMIsAInlineAsm(llvm!(LLVMGetCalledValue(self.raw)))));
        assembly.is_some_and(|assembly| {
            let mut len = 0;
            llvm!(LLVMGetInlineAsmAsmString(assembly.raw, &raw mut len));
            len == 0
        })
    }

    /// The intrinsic that this calls, without `llvm.` and with its types: `memcpy.p0.p0.i64`.
    pub fn intrinsic(self) -> Option<String> {
        Some(self.callee()?.name().strip_prefix("llvm.")?.to_owned())
    }

    /// The function type that a call expects.
    pub fn call_type(self) -> Type<'c> {
        Type::new(llvm!(LLVMGetCalledFunctionType(self.raw)))
    }

    pub fn arguments(self) -> Vec<Self> {
        (0..llvm!(LLVMGetNumArgOperands(self.raw)) as usize)
            .map(|index| self.operand(index))
            .collect()
    }

    /// For a load, a store or an atomic operation: the index of its address operand, and the type
    /// that it moves.
    pub fn access(self) -> Option<(usize, Type<'c>)> {
        match self.opcode()? {
            Opcode::LLVMLoad => Some((0, self.ty())),
            Opcode::LLVMStore => Some((1, self.operand(0).ty())),
            Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => Some((0, self.operand(1).ty())),
            _ => None,
        }
    }

    /// Whether this is an atomic access or a fence.
    pub fn is_atomic(self) -> bool {
        llvm!(LLVMIsAtomic(self.raw)) != 0
    }

    /// Whether a load or a store is volatile.
    pub fn is_volatile(self) -> bool {
        llvm!(LLVMGetVolatile(self.raw)) != 0
    }

    /// The orderings of an atomic instruction: two for a `cmpxchg`, and else one twice.
    pub fn orderings(self) -> [Ordering; 2] {
        if self.is(Opcode::LLVMAtomicCmpXchg) {
            [
                llvm!(LLVMGetCmpXchgSuccessOrdering(self.raw)),
                llvm!(LLVMGetCmpXchgFailureOrdering(self.raw)),
            ]
        } else {
            [llvm!(LLVMGetOrdering(self.raw)); 2]
        }
    }

    pub fn set_ordering(self, ordering: Ordering) {
        if self.is(Opcode::LLVMAtomicCmpXchg) {
            llvm!(LLVMSetCmpXchgSuccessOrdering(self.raw, ordering));
            llvm!(LLVMSetCmpXchgFailureOrdering(self.raw, ordering));
        } else {
            llvm!(LLVMSetOrdering(self.raw, ordering));
        }
    }

    /// Whether an atomic instruction has the scope called `name`; the system's has none.
    pub fn has_scope(self, name: &str) -> bool {
        llvm!(LLVMGetAtomicSyncScopeID(self.raw)) == self.scope_id(name)
    }

    pub fn set_scope(self, name: &str) {
        llvm!(LLVMSetAtomicSyncScopeID(self.raw, self.scope_id(name)));
    }

    fn scope_id(self, name: &str) -> u32 {
        llvm!(LLVMGetSyncScopeID(self.raw_context(), name.as_ptr().cast(), name.len()))
    }

    /// What an `alloca` holds one or more of.
    pub fn allocated_type(self) -> Type<'c> {
        Type::new(llvm!(LLVMGetAllocatedType(self.raw)))
    }

    /// The values of a `phi`, each with the block that it comes from.
    pub fn incoming(self) -> Vec<(Self, Block<'c>)> {
        let block = |index| Block::new(llvm!(LLVMGetIncomingBlock(self.raw, index)));
        self.operands().into_iter().zip((0..).map(block)).collect()
    }

    /// Marks the branch that closes a loop, unless something has been asked of that loop already.
    pub fn ask_to_unroll(self, times: u32) {
        let context = self.raw_context();
        let kind = llvm!(LLVMGetMDKindIDInContext(
            context,
            c"llvm.loop".as_ptr(),
            "llvm.loop".len() as u32
        ));
        if !llvm!(LLVMGetMetadata(self.raw, kind)).is_null() {
            return;
        }
        let node = |mut operands: [LLVMMetadataRef; 2]| {
            llvm!(LLVMMDNodeInContext2(context, operands.as_mut_ptr(), 2))
        };
        let key = "llvm.loop.unroll.count";
        let count = Type::new(llvm!(LLVMInt32TypeInContext(context))).constant(times.into());
        let wish = node([
            llvm!(LLVMMDStringInContext2(context, key.as_ptr().cast(), key.len())),
            llvm!(LLVMValueAsMetadata(count.raw)),
        ]);
        // A loop's node starts with itself.
        let stand_in = llvm!(debuginfo => LLVMTemporaryMDNode(context, std::ptr::null_mut(), 0));
        let own = node([stand_in, wish]);
        llvm!(debuginfo => LLVMMetadataReplaceAllUsesWith(stand_in, own));
        llvm!(LLVMSetMetadata(self.raw, kind, llvm!(LLVMMetadataAsValue(context, own))));
    }

    /// Removes this instruction's metadata of the kind called `name`.
    pub fn remove_metadata(self, name: &str) {
        let (context, len) = (self.raw_context(), name.len() as u32);
        let kind = llvm!(LLVMGetMDKindIDInContext(context, name.as_ptr().cast(), len));
        llvm!(LLVMSetMetadata(self.raw, kind, std::ptr::null_mut()));
    }

    /// Adds a case to a `switch`.
    pub fn add_case(self, value: Self, block: Block<'c>) {
        llvm!(LLVMAddCase(self.raw, value.raw, block.raw));
    }

    pub fn add_incoming(self, mut value: Self, mut block: Block<'c>) {
        llvm!(LLVMAddIncoming(self.raw, &raw mut value.raw, &raw mut block.raw, 1));
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block<'c> {
    pub(super) raw: LLVMBasicBlockRef,
    context: PhantomData<&'c Context>,
}

impl<'c> Block<'c> {
    pub(super) fn new(raw: LLVMBasicBlockRef) -> Self {
        Self { raw, context: PhantomData }
    }

    pub fn instructions(self) -> Vec<Value<'c>> {
        collect(
            llvm!(LLVMGetFirstInstruction(self.raw)),
            |raw| llvm!(LLVMGetNextInstruction(raw)),
            Value::new,
        )
    }

    /// The first instruction that code may be put before: one after the `phi`s and `alloca`s.
    pub fn start(self) -> Value<'c> {
        let mut instruction = Value::new(llvm!(LLVMGetFirstInstruction(self.raw)));
        while instruction.is(Opcode::LLVMPHI) || instruction.is(Opcode::LLVMAlloca) {
            instruction = instruction.next();
        }
        instruction
    }

    /// The instruction that ends the block.
    pub fn end(self) -> Value<'c> {
        Value::new(llvm!(LLVMGetBasicBlockTerminator(self.raw)))
    }

    pub fn successors(self) -> Vec<Self> {
        let end = self.end().raw;
        (0..llvm!(LLVMGetNumSuccessors(end)))
            .map(|index| Self::new(llvm!(LLVMGetSuccessor(end, index))))
            .collect()
    }
}

impl std::fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(super::take_message(llvm!(LLVMPrintValueToString(self.raw))).trim())
    }
}
