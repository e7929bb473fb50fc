//! The calls that need no context: the driver's version, its GPUs and its errors.

use std::{
    env,
    ffi::c_char,
    fs::File,
    io::Write,
    path::PathBuf,
    ptr,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use cudarc::driver::sys::{CUdevice, CUdevice_attribute, CUresult};

use crate::{Status, put, put_text, setting};

static IS_INITIALIZED: AtomicBool = AtomicBool::new(false);

fn count() -> i32 {
    assert!(IS_INITIALIZED.load(Relaxed), "cuInit has not succeeded");
    visible().len() as i32
}

/// The numbers in the machine of the GPUs that the driver shows. A wrong one ends the list.
fn visible() -> Vec<i32> {
    let all = 0..setting("DEVICES").unwrap_or(1);
    let Ok(list) = env::var("CUDA_VISIBLE_DEVICES") else { return all.collect() };
    list.split(',')
        .map_while(|number| number.parse().ok().filter(|gpu| all.contains(gpu)))
        .collect()
}

pub fn log_use(device: CUdevice) {
    if let Some(log) = setting::<PathBuf>("USED") {
        let line = format!("{}\n", visible()[device as usize]);
        File::options().append(true).open(log).unwrap().write_all(line.as_bytes()).unwrap();
    }
}

pub fn check(device: CUdevice) {
    assert!((0..count()).contains(&device), "there is no GPU {device}");
}

pub fn processors() -> u32 {
    setting("PROCESSORS").unwrap_or(4)
}

pub fn get_blocks_per_processor() -> u32 {
    setting("BLOCKS").unwrap_or(2)
}

pub fn get_workers_per_processor() -> u32 {
    setting("WORKERS").unwrap_or(2)
}

pub fn version() -> i32 {
    setting("VERSION").unwrap_or(13_000)
}

pub fn has_virtual_memory() -> bool {
    assert!(version() >= 10_020, "the driver knows nothing of virtual memory");
    setting("VIRTUAL_MEMORY") != Some(0)
}

driver! {
    fn cuInit(flags: u32) {
        assert_eq!(flags, 0);
        setting::<Status>("INIT_STATUS").filter(|&status| status != 0).map_or(Ok(()), Err)?;
        IS_INITIALIZED.store(true, Relaxed);
    }

    fn cuDriverGetVersion(result: *mut i32) {
        put(result, version());
    }

    fn cuDeviceGetCount(result: *mut i32) {
        put(result, count());
    }

    fn cuDeviceGet(device: *mut CUdevice, index: i32) {
        check(index);
        put(device, index);
    }

    fn cuDeviceGetName(name: *mut c_char, len: i32, device: CUdevice) {
        check(device);
        put_text(name.cast(), len as usize, &setting("NAME").unwrap_or(String::from("Mock GPU")));
    }

    fn cuDeviceGetAttribute(value: *mut i32, attribute: CUdevice_attribute, device: CUdevice) {
        use CUdevice_attribute::*;
        check(device);
        let all = setting("CAPABILITY").unwrap_or(90);
        let capability = setting(&format!("CAPABILITY_{}", visible()[device as usize])).unwrap_or(all);
        let is_selected = |name| setting(name) == Some(visible()[device as usize]);
        put(value, match attribute {
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => capability / 10,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR => capability % 10,
            CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT => processors() as i32,
            CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR => 2048,
            CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR => 64 << 10,
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR => 228 << 10,
            CU_DEVICE_ATTRIBUTE_VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED => has_virtual_memory().into(),
            CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS => setting("MANAGED").unwrap_or(1),
            CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT => is_selected("WATCHDOG").into(),
            CU_DEVICE_ATTRIBUTE_COMPUTE_MODE => if is_selected("PROHIBITED") { 2 } else { 0 },
            _ => unimplemented!("{attribute:?}"),
        });
    }
}

/// Takes a number where cudarc has an enum, since it is asked about any status.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuGetErrorString(status: Status, text: *mut *const c_char) -> Status {
    let known = [
        (CUresult::CUDA_ERROR_INVALID_PTX, c"a PTX JIT compilation failed"),
        (CUresult::CUDA_ERROR_ILLEGAL_ADDRESS, c"an illegal memory access was encountered"),
        (CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR, c"hardware stack error"),
        (CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION, c"an illegal instruction was encountered"),
        (CUresult::CUDA_ERROR_MISALIGNED_ADDRESS, c"misaligned address"),
        (
            CUresult::CUDA_ERROR_INVALID_ADDRESS_SPACE,
            c"operation not supported on global/shared address space",
        ),
        (CUresult::CUDA_ERROR_INVALID_PC, c"invalid program counter"),
        (CUresult::CUDA_ERROR_LAUNCH_FAILED, c"unspecified launch failure"),
    ];
    let found = known.into_iter().find(|&(known, _)| known as Status == status);
    put(text, found.map_or(ptr::null(), |(_, text)| text.as_ptr()));
    found.map_or(CUresult::CUDA_ERROR_INVALID_VALUE as Status, |_| 0)
}
