//! A stand-in for `libhsa-runtime64.so.1`, so that the loader's HSA device runs without a GPU.
//!
//! It reads a code object only for its symbols and kernel descriptors. Kernels run on the CPU
//! device, from the CPU image of the same program. Where the real runtime would hang, fault or
//! refuse a call that is the loader's own mistake, an assertion fails, which aborts the process.
//!
//! | `MOCK_HSA_…` | Sets | Default |
//! | --- | --- | --- |
//! | `IMAGE` | the path of the CPU image | |
//! | `ARCH` | the GPU's architecture | gfx942 |
//! | `GPUS` | the number of GPUs, which `ROCR_VISIBLE_DEVICES` can hide | 1 |
//! | `USED` | a file that gets the number of each GPU that is used | none |
//! | `MEMORY` | a GPU's memory, in MiB | 2048 |
//! | `VIRTUAL_MEMORY` | whether the runtime has it | true |
//! | `LOAD_STATUS` | what loading a code object returns | 0 |
//! | `QUEUE_ERROR` | the status with which each launch fails | none |
//! | `REPORT` | a file that gets the number of live objects whenever one goes | none |
//! | `LAUNCHES` | a file that gets a line with the name of each kernel that is launched as a region | none |

/// Exports functions with the loader's signatures, which a test compares with the real headers.
macro_rules! runtime {
    ($(fn $name:ident($($parameter:tt: $type:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        runtime!(@one $name($($parameter: $type),*) $(-> $result)? $body);
    )*};
    // One that names no result succeeds, unless it returns another status.
    (@one $name:ident $parameters:tt $body:block) => {
        runtime!(@one $name $parameters -> hsa_status_t { $body; HSA_STATUS_SUCCESS });
    };
    (@one $name:ident($($parameter:tt: $type:ty),*) -> $result:ty $body:block) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
            const _: unsafe fn($($type),*) -> $result = gpu_rt_host::device::hsa::api::$name;
            $body
        }
    };
}

mod agent;
mod executable;
mod memory;
mod queue;
mod state;

use std::{env, fs::File, io::Write, path::PathBuf, str::FromStr};

fn setting<T: FromStr>(name: &str) -> Option<T> {
    let text = env::var(format!("MOCK_HSA_{name}")).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("MOCK_HSA_{name} cannot be `{text}`")))
}

/// Stores a result where the runtime's caller has asked for it.
fn put<T, Place>(place: *mut Place, value: T) {
    assert!(!place.is_null() && place.cast::<T>().is_aligned(), "a result has no place to go");
    // SAFETY: the runtime's contract has the caller pass a pointer that is valid for this write.
    unsafe { place.cast::<T>().write(value) }
}

/// Reads what the runtime's caller has passed by address.
fn take<T: Copy>(place: *const T) -> T {
    assert!(!place.is_null() && place.is_aligned(), "an argument is null or misaligned");
    // SAFETY: the runtime's contract has the caller pass a pointer to an initialized value.
    unsafe { place.read() }
}

fn note_launch(kernel: &str) {
    if let Some(path) = setting::<PathBuf>("LAUNCHES") {
        writeln!(File::options().append(true).open(path).unwrap(), "{kernel}").unwrap();
    }
}
