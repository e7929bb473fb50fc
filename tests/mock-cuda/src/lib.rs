//! A stand-in for `libcuda.so.1`, so that the loader's CUDA device runs where there is no GPU.
//!
//! Kernels run on the PTX executor, and a fault is described on stderr. Where the real driver would
//! hang or refuse a call that is the loader's own mistake, an assertion fails, which aborts the
//! process.
//!
//! | `MOCK_CUDA_…` | Sets | Default |
//! | --- | --- | --- |
//! | `VERSION` | the driver's version | 13000 |
//! | `NAME` | the name of all GPUs | Mock GPU |
//! | `CAPABILITY`, `CAPABILITY_N` | the compute capability of all GPUs, or of one | 90 |
//! | `DEVICES` | the number of GPUs, which `CUDA_VISIBLE_DEVICES` can hide | 1 |
//! | `WATCHDOG`, `PROHIBITED` | the number of a GPU with a kernel time limit, and of one whose compute mode prohibits contexts | none |
//! | `MAX_STACK` | the largest stack limit for which memory is left | no limit |
//! | `SYNCHRONOUS_MAPPING` | whether `cuMemSetAccess` never returns | 0 |
//! | `USED` | a file that gets the number of each GPU that is used | none |
//! | `PROCESSORS`, `MEMORY` | a GPU's processors, and its memory in MiB | 4, 1024 |
//! | `BLOCKS`, `WORKERS` | the resident blocks of each processor, and its resident workers | 2, 2 |
//! | `SEED` | the seed of a random schedule of lanes and blocks | a converged schedule |
//! | `INIT_STATUS` | what `cuInit` returns | 0 |
//! | `VIRTUAL_MEMORY` | whether the GPU has it | 1 |
//! | `MANAGED` | whether the host can use managed memory during a kernel | 1 |
//! | `ADDRESS_SPACE` | the largest range that can be reserved | no limit |
//! | `JIT_ERROR` | the log of a compile that fails | none |
//! | `ALLOCATIONS` | a file that gets a line with each size of device memory that is asked for | none |
//! | `LINK_MILLISECONDS` | how long a link takes | 0 |
//! | `LAUNCHES` | a file that gets a line with the name of each kernel that is launched as a region | none |
//! | `EXIT_REPORT` | the seconds that kernels get to finish at exit, before a report on stderr | no report |
//! | `INSTRUCTION_COUNT` | whether to print the number of executed instructions on stderr at exit | 0 |

/// Exports driver functions, whose signatures must be cudarc's. A body may use `?` on a [`Status`].
macro_rules! driver {
    ($(fn $name:ident($($parameter:tt: $type:ty),* $(,)?) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> $crate::Status {
            const _: unsafe fn($($type),*) -> CUresult = cudarc::driver::sys::$name;
            $crate::status_of(|| {
                $body;
                Ok(())
            })
        }
    )*};
}

mod arrays;
mod context;
mod device;
mod memory;
mod module;
mod stream;

use std::{env, fmt::Display, fs::File, io::Write, path::PathBuf, str::FromStr};

/// A `CUresult`, or a number that cudarc does not know.
type Status = u32;

fn status_of(call: impl FnOnce() -> Result<(), Status>) -> Status {
    call().err().unwrap_or(0)
}

fn setting<T: FromStr>(name: &str) -> Option<T> {
    let text = env::var(format!("MOCK_CUDA_{name}")).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("MOCK_CUDA_{name} cannot be `{text}`")))
}

/// Stores a result where the driver's caller has asked for it.
fn put<T>(place: *mut T, value: T) {
    assert!(!place.is_null(), "a result has no place to go");
    // SAFETY: the driver's contract has the caller pass a pointer that is valid for this write.
    unsafe { place.write(value) }
}

/// Reads an argument that the driver's caller has passed by address.
fn take<T: Copy>(place: *const T) -> T {
    assert!(!place.is_null(), "an argument is null");
    // SAFETY: the driver's contract has the caller pass a pointer to an initialized value.
    unsafe { place.read() }
}

/// Fills a caller's buffer of `size` bytes with as much of `text` as fits, and a NUL.
fn put_text(buffer: *mut u8, size: usize, text: &str) {
    for (index, byte) in text.bytes().take(size - 1).chain([0]).enumerate() {
        put(buffer.wrapping_add(index), byte);
    }
}

/// Adds a line to the file that the setting `name` has, if there is one.
fn note(name: &str, line: impl Display) {
    if let Some(path) = setting::<PathBuf>(name) {
        writeln!(File::options().append(true).open(path).unwrap(), "{line}").unwrap();
    }
}
