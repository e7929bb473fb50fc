//! The linker and modules.
//!
//! A link checks every instruction. Its "cubin" is the register cap and the PTX of its inputs, which
//! loading links again, to decode only the functions that run.

use std::{
    ffi::{CStr, c_char, c_void},
    ptr, slice,
    sync::Arc,
    thread,
    time::Duration,
};

use cudarc::driver::sys::{
    CUfunction, CUfunction_attribute, CUjit_option, CUjitInputType, CUlinkState, CUmodule, CUresult,
};
use gpu_rt_abi::grid::MAX_SHARED_BYTES;
use gpu_rt_ptx_executor::{Kernel, Module};

use crate::{Status, context::current, put, put_text, setting, take};

const NOT_FOUND: Status = CUresult::CUDA_ERROR_NOT_FOUND as Status;
const INVALID_PTX: Status = CUresult::CUDA_ERROR_INVALID_PTX as Status;

/// The registers of a processor, which the threads of a block must share.
const REGISTERS: u32 = 64 << 10;

#[derive(Default)]
pub struct Link {
    ptx: String,
    register_cap: Option<u32>,
    /// The address and size of the caller's buffer for errors.
    log: (usize, usize),
    /// What a link gives: the cap and the PTX, as a C string.
    cubin: Vec<u8>,
}

impl Link {
    fn configure(&mut self, count: u32, options: *const CUjit_option, values: *const *mut c_void) {
        for index in 0..count as usize {
            let value = take(values.wrapping_add(index)) as usize;
            match take(options.wrapping_add(index)) {
                CUjit_option::CU_JIT_MAX_REGISTERS => {
                    assert!(value <= 255, "a number is passed in place of a pointer, not by one");
                    self.register_cap = Some(value as u32);
                }
                CUjit_option::CU_JIT_ERROR_LOG_BUFFER => self.log.0 = value,
                CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES => self.log.1 = value,
                option => unimplemented!("{option:?}"),
            }
        }
    }

    fn report_error(&self, message: &str) -> Status {
        put_text(self.log.0 as *mut u8, self.log.1, message);
        INVALID_PTX
    }
}

pub struct LoadedModule {
    module: Arc<Module>,
    register_cap: u32,
    /// The kernels that have been loaded. A handle is an index plus 1.
    kernels: Vec<Kernel>,
}

impl LoadedModule {
    pub fn get_kernel(&self, handle: CUfunction) -> &Kernel {
        self.kernels.get(handle.addr().wrapping_sub(1)).expect("the kernel is not loaded")
    }

    /// The most threads that a block of `kernel` can have, if each uses all its registers.
    pub fn get_max_threads(&self, kernel: &Kernel) -> u32 {
        let registers = kernel.max_registers().unwrap_or(self.register_cap);
        kernel.max_threads().unwrap_or(REGISTERS / registers)
    }
}

fn text_at(name: *const c_char) -> String {
    // SAFETY: the driver's contract has the caller pass a C string.
    let bytes = unsafe { CStr::from_ptr(name) }.to_bytes();
    String::from_utf8(bytes.into()).expect("the string is not UTF-8")
}

