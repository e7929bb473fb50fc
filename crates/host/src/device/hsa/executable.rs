//! A code object, loaded on a GPU.

use std::{ffi::CString, ptr};

use super::{
    AmdGpu,
    api::*,
    context::{Context, Resource},
    metadata::{KernelInfo, Metadata},
};
use crate::{Error, Image, Result};

pub struct Executable {
    handle: hsa_executable_t,
    agent: hsa_agent_t,
    kernels: Vec<KernelInfo>,
}

/// A kernel that can be launched.
#[derive(Clone)]
pub struct Function {
    pub info: KernelInfo,
    pub descriptor: u64,
    /// What each lane gets for calls whose depth has no bound.
    pub call_stack: u32,
}

impl Function {
    /// The bytes of each lane's private segment.
    pub fn stack(&self) -> u32 {
        self.info.fixed_stack.saturating_add(if self.info.has_dynamic_stack {
            self.call_stack
        } else {
            0
        })
    }

    /// The same for a wave.
    pub fn wave_stack(&self) -> u64 {
        u64::from(self.info.lanes) * u64::from(self.stack())
    }
}

impl Executable {
    /// Loads `image` for as long as `context` lives.
    pub fn load(context: &Context, image: &Image) -> Result<Self> {
        let metadata = Metadata::read(&image.bytes).ok_or_else(|| {
            image.problem("is damaged, or is a code object of a version before 4")
        })?;
        let (AmdGpu { name, arch, agent }, made_for) = (&context.gpu, metadata.arch());
        // Only the runtime knows which GPUs a target such as `gfx11-generic` stands for.
        if made_for != arch && !made_for.ends_with("generic") {
            return Err(image.problem(format!(
                "is for {made_for}, and the {name} is {arch}\nhelp: build it with `--arch {arch}`"
            )));
        }
        let handle = Self::create(context, *agent, image.bytes.clone()).map_err(|error| {
            image.problem(format!(
                "({}) was refused by the HSA runtime: {error}\n\
                 help: code objects of version 6, such as gpu-rt's, need ROCm 6.3 or later",
                metadata.target
            ))
        })?;
        Ok(Self { handle, agent: *agent, kernels: metadata.kernels })
    }

    pub fn function(&self, name: &str) -> Result<Function> {
        let info = self.kernels.iter().find(|kernel| kernel.name == name).cloned();
        let reason = format!("the image's `{name}` is no kernel");
        let info = info.ok_or(Error::Driver { call: "loading", reason })?;
        let descriptor = self.address(&info.symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT)?;
        Ok(Function { info, descriptor, call_stack: 0 })
    }

    /// The most bytes of arguments that a kernel has.
    pub fn kernarg_size(&self) -> u32 {
        self.kernels.iter().map(|kernel| kernel.kernarg_size).max().unwrap_or(0)
    }

    fn create(context: &Context, agent: hsa_agent_t, bytes: Vec<u8>) -> Result<hsa_executable_t> {
        let reader =
            get!(hsa_code_object_reader_create_from_memory(bytes.as_ptr().cast(), bytes.len()))?;
        context.own(Resource::Reader(reader, bytes));
        let (rounding, options) = (HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, ptr::null());
        let handle = get!(hsa_executable_create_alt(HSA_PROFILE_FULL, rounding, options))?;
        context.own(Resource::Executable(handle));
        call!(hsa_executable_load_agent_code_object(
            handle,
            agent,
            reader,
            options,
            ptr::null_mut()
        ))?;
        call!(hsa_executable_freeze(handle, options))?;
        Ok(handle)
    }

    pub fn address(&self, name: &str, kind: hsa_executable_symbol_info_t) -> Result<u64> {
        // No symbol has the empty name, just as none has a NUL in its name.
        let name = CString::new(name).unwrap_or_default();
        let symbol = get!(hsa_executable_get_symbol_by_name(
            self.handle,
            name.as_ptr(),
            &raw const self.agent
        ))?;
        info!(hsa_executable_symbol_get_info(symbol, kind) as u64)
    }
}
