//! What it takes to reshape code that clang has made: attributes, temporaries, blocks and bodies.

use std::{ptr, sync::Once};

use llvm_sys::{LLVMAttributeFunctionIndex as FUNCTION, LLVMTypeKind::*, prelude::*};

use super::{
    Block, Builder, Linkage, Module, Opcode, Type, Value, c_string, collect, copy_bytes,
    machine::run_passes,
};
use crate::Result;

impl<'c> Module<'c> {
    pub fn set_triple(&self, triple: &str) {
        llvm!(LLVMSetTarget(self.raw, c_string(triple).as_ptr()));
    }

    /// Returns the strings of `llvm.ident`, which name the compilers of the module's code.
    pub fn list_producers(&self) -> Vec<String> {
        let name = c"llvm.ident".as_ptr();
        let count = llvm!(LLVMGetNamedMetadataNumOperands(self.raw, name));
        let mut nodes = vec![ptr::null_mut(); count as usize];
        llvm!(LLVMGetNamedMetadataOperands(self.raw, name, nodes.as_mut_ptr()));
        let read_string = |string: Value<'_>| {
            let mut len = 0;
            let start = llvm!(LLVMGetMDString(string.raw, &raw mut len));
            String::from_utf8_lossy(&copy_bytes(start, len as usize)).into_owned()
        };
        nodes.into_iter().flat_map(|node| Value::new(node).operands()).map(read_string).collect()
    }

    /// The second names of functions and variables. The operand of each is what it stands for.
    pub fn aliases(&self) -> Vec<Value<'c>> {
        let first = llvm!(LLVMGetFirstGlobalAlias(self.raw));
        collect(first, |raw| llvm!(LLVMGetNextGlobalAlias(raw)), Value::new)
    }

    /// Has all that uses an alias use what it stands for, and leaves the alias dead.
    pub fn resolve_aliases(&self) {
        for alias in self.aliases() {
            alias.replace_uses_with(alias.operand(0));
            llvm!(LLVMSetLinkage(alias.raw, Linkage::LLVMInternalLinkage));
        }
    }

    /// Has each variadic function take a pointer to its further arguments, as a GPU's back end
    /// would.
    pub fn expand_variadics(&self) -> Result<()> {
        // Nothing but this option turns the pass on outside a back end.
        static OPTION: Once = Once::new();
        OPTION.call_once(|| {
            let line = [c"gpu-rt".as_ptr(), c"-expand-variadics-override=lowering".as_ptr()];
            llvm!(support => LLVMParseCommandLineOptions(2, line.as_ptr(), ptr::null()));
        });
        run_passes(self, None, "expand-variadics", ptr::null_mut())
    }
}

impl Type<'_> {
    /// Whether this is a structure of two fields and no name, in which rustc returns two scalars.
    pub fn is_pair(self) -> bool {
        llvm!(LLVMGetTypeKind(self.raw)) == LLVMStructTypeKind
            && llvm!(LLVMIsLiteralStruct(self.raw)) != 0
            && llvm!(LLVMCountStructElementTypes(self.raw)) == 2
    }

    /// Whether this is a structure or an array.
    pub fn is_aggregate(self) -> bool {
        matches!(llvm!(LLVMGetTypeKind(self.raw)), LLVMStructTypeKind | LLVMArrayTypeKind)
    }
}

fn kind(name: &str) -> u32 {
    llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}

