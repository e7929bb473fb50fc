//! Standard output and error, which are one stream here: that of SPIR-V's `printf`.

use gpu_rt_abi::call::{STDERR, STDOUT, errno};

unsafe extern "C" {
    /// Prints some of the first `len` bytes in one piece, and returns how many, or 0 if it cannot.
    /// The link step defines it.
    fn __gpu_rt_spirv_printf(bytes: *const u8, len: usize) -> usize;
}

/// [`print`], which returns the count of `bytes`.
pub fn write(descriptor: u32, bytes: &[u8]) -> Result<usize, i32> {
    print(descriptor, bytes).map(|()| bytes.len())
}

/// Writes all of `bytes`, or fails with a Linux `errno`.
#[inline(never)]
pub fn print(descriptor: u32, mut bytes: &[u8]) -> Result<(), i32> {
    if descriptor != STDOUT && descriptor != STDERR {
        return Err(errno::INVALID);
    }
    while !bytes.is_empty() {
        // SAFETY: the pointer and the length are those of one slice.
        match unsafe { __gpu_rt_spirv_printf(bytes.as_ptr(), bytes.len()) } {
            0 => return Err(errno::INVALID),
            printed => bytes = bytes.get(printed..).unwrap_or_default(),
        }
    }
    Ok(())
}
