//! Has the driver compile an image.
//!
//! The driver's linker compiles PTX as relocatable code: once, where a whole-program compile would
//! compile the runtime again for each kernel. It caches each input, but links them anew each time,
//! so the image's workshop keeps the result.

use std::{
    ffi::{CStr, c_void},
    ptr, slice,
};

use cudarc::driver::sys::{CUjit_option, CUjit_option::*, CUjitInputType, CUlinkState, CUmodule};

use super::{NvidiaGpu, context::Context};
use crate::{Error, Image, Result, ptx};

/// A kernel needs as many registers as the hungriest function that it can reach, and with more
/// than this a block of 1,024 threads could not be launched.
pub const REGISTERS: usize = 64;

/// The first of these also goes with each input.
const OPTIONS: [CUjit_option; 3] =
    [CU_JIT_MAX_REGISTERS, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];

struct Link {
    raw: CUlinkState,
    // The driver keeps these, and writes to them, until the link is destroyed.
    options: Vec<CUjit_option>,
    values: Vec<*mut c_void>,
    log: Vec<u8>,
}

impl Link {
    fn new() -> Result<Self> {
        let (mut options, mut log) = (Vec::from(OPTIONS), vec![0_u8; 16 << 10]);
        let mut values =
            vec![REGISTERS as *mut c_void, log.as_mut_ptr().cast(), (log.len() - 1) as *mut c_void];
        let mut raw = ptr::null_mut();
        call!(cuLinkCreate_v2(
            options.len() as u32,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
            &raw mut raw
        ))?;
        Ok(Self { raw, options, values, log })
    }

    fn add(&mut self, ptx: &str) -> Result<()> {
        let mut text = [ptx.as_bytes(), &[0]].concat();
        let (kind, options, values) =
            (CUjitInputType::CU_JIT_INPUT_PTX, self.options.as_mut_ptr(), self.values.as_mut_ptr());
        call!(cuLinkAddData_v2(
            self.raw,
            kind,
            text.as_mut_ptr().cast(),
            text.len(),
            c"image".as_ptr(),
            1,
            options,
            values
        ))
    }

    /// The cubin of all `parts`.
    fn complete(&mut self, parts: &[String]) -> Result<Vec<u8>> {
        parts.iter().try_for_each(|part| self.add(part))?;
        let (mut cubin, mut size) = (ptr::null_mut(), 0);
        call!(cuLinkComplete(self.raw, &raw mut cubin, &raw mut size))?;
        // SAFETY: the driver has put `size` bytes there, which last until the link is destroyed.
        Ok(unsafe { slice::from_raw_parts(cubin.cast(), size) }.to_vec())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let _ = call!(cuLinkDestroy(self.raw));
    }
}

pub fn load(context: &Context, gpu: &NvidiaGpu, image: &Image) -> Result<CUmodule> {
    let compiled;
    let cubin = if image.is_elf() {
        &image.bytes
    } else {
        let inputs = (
            &gpu.name,
            gpu.capability,
            gpu.driver.major,
            gpu.driver.minor,
            REGISTERS,
            &image.bytes,
        );
        compiled = image.workshop.remember(inputs, || compile(context, image))?;
        &compiled
    };
    get!(cuModuleLoadData(cubin.as_ptr().cast())).map_err(|error| refused(image, error, &[]))
}

fn compile(context: &Context, image: &Image) -> Result<Vec<u8>> {
    let text = String::from_utf8_lossy(&image.bytes);
    // Only our own PTX is known to be laid out as the split expects.
    let parts = if image.has_runtime { ptx::parts(&text) } else { vec![text.into_owned()] };
    // Compiling in parallel takes a link for each part. The one link that counts then finds them in
    // the driver's cache, and meets again any error that is dropped here.
    if parts.len() > 1 && !is_driver_cache_off() {
        image
            .workshop
            .each(&parts, |part| context.enter().and_then(|_guard| Link::new()?.add(part)).is_ok());
    }
    let mut link = Link::new()?;
    link.complete(&parts).map_err(|error| refused(image, error, &link.log))
}

fn is_driver_cache_off() -> bool {
    std::env::var_os("CUDA_CACHE_DISABLE").is_some_and(|value| value == "1")
}

fn refused(image: &Image, error: Error, log: &[u8]) -> Error {
    let log = CStr::from_bytes_until_nul(log).unwrap_or_default().to_string_lossy();
    image.problem(format!("was refused by the driver: {error}\n{log}").trim_end())
}
