//! The methods of functions and global variables.

use llvm_sys::{LLVMAttributeFunctionIndex as FUNCTION, LLVMThreadLocalMode, prelude::*};

use super::{Block, Linkage, Opcode, Type, Value, Visibility, c_string, collect, copy_string};

/// Methods of both.
impl<'c> Value<'c> {
    pub fn is_declaration(self) -> bool {
        llvm!(LLVMIsDeclaration(self.raw)) != 0
    }

    /// A function's signature, or the type that a variable holds.
    pub fn contents(self) -> Type<'c> {
        Type::new(llvm!(LLVMGlobalGetValueType(self.raw)))
    }

    pub fn linkage(self) -> Linkage {
        llvm!(LLVMGetLinkage(self.raw))
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage)
    }

    pub fn set_linkage(self, linkage: Linkage, visibility: Visibility) {
        llvm!(comdat => LLVMSetComdat(self.raw, std::ptr::null_mut()));
        llvm!(LLVMSetLinkage(self.raw, linkage));
        llvm!(LLVMSetVisibility(self.raw, visibility));
    }

    pub fn make_local(self) {
        self.set_linkage(Linkage::LLVMInternalLinkage, Visibility::LLVMDefaultVisibility);
    }

    /// Makes this a symbol that the loader can find.
    pub fn export(self) {
        self.set_linkage(Linkage::LLVMExternalLinkage, Visibility::LLVMProtectedVisibility);
    }

    pub fn section(self) -> String {
        copy_string(llvm!(LLVMGetSection(self.raw)))
    }

    pub fn clear_section(self) {
        self.set_section("");
    }

    pub fn set_section(self, name: &str) {
        let name = c_string(name);
        llvm!(LLVMSetSection(self.raw, name.as_ptr()));
    }

    /// Removes a function or a variable that nothing uses.
    pub fn delete(self) {
        if self.is_function() {
            llvm!(LLVMDeleteFunction(self.raw));
        } else {
            llvm!(LLVMDeleteGlobal(self.raw));
        }
    }
}

/// Methods of variables.
impl<'c> Value<'c> {
    pub fn initializer(self) -> Option<Self> {
        Self::optional(llvm!(LLVMGetInitializer(self.raw)))
    }

    pub fn set_initializer(self, value: Self) {
        llvm!(LLVMSetInitializer(self.raw, value.raw));
    }

    pub fn set_constant(self, constant: bool) {
        llvm!(LLVMSetGlobalConstant(self.raw, constant.into()));
    }

    /// Says that the variable may have another value than its initializer before any code runs.
    pub fn make_externally_initialized(self) {
        llvm!(LLVMSetExternallyInitialized(self.raw, 1));
    }

    pub fn is_thread_local(self) -> bool {
        llvm!(LLVMIsThreadLocal(self.raw)) != 0
    }

    /// Makes this a thread-local of the host's that needs no call into the dynamic linker.
    pub fn make_host_thread_local(self) {
        llvm!(LLVMSetThreadLocalMode(self.raw, LLVMThreadLocalMode::LLVMInitialExecTLSModel));
    }
}

