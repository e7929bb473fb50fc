//! Structures, arrays, and the constants that are made of others.

use llvm_sys::LLVMTypeKind::LLVMStructTypeKind;

use super::{Builder, Context, Module, Opcode, Type, Value, builder::UNNAMED, copy_bytes};

impl Context {
    pub fn structure<'c>(&'c self, fields: &[Type<'c>]) -> Type<'c> {
        let mut fields = Type::raw_all(fields);
        Type::new(llvm!(LLVMStructTypeInContext(
            self.raw,
            fields.as_mut_ptr(),
            fields.len() as u32,
            0
        )))
    }
}

impl Type<'_> {
    fn is_struct(self) -> bool {
        llvm!(LLVMGetTypeKind(self.raw)) == LLVMStructTypeKind
    }

    /// The fields of a structure. Another type has none.
    pub fn fields(self) -> Vec<Self> {
        let count = if self.is_struct() { llvm!(LLVMCountStructElementTypes(self.raw)) } else { 0 };
        (0..count)
            .map(|index| Self::new(llvm!(LLVMStructGetTypeAtIndex(self.raw, index))))
            .collect()
    }
}

impl<'c> Module<'c> {
    /// Cuts a constant that lies at `offset` into its numbers, addresses and arrays of plain
    /// numbers, each with its own offset.
    pub fn leaves(&self, offset: u64, constant: Value<'c>) -> Vec<(u64, Value<'c>)> {
        if !constant.is_compound() || constant.constant_opcode().is_some() {
            return vec![(offset, constant)];
        }
        let layout = llvm!(target => LLVMGetModuleDataLayout(self.raw));
        let start = |index, part: Value<'c>| match constant.ty().is_struct() {
            true => llvm!(target => LLVMOffsetOfElement(layout, constant.ty().raw, index)),
            false => u64::from(index) * self.size_of(part.ty()),
        };
        let parts = (0..).zip(constant.operands());
        parts.flat_map(|(index, part)| self.leaves(offset + start(index, part), part)).collect()
    }
}

/// Methods of constants.
impl Value<'_> {
    /// Whether this is a constant that is made of others. Any value may be asked.
    pub fn is_compound(self) -> bool {
        let is_symbol = self.is_function() || self.is_variable();
        llvm!(LLVMIsConstant(self.raw)) != 0 && !is_symbol && !self.operands().is_empty()
    }

    /// The operation, if this is a constant expression. Any value may be asked.
    pub fn constant_opcode(self) -> Option<Opcode> {
        let expression = Self::optional(llvm!(LLVMIsAConstantExpr(self.raw)))?;
        Some(llvm!(LLVMGetConstOpcode(expression.raw)))
    }

    /// Whether zeros can stand for this.
    pub fn is_blank(self) -> bool {
        llvm!(LLVMIsNull(self.raw)) != 0 || llvm!(LLVMIsUndef(self.raw)) != 0
    }

    /// The bytes of an array of plain numbers.
    pub fn as_bytes(self) -> Option<Vec<u8>> {
        let array = Self::optional(llvm!(LLVMIsAConstantDataSequential(self.raw)))?;
        let mut len = 0_usize;
        // `llvm-sys` declares this parameter, a `size_t *` in `Core.h`, as an integer of its size.
        let start = llvm!(LLVMGetRawDataValues(array.raw, (&raw mut len).expose_provenance()));
        Some(copy_bytes(start, len))
    }
}

impl<'c> Value<'c> {
    /// What a `getelementptr` steps over.
    pub fn element_type(self) -> Type<'c> {
        Type::new(llvm!(LLVMGetGEPSourceElementType(self.raw)))
    }
}

impl<'c> Builder<'c> {
    pub fn field(&self, structure: Value<'c>, index: u32) -> Value<'c> {
        Value::new(llvm!(LLVMBuildExtractValue(self.raw, structure.raw, index, UNNAMED)))
    }

    pub fn aggregate(&self, of: Type<'c>, fields: &[Value<'c>]) -> Value<'c> {
        (0..).zip(fields).fold(of.poison(), |whole, (index, field)| {
            Value::new(llvm!(LLVMBuildInsertValue(self.raw, whole.raw, field.raw, index, UNNAMED)))
        })
    }

    /// Makes of `parts` what a compound `constant` makes of its own.
    pub fn like_constant(&self, constant: Value<'c>, parts: &[Value<'c>]) -> Value<'c> {
        match (constant.constant_opcode(), parts) {
            (Some(Opcode::LLVMGetElementPtr), _) => self.index_like(constant, parts[0]),
            (Some(opcode), &[value]) => self.cast(opcode, value, constant.ty()),
            (Some(opcode), _) => self.binary(opcode, parts[0], parts[1]),
            (None, _) => self.aggregate(constant.ty(), parts),
        }
    }
}
