//! A back end: its optimization pipeline and its code generator.

use std::{ptr, sync::Mutex};

use llvm_sys::target_machine::*;

use super::{Module, Value, c_string, copy_string, symbol, take_buffer, take_message};
use crate::{Error, Result};

pub struct Machine(LLVMTargetMachineRef);

impl Machine {
    /// `backend` is the name in LLVM's `LLVMInitialize…Target` functions.
    pub fn new(backend: &str, triple: &str, cpu: &str, features: &str) -> Result<Self> {
        initialize(backend);
        let [triple, cpu, features] = [triple, cpu, features].map(c_string);
        let (mut target, mut message) = (ptr::null_mut(), ptr::null_mut());
        if llvm!(target_machine => LLVMGetTargetFromTriple(triple.as_ptr(), &raw mut target, &raw mut message))
            != 0
        {
            return Err(Error::Internal(take_message(message)));
        }
        Ok(Self(llvm!(target_machine => LLVMCreateTargetMachine(
            target,
            triple.as_ptr(),
            cpu.as_ptr(),
            features.as_ptr(),
            LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
            LLVMRelocMode::LLVMRelocPIC,
            LLVMCodeModel::LLVMCodeModelDefault,
        ))))
    }

    /// Gives `module` this machine's triple and data layout.
    pub fn adopt(&self, module: &Module<'_>) {
        let triple =
            c_string(&take_message(llvm!(target_machine => LLVMGetTargetMachineTriple(self.0))));
        llvm!(LLVMSetTarget(module.raw, triple.as_ptr()));
        let layout = llvm!(target_machine => LLVMCreateTargetDataLayout(self.0));
        llvm!(target => LLVMSetModuleDataLayout(module.raw, layout));
        llvm!(target => LLVMDisposeTargetData(layout));
    }

    pub fn optimize(&self, module: &Module<'_>, pipeline: &str) -> Result<()> {
        run_passes(module, None, pipeline, self.0)
    }

    pub fn optimize_function(
        &self,
        module: &Module<'_>,
        function: Value<'_>,
        pipeline: &str,
    ) -> Result<()> {
        run_passes(module, Some(function), pipeline, self.0)
    }

    /// Generates assembly or an object file. The module is of no use afterwards.
    pub fn emit(&self, module: Module<'_>, assembly: bool) -> Result<Vec<u8>> {
        let kind = if assembly {
            LLVMCodeGenFileType::LLVMAssemblyFile
        } else {
            LLVMCodeGenFileType::LLVMObjectFile
        };
        let (mut buffer, mut message) = (ptr::null_mut(), ptr::null_mut());
        let failed = llvm!(target_machine => LLVMTargetMachineEmitToMemoryBuffer(self.0, module.raw, kind, &raw mut message, &raw mut buffer));
        if failed != 0 {
            return Err(Error::Internal(take_message(message)));
        }
        let code = take_buffer(buffer);
        module.context.check(Error::Internal)?;
        Ok(code)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        llvm!(target_machine => LLVMDisposeTargetMachine(self.0));
    }
}

impl Module<'_> {
    /// Removes the local functions and variables that nothing uses.
    pub fn remove_dead_symbols(&self) -> Result<()> {
        self.optimize_for_any_target("globaldce")
    }

    /// Runs passes that may assume nothing of a back end.
    pub fn optimize_for_any_target(&self, pipeline: &str) -> Result<()> {
        run_passes(self, None, pipeline, ptr::null_mut())
    }
}

pub(super) fn run_passes(
    module: &Module<'_>,
    function: Option<Value<'_>>,
    pipeline: &str,
    machine: LLVMTargetMachineRef,
) -> Result<()> {
    let pipeline = c_string(pipeline);
    let options = llvm!(transforms::pass_builder => LLVMCreatePassBuilderOptions());
    let error = match function {
        Some(function) => {
            llvm!(transforms::pass_builder => LLVMRunPassesOnFunction(function.raw, pipeline.as_ptr(), machine, options))
        }
        None => {
            llvm!(transforms::pass_builder => LLVMRunPasses(module.raw, pipeline.as_ptr(), machine, options))
        }
    };
    llvm!(transforms::pass_builder => LLVMDisposePassBuilderOptions(options));
    if !error.is_null() {
        let message = llvm!(error => LLVMGetErrorMessage(error));
        let text = copy_string(message);
        llvm!(error => LLVMDisposeErrorMessage(message));
        return Err(Error::Internal(text));
    }
    module.context.check(Error::Internal)
}

/// Registers a back end, once: LLVM's registry is not safe to change from two threads.
fn initialize(backend: &str) {
    static DONE: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let mut done = DONE.lock().expect("registering does not panic");
    if done.iter().any(|name| name == backend) {
        return;
    }
    for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter"] {
        let address = symbol(&format!("LLVMInitialize{backend}{part}"));
        // SAFETY: each of these functions takes and returns nothing.
        unsafe { std::mem::transmute::<usize, extern "C" fn()>(address)() };
    }
    done.push(backend.to_owned());
}