/// Methods of functions.
impl<'c> Value<'c> {
    pub fn blocks(self) -> Vec<Block<'c>> {
        collect(
            llvm!(LLVMGetFirstBasicBlock(self.raw)),
            |raw| llvm!(LLVMGetNextBasicBlock(raw)),
            Block::new,
        )
    }

    pub fn instructions(self) -> Vec<Self> {
        self.blocks().into_iter().flat_map(Block::instructions).collect()
    }

    /// The first instruction that code may be put before.
    pub fn start(self) -> Self {
        Block::new(llvm!(LLVMGetEntryBasicBlock(self.raw))).start()
    }

    pub fn returns(self) -> Vec<Self> {
        self.instructions().into_iter().filter(|each| each.is(Opcode::LLVMRet)).collect()
    }

    pub fn parameters(self) -> Vec<Self> {
        collect(llvm!(LLVMGetFirstParam(self.raw)), |raw| llvm!(LLVMGetNextParam(raw)), Self::new)
    }

    /// The direct calls of this function.
    pub fn calls(self) -> Vec<Self> {
        let mut seen = std::collections::HashSet::new();
        self.users()
            .into_iter()
            .filter(|&user| user.callee() == Some(self) && seen.insert(user))
            .collect()
    }

    pub fn convention(self) -> u32 {
        llvm!(LLVMGetFunctionCallConv(self.raw))
    }

    /// Sets the calling convention of a function and of its direct calls.
    pub fn set_convention(self, convention: u32) {
        llvm!(LLVMSetFunctionCallConv(self.raw, convention));
        for call in self.calls() {
            llvm!(LLVMSetInstructionCallConv(call.raw, convention));
        }
    }

    /// Adds one of LLVM's own attributes, such as `noinline`, to a function or a call.
    pub fn add_flag(self, name: &str) {
        self.attach(llvm!(LLVMCreateEnumAttribute(self.raw_context(), flag_kind(name), 0)));
    }

    /// Whether a function has one of LLVM's own attributes, or a call has it for itself.
    pub fn has_flag(self, name: &str) -> bool {
        let attribute = if self.is_function() {
            llvm!(LLVMGetEnumAttributeAtIndex(self.raw, FUNCTION, flag_kind(name)))
        } else {
            llvm!(LLVMGetCallSiteEnumAttribute(self.raw, FUNCTION, flag_kind(name)))
        };
        !attribute.is_null()
    }

    pub fn has_debug_info(self) -> bool {
        !llvm!(debuginfo => LLVMGetSubprogram(self.raw)).is_null()
    }

    pub fn has_attribute(self, key: &str) -> bool {
        let (start, len) = (key.as_ptr().cast(), key.len() as u32);
        !llvm!(LLVMGetStringAttributeAtIndex(self.raw, FUNCTION, start, len)).is_null()
    }

    /// Removes one of LLVM's own attributes from a function and its direct calls.
    pub fn remove_flag(self, name: &str) {
        llvm!(LLVMRemoveEnumAttributeAtIndex(self.raw, FUNCTION, flag_kind(name)));
        for call in self.calls() {
            llvm!(LLVMRemoveCallSiteEnumAttribute(call.raw, FUNCTION, flag_kind(name)));
        }
    }

    pub fn always_inline(self) {
        self.remove_flag("noinline");
        self.add_flag("alwaysinline");
    }

    pub fn set_attribute(self, key: &str, value: &str) {
        let (key_len, value_len) = (key.len() as u32, value.len() as u32);
        let (key, value) = (key.as_ptr().cast(), value.as_ptr().cast());
        self.attach(llvm!(LLVMCreateStringAttribute(
            self.raw_context(),
            key,
            key_len,
            value,
            value_len
        )));
    }

    /// The keys of those of a function's attributes that are text.
    pub fn attribute_keys(self) -> Vec<String> {
        let count = llvm!(LLVMGetAttributeCountAtIndex(self.raw, FUNCTION));
        let mut attributes = vec![std::ptr::null_mut(); count as usize];
        llvm!(LLVMGetAttributesAtIndex(self.raw, FUNCTION, attributes.as_mut_ptr()));
        attributes.retain(|&attribute| llvm!(LLVMIsStringAttribute(attribute)) != 0);
        let key = |attribute| copy_string(llvm!(LLVMGetStringAttributeKind(attribute, &mut 0)));
        attributes.into_iter().map(key).collect()
    }

    pub fn remove_attribute(self, key: &str) {
        llvm!(LLVMRemoveStringAttributeAtIndex(
            self.raw,
            FUNCTION,
            key.as_ptr().cast(),
            key.len() as u32
        ));
    }

    fn attach(self, attribute: LLVMAttributeRef) {
        if self.is_function() {
            llvm!(LLVMAddAttributeAtIndex(self.raw, FUNCTION, attribute));
        } else {
            llvm!(LLVMAddCallSiteAttribute(self.raw, FUNCTION, attribute));
        }
    }
}

fn flag_kind(name: &str) -> u32 {
    llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}

impl Value<'_> {
    /// Gives a call's two first arguments the `align` attributes that they have in `other`.
    pub fn copy_parameter_alignments(self, other: Self) {
        for index in 1..=2 {
            let attribute =
                llvm!(LLVMGetCallSiteEnumAttribute(other.raw, index, flag_kind("align")));
            if !attribute.is_null() {
                llvm!(LLVMAddCallSiteAttribute(self.raw, index, attribute));
            }
        }
    }
}