driver! {
    fn cuLinkCreate_v2(
        count: u32,
        options: *mut CUjit_option,
        values: *mut *mut c_void,
        link: *mut CUlinkState,
    ) {
        let handle = current(|context| {
            let handle = context.links.keys().last().map_or(1, |last| last + 1);
            context.links.entry(handle).or_default().configure(count, options, values);
            handle
        })?;
        put(link, ptr::without_provenance_mut(handle));
    }

    fn cuLinkAddData_v2(
        link: CUlinkState,
        kind: CUjitInputType,
        data: *mut c_void,
        size: usize,
        _: *const c_char,
        count: u32,
        options: *mut CUjit_option,
        values: *mut *mut c_void,
    ) {
        assert_eq!(kind, CUjitInputType::CU_JIT_INPUT_PTX);
        // SAFETY: the driver's contract has the caller pass `size` bytes.
        let data = unsafe { slice::from_raw_parts(data.cast(), size) };
        let ptx = CStr::from_bytes_with_nul(data).expect("the PTX is not NUL-terminated");
        let ptx = ptx.to_string_lossy();
        current(|context| {
            let link = context.links.get_mut(&link.addr()).expect("there is no link");
            let log = link.log;
            link.configure(count, options, values);
            assert_eq!(link.log, log, "only cuLinkCreate takes a log");
            if let Some(error) = setting::<String>("JIT_ERROR") {
                return Err(link.report_error(&error));
            }
            // That directive is also what separates the inputs in the cubin.
            if !ptx.contains(".version") {
                return Err(link.report_error("an input has no `.version` directive"));
            }
            link.ptx.extend([&ptx, "\n"]);
            Ok(())
        })??;
    }

    fn cuLinkComplete(link: CUlinkState, cubin: *mut *mut c_void, size: *mut usize) {
        thread::sleep(Duration::from_millis(setting("LINK_MILLISECONDS").unwrap_or(0)));
        current(|context| {
            let link = context.links.get_mut(&link.addr()).expect("there is no link");
            Module::link(context.gpu.memory(), link.ptx.clone())
                .and_then(|module| module.validate())
                .map_err(|error| link.report_error(&format!("{error:#}")))
                .map(|()| {
                    link.cubin = format!("{}\n{}\0", link.register_cap.unwrap_or(255), link.ptx).into();
                    put(cubin, link.cubin.as_mut_ptr().cast());
                    put(size, link.cubin.len());
                })
        })??;
    }

    fn cuLinkDestroy(link: CUlinkState) {
        current(|context| context.links.remove(&link.addr()).expect("there is no link"))?;
    }

    fn cuModuleLoadData(module: *mut CUmodule, cubin: *const c_void) {
        let mut ptx = text_at(cubin.cast());
        let cap = ptx.split_once('\n').and_then(|(cap, _)| Some((cap.parse().ok()?, cap.len())));
        let (register_cap, cap_len) = cap.expect("this is no cubin of the mock's");
        ptx.drain(..cap_len);
        current(|context| {
            context.assert_idle();
            let module = Module::link(context.gpu.memory(), ptx).expect("the cubin does not link");
            context.module = Some(LoadedModule { module, register_cap, kernels: Vec::new() });
        })?;
        put(module, ptr::dangling_mut());
    }

    fn cuModuleUnload(_: CUmodule) {
        current(|context| {
            context.assert_idle();
            context.module.take().expect("there is no module");
        })?;
    }

    fn cuModuleGetFunction(kernel: *mut CUfunction, _: CUmodule, name: *const c_char) {
        let handle = current(|context| {
            // This is what loads a kernel, where loading is lazy.
            context.assert_idle();
            let loaded = context.module.as_mut().expect("there is no module");
            loaded.kernels.push(loaded.module.find_kernel(&text_at(name))?);
            Some(loaded.kernels.len())
        })?;
        put(kernel, ptr::without_provenance_mut(handle.ok_or(NOT_FOUND)?));
    }

    fn cuFuncGetAttribute(value: *mut i32, attribute: CUfunction_attribute, kernel: CUfunction) {
        put(value, current(|context| match attribute {
            CUfunction_attribute::CU_FUNC_ATTRIBUTE_NUM_REGS => 64,
            CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => {
                MAX_SHARED_BYTES as i32 - context.module().get_kernel(kernel).static_shared_bytes() as i32
            }
            _ => unimplemented!("{attribute:?}"),
        })?);
    }

    fn cuFuncSetAttribute(_: CUfunction, attribute: CUfunction_attribute, percent: i32) {
        assert_eq!(attribute, CUfunction_attribute::CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
        assert!((0..=100).contains(&percent));
        current(|context| context.assert_idle())?;
    }

    fn cuModuleGetGlobal_v2(result: *mut u64, size: *mut usize, _: CUmodule, name: *const c_char) {
        let variable = current(|context| {
            let variable = context.module().module.find_variable(&text_at(name));
            variable.inspect(|_| context.assert_idle())
        })?;
        let (address, variable_size) = variable.ok_or(NOT_FOUND)?;
        put(result, address);
        if !size.is_null() {
            put(size, variable_size as usize);
        }
    }
}
