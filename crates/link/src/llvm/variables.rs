//! What tells a debugger where a variable of the source is.

use llvm_sys::{LLVMDbgRecordKind, prelude::*};

use super::{Module, Value};

const DW_OP_DEREF: u64 = 6;

/// Says that a variable lies at `address` for as long as it lives.
pub struct Declaration<'c> {
    pub address: Value<'c>,
    raw: LLVMDbgRecordRef,
}

impl<'c> Module<'c> {
    fn expression(&self, operations: &mut [u64]) -> LLVMMetadataRef {
        let builder = llvm!(debuginfo => LLVMCreateDIBuilder(self.raw));
        let (start, len) = (operations.as_mut_ptr(), operations.len());
        let expression = llvm!(debuginfo => LLVMDIBuilderCreateExpression(builder, start, len));
        llvm!(debuginfo => LLVMDisposeDIBuilder(builder));
        expression
    }

    /// Those in `function` of whole variables.
    pub fn declarations_in(&self, function: Value<'c>) -> Vec<Declaration<'c>> {
        let (whole, mut found) = (self.expression(&mut []), Vec::new());
        for instruction in function.instructions() {
            let mut raw = llvm!(LLVMGetFirstDbgRecord(instruction.raw));
            while !raw.is_null() {
                let kind = llvm!(LLVMDbgRecordGetKind(raw));
                if matches!(kind, LLVMDbgRecordKind::LLVMDbgRecordDeclare)
                    && llvm!(LLVMDbgVariableRecordGetExpression(raw)) == whole
                {
                    let address = llvm!(LLVMDbgVariableRecordGetValue(raw, 0));
                    let address = (!address.is_null()).then(|| Value::new(address));
                    found.extend(address.map(|address| Declaration { address, raw }));
                }
                raw = llvm!(LLVMGetNextDbgRecord(raw));
            }
        }
        found
    }

    /// Declares the same variable again, as what the `alloca` points to.
    pub fn declare_behind(&self, declaration: &Declaration<'c>, alloca: Value<'c>) {
        let variable = llvm!(LLVMDbgVariableRecordGetVariable(declaration.raw));
        let place = llvm!(LLVMDbgRecordGetDebugLoc(declaration.raw));
        let (behind, next) = (self.expression(&mut [DW_OP_DEREF]), alloca.next().raw);
        let builder = llvm!(debuginfo => LLVMCreateDIBuilder(self.raw));
        llvm!(debuginfo => LLVMDIBuilderInsertDeclareRecordBefore(builder, alloca.raw, variable, behind, place, next));
        llvm!(debuginfo => LLVMDisposeDIBuilder(builder));
    }
}
