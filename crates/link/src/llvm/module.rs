//! Contexts and modules: the two handles that own everything else.

use std::{cell::RefCell, ffi::c_void, mem::ManuallyDrop, ptr};

use llvm_sys::{LLVMDiagnosticSeverity, analysis::LLVMVerifierFailureAction, prelude::*};

use super::{Type, Value, c_string, collect, copy_string, take_buffer, take_message};
use crate::{Error, Result};

pub struct Context {
    pub(super) raw: LLVMContextRef,
    /// The errors that LLVM has reported since they were last taken.
    errors: Box<RefCell<Vec<String>>>,
}

impl Context {
    pub fn new() -> Self {
        extern "C" fn collect_error(info: LLVMDiagnosticInfoRef, errors: *mut c_void) {
            if llvm!(LLVMGetDiagInfoSeverity(info)) == LLVMDiagnosticSeverity::LLVMDSError {
                // SAFETY: this is the boxed list below, which lives as long as the context.
                let errors = unsafe { &*errors.cast::<RefCell<Vec<String>>>() };
                errors.borrow_mut().push(take_message(llvm!(LLVMGetDiagInfoDescription(info))));
            }
        }
        let context = Self { raw: llvm!(LLVMContextCreate()), errors: Box::default() };
        let errors = ptr::from_ref(&*context.errors).cast_mut().cast();
        llvm!(LLVMContextSetDiagnosticHandler(
            context.raw,
            Some(collect_error as extern "C" fn(_, _)),
            errors
        ));
        // Bitcode lists these, and would otherwise do so in the order in which inputs brought them.
        for kind in ["srcloc", "heapallocsite"] {
            llvm!(LLVMGetMDKindIDInContext(context.raw, kind.as_ptr().cast(), kind.len() as u32));
        }
        context
    }

    /// Fails with the errors that LLVM has reported, if there are any.
    pub(super) fn check(&self, error: impl FnOnce(String) -> Error) -> Result<()> {
        let errors = self.errors.take();
        if errors.is_empty() { Ok(()) } else { Err(error(errors.join("\n"))) }
    }

    /// Reads bitcode, or LLVM's text form.
    pub fn parse(&self, name: &str, bytes: &[u8]) -> Result<Module<'_>> {
        let label = c_string(name);
        let buffer = llvm!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
            bytes.as_ptr().cast(),
            bytes.len(),
            label.as_ptr()
        ));
        let (mut raw, mut message) = (ptr::null_mut(), ptr::null_mut());
        let failed = llvm!(ir_reader => LLVMParseIRInContext2(self.raw, buffer, &raw mut raw, &raw mut message));
        llvm!(LLVMDisposeMemoryBuffer(buffer));
        if failed != 0 {
            let reason = take_message(message).lines().next().unwrap_or_default().to_owned();
            return Err(Error::BadInput { name: name.to_owned(), reason });
        }
        Ok(Module { raw, context: self })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        llvm!(LLVMContextDispose(self.raw));
    }
}

pub struct Module<'c> {
    pub(super) raw: LLVMModuleRef,
    pub context: &'c Context,
}

impl<'c> Module<'c> {
    /// Moves `other` into this module.
    pub fn link(&self, other: Self) -> Result<()> {
        llvm!(linker => LLVMLinkModules2(self.raw, ManuallyDrop::new(other).raw));
        self.context.check(Error::Conflict)
    }

    pub fn verify(&self) -> Result<()> {
        let mut message = ptr::null_mut();
        let action = LLVMVerifierFailureAction::LLVMReturnStatusAction;
        let broken = llvm!(analysis => LLVMVerifyModule(self.raw, action, &raw mut message));
        let message = take_message(message);
        if broken == 0 { Ok(()) } else { Err(Error::Internal(message)) }
    }

    pub fn to_bitcode(&self) -> Vec<u8> {
        take_buffer(llvm!(bit_writer => LLVMWriteBitcodeToMemoryBuffer(self.raw)))
    }

    pub fn to_text(&self) -> String {
        take_message(llvm!(LLVMPrintModuleToString(self.raw)))
    }

    pub fn triple(&self) -> String {
        copy_string(llvm!(LLVMGetTarget(self.raw)))
    }

