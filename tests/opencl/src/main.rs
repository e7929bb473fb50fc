//! `gpu-rt-opencl BLOCKS THREADS IMAGE [ARGS]`: all that a launcher of a SPIR-V image has to do.

use std::{env, fs, os::unix::ffi::OsStringExt, process, ptr};

use anyhow::{Context as _, Result, bail};
use opencl3::{
    command_queue::CommandQueue,
    context::Context,
    device::{CL_DEVICE_TYPE_CPU, Device, get_all_devices},
    kernel::{ExecuteKernel, Kernel},
    program::Program,
    svm::SvmVec,
};

/// A copy of `items` that host and device both reach, for the rest of the process.
fn share<T: Copy>(context: &Context, items: &[T]) -> Result<*mut T> {
    let mut memory = SvmVec::allocate(context, items.len())?;
    assert!(memory.is_fine_grained());
    memory.copy_from_slice(items);
    Ok(Box::leak(Box::new(memory)).as_mut_ptr())
}

/// A null-terminated array of C strings.
fn share_strings(
    context: &Context,
    strings: impl Iterator<Item = Vec<u8>>,
) -> Result<*mut *mut u8> {
    let pointers = strings.map(|text| share(context, &[text, vec![0]].concat()));
    share(context, &pointers.chain([Ok(ptr::null_mut())]).collect::<Result<Vec<_>>>()?)
}

fn main() -> Result<()> {
    let number = |index| anyhow::Ok(env::args().nth(index).context("no grid")?.parse::<usize>()?);
    let (blocks, threads) = (number(1)?, number(2)?);
    let args = || env::args_os().skip(3);
    let image = fs::read(args().next().context("no image")?)?;

    let device = *get_all_devices(CL_DEVICE_TYPE_CPU)?.first().context("no OpenCL device")?;
    let context = Context::from_device(&Device::new(device))?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let mut program = Program::create_from_il(&context, &image)?;
    if program.build(&[device], "").is_err() {
        bail!(program.get_build_log(device)?);
    }

    let argc = args().len() as i32;
    let argv = share_strings(&context, args().map(OsStringExt::into_vec))?;
    let variables =
        env::vars_os().map(|(name, value)| [name.into_vec(), value.into_vec()].join(&b'='));
    let (envp, ret) = (share_strings(&context, variables)?, share(&context, &[0_i32])?);

    let launch = |name, number: i32, pointers: &[*mut ()], blocks: usize, threads: usize| {
        let kernel = Kernel::create(&program, name)?;
        let mut launch = ExecuteKernel::new(&kernel);
        // SAFETY: these are the parameters of the start-up contract, and the memory is never freed.
        unsafe {
            launch.set_arg(&number);
            pointers.iter().for_each(|&pointer| _ = launch.set_arg_svm(pointer));
            launch.set_global_work_size(blocks * threads).set_local_work_size(threads);
            launch.enqueue_nd_range(&queue)?.wait()
        }
    };
    // SAFETY: the memory is fine-grained, and this is called only between kernels.
    let status = || unsafe { ret.read_volatile() };
    launch("_begin", argc, &[argv.cast(), envp.cast()], 1, 1)?;
    launch("_start", argc, &[argv.cast(), envp.cast(), ret.cast()], blocks, threads)?;
    launch("_end", status(), &[], 1, 1)?;
    process::exit(status())
}
