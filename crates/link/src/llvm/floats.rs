//! Floating-point instructions and constants.

use llvm_sys::{LLVMFastMathNoSignedZeros, LLVMRealPredicate};

use super::{Builder, Module, Opcode, Value, builder::UNNAMED};

impl Value<'_> {
    pub fn is_constant(self) -> bool {
        llvm!(LLVMIsConstant(self.raw)) != 0
    }

    /// The value of a scalar floating-point constant.
    pub fn as_float(self) -> Option<f64> {
        let constant = Self::optional(llvm!(LLVMIsAConstantFP(self.raw)))?;
        let mut is_inexact = 0;
        Some(llvm!(LLVMConstRealGetDouble(constant.raw, &raw mut is_inexact)))
    }

    /// The predicate, if this is an `fcmp`.
    pub fn get_float_predicate(self) -> Option<LLVMRealPredicate> {
        self.is(Opcode::LLVMFCmp).then(|| llvm!(LLVMGetFCmpPredicate(self.raw)))
    }

    /// Whether this floating-point instruction has the `nsz` flag.
    pub fn ignores_signed_zeros(self) -> bool {
        llvm!(LLVMGetFastMathFlags(self.raw)) & LLVMFastMathNoSignedZeros != 0
    }
}

impl<'c> Builder<'c> {
    /// An `fneg` without fast-math flags.
    pub fn negate_float(&self, value: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildFNeg(self.raw, value.raw, UNNAMED)))
    }

    /// Copies a float or a vector of floats, in a way that the back end does not fold across.
    pub fn arithmetic_fence(&self, module: &Module<'c>, value: Value<'c>) -> Value<'c> {
        self.call(module.intrinsic("llvm.arithmetic.fence", &[value.ty()]), &[value])
    }
}
