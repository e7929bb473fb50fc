//! Types, and constants of them.

use std::marker::PhantomData;

use llvm_sys::{LLVMTypeKind::*, prelude::*};

use super::{Context, Value, take_message};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type<'c> {
    pub(super) raw: LLVMTypeRef,
    context: PhantomData<&'c Context>,
}

impl Context {
    pub fn void(&self) -> Type<'_> {
        Type::new(llvm!(LLVMVoidTypeInContext(self.raw)))
    }

    pub fn int(&self, bits: u32) -> Type<'_> {
        Type::new(llvm!(LLVMIntTypeInContext(self.raw, bits)))
    }

    pub fn double(&self) -> Type<'_> {
        Type::new(llvm!(LLVMDoubleTypeInContext(self.raw)))
    }

    /// A pointer into `address_space`; 0 is the generic one on every target.
    pub fn pointer(&self, address_space: u32) -> Type<'_> {
        Type::new(llvm!(LLVMPointerTypeInContext(self.raw, address_space)))
    }

    /// A constant array of bytes.
    pub fn bytes(&self, bytes: &[u8]) -> Value<'_> {
        Value::new(llvm!(LLVMConstStringInContext2(
            self.raw,
            bytes.as_ptr().cast(),
            bytes.len(),
            1
        )))
    }

    /// A constant structure with no padding.
    pub fn packed<'c>(&'c self, fields: &[Value<'c>]) -> Value<'c> {
        let mut fields = Value::raw_all(fields);
        Value::new(llvm!(LLVMConstStructInContext(
            self.raw,
            fields.as_mut_ptr(),
            fields.len() as u32,
            1
        )))
    }
}

impl<'c> Type<'c> {
    pub(super) fn new(raw: LLVMTypeRef) -> Self {
        Self { raw, context: PhantomData }
    }

    pub(super) fn raw_all(types: &[Self]) -> Vec<LLVMTypeRef> {
        types.iter().map(|each| each.raw).collect()
    }

    /// The type of a function that returns this one.
    pub fn returned_from(self, parameters: &[Self]) -> Self {
        let mut parameters = Self::raw_all(parameters);
        Self::new(llvm!(LLVMFunctionType(
            self.raw,
            parameters.as_mut_ptr(),
            parameters.len() as u32,
            0
        )))
    }

    pub fn array(self, len: u64) -> Self {
        Self::new(llvm!(LLVMArrayType2(self.raw, len)))
    }

    pub fn is_void(self) -> bool {
        llvm!(LLVMGetTypeKind(self.raw)) == LLVMVoidTypeKind
    }

    pub fn address_space(self) -> Option<u32> {
        let is_pointer = llvm!(LLVMGetTypeKind(self.raw)) == LLVMPointerTypeKind;
        is_pointer.then(|| llvm!(LLVMGetPointerAddressSpace(self.raw)))
    }

    pub fn int_bits(self) -> Option<u32> {
        let is_integer = llvm!(LLVMGetTypeKind(self.raw)) == LLVMIntegerTypeKind;
        is_integer.then(|| llvm!(LLVMGetIntTypeWidth(self.raw)))
    }

    /// The width of one of Rust's floats.
    pub fn float_bits(self) -> Option<u32> {
        match llvm!(LLVMGetTypeKind(self.raw)) {
            LLVMHalfTypeKind => Some(16),
            LLVMFP128TypeKind => Some(128),
            LLVMFloatTypeKind => Some(32),
            LLVMDoubleTypeKind => Some(64),
            _ => None,
        }
    }

    /// The number of a vector's elements.
    pub fn lanes(self) -> Option<u32> {
        let is_vector = llvm!(LLVMGetTypeKind(self.raw)) == LLVMVectorTypeKind;
        is_vector.then(|| llvm!(LLVMGetVectorSize(self.raw)))
    }

    /// The element of a vector, or else the type itself.
    pub fn scalar(self) -> Self {
        self.lanes().map_or(self, |_| Self::new(llvm!(LLVMGetElementType(self.raw))))
    }

    /// What a function type returns.
    pub fn result(self) -> Self {
        Self::new(llvm!(LLVMGetReturnType(self.raw)))
    }

    /// The parameters of a function type.
    pub fn parameters(self) -> Vec<Self> {
        let mut types = vec![std::ptr::null_mut(); llvm!(LLVMCountParamTypes(self.raw)) as usize];
        llvm!(LLVMGetParamTypes(self.raw, types.as_mut_ptr()));
        types.into_iter().map(Self::new).collect()
    }

    /// A constant of an integer type.
    pub fn constant(self, value: u64) -> Value<'c> {
        Value::new(llvm!(LLVMConstInt(self.raw, value, 0)))
    }

    pub fn zero(self) -> Value<'c> {
        Value::new(llvm!(LLVMConstNull(self.raw)))
    }

    pub fn poison(self) -> Value<'c> {
        Value::new(llvm!(LLVMGetPoison(self.raw)))
    }
}

impl std::fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&take_message(llvm!(LLVMPrintTypeToString(self.raw))))
    }
}