/// Methods of functions and of calls.
impl<'c> Value<'c> {
    /// The type in an attribute such as `byval`, if parameter `index` has it.
    pub fn parameter_type(self, index: usize, attribute: &str) -> Option<Type<'c>> {
        let has_kind = |&found: &_| {
            llvm!(LLVMIsTypeAttribute(found)) != 0
                && llvm!(LLVMGetEnumAttributeKind(found)) == kind(attribute)
        };
        let found = self.attributes(index as u32 + 1).into_iter().find(has_kind)?;
        Some(Type::new(llvm!(LLVMGetTypeAttributeValue(found))))
    }

    /// Whether parameter `index` has one of LLVM's own attributes.
    pub fn parameter_has(self, index: usize, attribute: &str) -> bool {
        let has_kind = |found| {
            llvm!(LLVMIsStringAttribute(found)) == 0
                && llvm!(LLVMGetEnumAttributeKind(found)) == kind(attribute)
        };
        self.attributes(index as u32 + 1).into_iter().any(has_kind)
    }

    /// The alignment of what parameter `index` of a function points to.
    pub fn parameter_alignment(self, index: usize) -> u64 {
        let found = llvm!(LLVMGetEnumAttributeAtIndex(self.raw, index as u32 + 1, kind("align")));
        if found.is_null() { 1 } else { llvm!(LLVMGetEnumAttributeValue(found)) }
    }

    pub fn remove_parameter_attribute(self, index: usize, attribute: &str) {
        if self.is_function() {
            llvm!(LLVMRemoveEnumAttributeAtIndex(self.raw, index as u32 + 1, kind(attribute)));
        } else {
            llvm!(LLVMRemoveCallSiteEnumAttribute(self.raw, index as u32 + 1, kind(attribute)));
        }
    }

    fn attributes(self, index: u32) -> Vec<LLVMAttributeRef> {
        let mut list = Vec::new();
        if self.is_function() {
            list.resize(llvm!(LLVMGetAttributeCountAtIndex(self.raw, index)) as _, ptr::null_mut());
            llvm!(LLVMGetAttributesAtIndex(self.raw, index, list.as_mut_ptr()));
        } else {
            list.resize(
                llvm!(LLVMGetCallSiteAttributeCount(self.raw, index)) as _,
                ptr::null_mut(),
            );
            llvm!(LLVMGetCallSiteAttributes(self.raw, index, list.as_mut_ptr()));
        }
        list
    }

    /// Takes on the attributes of `other`, which has as many `parameters`, and those of its result.
    fn copy_attributes(self, other: Self, parameters: usize) {
        for index in (0..=parameters as u32).chain([FUNCTION]) {
            for attribute in other.attributes(index) {
                if self.is_function() {
                    llvm!(LLVMAddAttributeAtIndex(self.raw, index, attribute));
                } else {
                    llvm!(LLVMAddCallSiteAttribute(self.raw, index, attribute));
                }
            }
        }
    }

    /// Replaces a call by one that differs only in its `arguments`, and so in their types.
    pub fn set_arguments(self, arguments: &[Self]) {
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        let (signature, mut raw) = (self.ty().returned_from(&types), Self::raw_all(arguments));
        let builder = Builder::before(self);
        let call = Self::new(llvm!(LLVMBuildCall2(
            builder.raw,
            signature.raw,
            llvm!(LLVMGetCalledValue(self.raw)),
            raw.as_mut_ptr(),
            raw.len() as u32,
            c"".as_ptr()
        )));
        call.copy_attributes(self, arguments.len());
        self.replace_with(call);
    }

    /// Gives this function, which is new, all that `old` has but its parameters, and its uses.
    pub fn take_over(self, old: Self) {
        self.copy_attributes(old, self.parameters().len());
        self.set_linkage(old.linkage(), llvm!(LLVMGetVisibility(old.raw)));
        let scope = llvm!(debuginfo => LLVMGetSubprogram(old.raw));
        llvm!(debuginfo => LLVMSetSubprogram(self.raw, scope));
        for block in old.blocks() {
            llvm!(LLVMRemoveBasicBlockFromParent(block.raw));
            llvm!(LLVMAppendExistingBasicBlock(self.raw, block.raw));
        }
        old.replace_uses_with(self);
        let name = old.name();
        old.set_name("");
        self.set_name(&name);
    }

    /// What an instruction or a constant casts to another address space, if it is such a cast.
    pub fn cast_source(self) -> Option<Self> {
        let constant = Self::optional(llvm!(LLVMIsAConstantExpr(self.raw)));
        let opcode = constant.map(|cast| llvm!(LLVMGetConstOpcode(cast.raw))).or(self.opcode());
        (opcode == Some(Opcode::LLVMAddrSpaceCast)).then(|| self.operand(0))
    }

    /// A new `alloca` of this function's.
    pub fn add_local(self, of: Type<'c>, alignment: u64) -> Self {
        Builder::before(self.start()).alloca(of, alignment)
    }
}

impl<'c> Block<'c> {
    /// A new block that only goes on to this one. With `otherwise`, it goes there instead unless
    /// the first operand of its branch holds, which the caller must set.
    pub fn add_approach(self, otherwise: Option<Self>) -> Self {
        let context = self.end().raw_context();
        let block = llvm!(LLVMInsertBasicBlockInContext(context, self.raw, c"".as_ptr()));
        let builder = Builder::before(self.end());
        llvm!(LLVMPositionBuilderAtEnd(builder.raw, block));
        let unset = Type::new(llvm!(LLVMInt1TypeInContext(context))).poison();
        match otherwise {
            None => llvm!(LLVMBuildBr(builder.raw, self.raw)),
            Some(other) => llvm!(LLVMBuildCondBr(builder.raw, unset.raw, self.raw, other.raw)),
        };
        Self::new(block)
    }

    /// Has this block go on to `new` wherever it went to `old`.
    pub fn redirect(self, old: Self, new: Self) {
        for (index, _) in (0..).zip(self.successors()).filter(|&(_, next)| next == old) {
            llvm!(LLVMSetSuccessor(self.end().raw, index, new.raw));
        }
    }
}
