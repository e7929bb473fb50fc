//! Runs programs and compares their output and status, with the same expectations on every device.
//!
//! In a checkout, each case runs in each mode of the CPU device, on the PTX executor, and on an
//! NVIDIA and an AMD GPU; the runs on one that is not there are reported as ignored.
//! `GPU_RT_DEVICE` picks one device instead, which must then be there; `ptx` is the executor.

mod application;
mod c;
mod device;
mod embedding;
mod examples;
mod expressions;
mod failures;
mod heap;
mod hosted;
mod io;
mod kernels;
mod memory;
mod par;
mod plain;
mod semantics;
mod startup;
mod wc;
mod writes;

use std::{env, process::ExitCode};

use gpu_rt_host::DeviceId;
use gpu_rt_testing::{ExpressionSet, kit};
use libtest_mimic::{Arguments, Trial};

use crate::device::{Device, PTX_EXECUTOR};

/// A test, by its name.
type Case = (&'static str, fn(&Device));

/// Lists a module's tests as `CASES`.
macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        pub const CASES: &[crate::Case] = &[$((concat!(module_path!(), "::", stringify!($case)), $case)),*];
    };
}
use cases;

fn main() -> ExitCode {
    if let [_, flag, case, device, image] = &*env::args().collect::<Vec<_>>()
        && flag == "--application"
    {
        let (device, model) = device::parse(device);
        application::run(case, image.as_ref(), device, model).unwrap();
        return ExitCode::SUCCESS;
    }
    let devices: Vec<_> = match env::var("GPU_RT_DEVICE").as_deref() {
        Ok("cpu") => Device::cpu_modes().map(|device| (device, true)).into(),
        Ok(PTX_EXECUTOR) => vec![(Device::ptx_executor(), true)],
        Ok("auto") | Err(_) => {
            let gpus = [("nvidia", DeviceId::Nvidia(0)), ("amd", DeviceId::Amd(0))]
                .map(|(name, id)| (Device::gpu(name), id.check().is_ok()));
            // The kit has no mock driver.
            let executor = kit().is_none().then(Device::ptx_executor);
            let simulated = Device::cpu_modes().into_iter().chain(executor);
            simulated.map(|device| (device, true)).chain(gpus).collect()
        }
        Ok(name) => vec![(Device::gpu(name), true)],
    };
    let cases = [
        startup::CASES,
        io::CASES,
        writes::CASES,
        heap::CASES,
        memory::CASES,
        failures::CASES,
        semantics::CASES,
        expressions::CASES,
        wc::CASES,
        hosted::CASES,
        plain::CASES,
        par::CASES,
        kernels::CASES,
        examples::CASES,
        embedding::CASES,
        c::CASES,
    ]
    .concat();
    let mut trials = Vec::new();
    let mut add = |device: &Device, &(name, case): &Case, is_present: bool| {
        let name = format!("{}::{}", device.name, name.trim_start_matches("e2e::"));
        // Its 2³³ items take an interpreter many minutes, so `cargo xtask outside-tests` runs it.
        let is_too_slow = device.is_ptx_executor() && name.ends_with("::past_four_billion");
        let device = device.clone();
        let trial = Trial::test(name, move || {
            case(&device);
            Ok(())
        });
        trials.push(trial.with_ignored_flag(!is_present || is_too_slow));
    };
    for (device, is_present) in &devices {
        let is_plain = device.is_gpu() || device.name == "cpu_converged";
        for case in
            cases.iter().chain(par::LONG_CASES.iter().chain(io::LONG_CASES).filter(|_| is_plain))
        {
            add(device, case, *is_present);
        }
    }
    // Only the kit has the large set of expressions, which takes minutes to build.
    if kit().is_some() {
        let ((device, _), set) = (&devices[0], ExpressionSet::KIT);
        trials.extend((0..set.program_count()).map(|index| {
            let device = device.clone();
            Trial::test(format!("{}::random_expressions::{index:02}", device.name), move || {
                expressions::check_program(&device, set, index);
                Ok(())
            })
        }));
    }
    let mut arguments = Arguments::from_args();
    // Each process reserves several GiB of a GPU for stacks, and they would only take turns on it.
    if devices.iter().any(|(device, is_present)| *is_present && device.is_hardware()) {
        arguments.test_threads.get_or_insert(2);
    }
    libtest_mimic::run(&arguments, trials).exit_code()
}