    /// Sets a numeric module flag to zero, if the module has it.
    pub fn clear_flag(&self, key: &str) {
        let list = c"llvm.module.flags".as_ptr();
        let mut flags =
            vec![ptr::null_mut(); llvm!(LLVMGetNamedMetadataNumOperands(self.raw, list)) as usize];
        llvm!(LLVMGetNamedMetadataOperands(self.raw, list, flags.as_mut_ptr()));
        let key = llvm!(LLVMMDStringInContext2(self.context.raw, key.as_ptr().cast(), key.len()));
        let zero = llvm!(LLVMValueAsMetadata(self.context.int(32).zero().raw));
        // Each flag is a node of its behaviour, its key and its value.
        for flag in flags
            .into_iter()
            .filter(|&flag| llvm!(LLVMValueAsMetadata(Value::new(flag).operand(1).raw)) == key)
        {
            llvm!(LLVMReplaceMDNodeOperandWith(flag, 2, zero));
        }
    }

    pub fn strip_debug_info(&self) {
        llvm!(debuginfo => LLVMStripModuleDebugInfo(self.raw));
    }

    pub fn functions(&self) -> Vec<Value<'c>> {
        collect(
            llvm!(LLVMGetFirstFunction(self.raw)),
            |raw| llvm!(LLVMGetNextFunction(raw)),
            Value::new,
        )
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> Vec<Value<'c>> {
        self.functions().into_iter().filter(|function| !function.is_declaration()).collect()
    }

    pub fn instructions(&self) -> Vec<Value<'c>> {
        self.functions().into_iter().flat_map(Value::instructions).collect()
    }

    pub fn variables(&self) -> Vec<Value<'c>> {
        collect(
            llvm!(LLVMGetFirstGlobal(self.raw)),
            |raw| llvm!(LLVMGetNextGlobal(raw)),
            Value::new,
        )
    }

    /// The functions and the variables.
    pub fn symbols(&self) -> Vec<Value<'c>> {
        [self.functions(), self.variables()].concat()
    }

    pub fn function(&self, name: &str) -> Option<Value<'c>> {
        Value::optional(llvm!(LLVMGetNamedFunctionWithLength(
            self.raw,
            name.as_ptr().cast(),
            name.len()
        )))
    }

    pub fn variable(&self, name: &str) -> Option<Value<'c>> {
        Value::optional(llvm!(LLVMGetNamedGlobalWithLength(
            self.raw,
            name.as_ptr().cast(),
            name.len()
        )))
    }

    /// The direct calls of the function called `name`, if there is one.
    pub fn calls_of(&self, name: &str) -> Vec<Value<'c>> {
        self.function(name).map(Value::calls).unwrap_or_default()
    }

    /// A function of the runtime's that a pass inserts calls to.
    pub fn hook(&self, name: &str) -> Result<Value<'c>> {
        self.function(name).filter(|hook| !hook.is_declaration()).ok_or(Error::NoRuntime)
    }

    /// The function called `name`, which is declared with `signature` if there is none.
    pub fn declare(&self, name: &str, signature: Type<'c>) -> Value<'c> {
        self.function(name).unwrap_or_else(|| self.add_function(name, signature))
    }

    /// A new function. LLVM changes the name if it is taken.
    pub fn add_function(&self, name: &str, signature: Type<'c>) -> Value<'c> {
        let name = c_string(name);
        Value::new(llvm!(LLVMAddFunction(self.raw, name.as_ptr(), signature.raw)))
    }

    /// The intrinsic called `name`, for the types that it is overloaded on.
    pub fn intrinsic(&self, name: &str, overloads: &[Type<'c>]) -> Value<'c> {
        let id = llvm!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        let mut types = Type::raw_all(overloads);
        Value::new(llvm!(LLVMGetIntrinsicDeclaration(
            self.raw,
            id,
            types.as_mut_ptr(),
            types.len()
        )))
    }

    /// A new variable, as yet only declared.
    pub fn add_variable(&self, name: &str, contents: Type<'c>, address_space: u32) -> Value<'c> {
        let name = c_string(name);
        Value::new(llvm!(LLVMAddGlobalInAddressSpace(
            self.raw,
            contents.raw,
            name.as_ptr(),
            address_space
        )))
    }

    /// The bytes from one value of `of` to the next in an array.
    pub fn size_of(&self, of: Type<'c>) -> u64 {
        llvm!(target => LLVMABISizeOfType(llvm!(target => LLVMGetModuleDataLayout(self.raw)), of.raw))
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeModule(self.raw));
    }
}
