//! Each workaround for LLVM's NVPTX back end is needed, and the PTX executor shows it: without one,
//! a program of the end-to-end tests is rejected or wrong. A test that fails here after an update of
//! LLVM names a workaround that can be deleted.

use std::{env, fs, path::Path, process::Command};

use gpu_rt_link::{Linker, Options, Program, Workaround};
use gpu_rt_testing::{Finished, PROGRAMS, Run, command, gpu_rt, target_dir, with_ptx_executor};

/// Set in a child process, to the path of the image that it must write.
const OUTPUT_VARIABLE: &str = "WORKAROUNDS_TEST_OUTPUT";

/// A run of one of the test programs.
struct Case {
    program: &'static str,
    arch: &'static str,
    flags: &'static str,
    args: &'static str,
}

impl Case {
    const fn new(program: &'static str, flags: &'static str, args: &'static str) -> Self {
        Self { program, arch: "sm_90", flags, args }
    }

    fn link(&self, output: &Path) {
        let directory = target_dir().join("nvptx64-nvidia-hermit/release");
        let bytes = fs::read(directory.join(self.program).with_extension("gpubc")).unwrap();
        let sysroot = Command::new("rustc").args(["--print", "sysroot"]).run().succeeds().out();
        let linker = Linker::new(sysroot.trim_end().as_ref()).unwrap();
        let options = Options { arch: self.arch.parse().unwrap(), checked: false };
        let image = linker.lower(&Program::from_bytes(&bytes).unwrap(), options);
        fs::write(output, image.unwrap_or_else(|error| panic!("{error}"))).unwrap();
    }

    fn execute(&self, image: &Path) -> Finished {
        let mut run = with_ptx_executor(gpu_rt());
        run.args(["run", "--device", "nvidia", "--timeout", "120"])
            .args(self.flags.split_whitespace());
        run.arg(image).args(self.args.split_whitespace()).run()
    }
}

/// How a case breaks, with a part of the message on stderr.
enum Failure {
    Link(&'static str),
    Run(&'static str),
}

/// The switch lasts for a whole process, and a fatal error of LLVM ends one, so the test starts
/// itself again to link.
fn check_workaround(test_name: &str, workaround: Workaround, case: Case, expected: Failure) {
    if let Some(output) = env::var_os(OUTPUT_VARIABLE) {
        workaround.disable();
        return case.link(output.as_ref());
    }
    let with_workaround = case.execute(&PROGRAMS.image(case.program, case.arch));
    let directory = tempfile::tempdir().unwrap();
    let image = directory.path().join("image.ptx");
    let mut child = command(env::current_exe().unwrap());
    let link = child.args(["--exact", test_name, "--nocapture"]).env(OUTPUT_VARIABLE, &image).run();
    let (broken, message) = match expected {
        Failure::Link(message) => (link, message),
        Failure::Run(message) => {
            link.succeeds();
            (case.execute(&image), message)
        }
    };
    broken.check(!broken.output.status.success(), "a failure").stderr_has(message);
    with_workaround.check(!with_workaround.err().contains(message), "no such failure");
}

macro_rules! define_tests {
    ($($name:ident: $workaround:ident, $case:expr, $expected:expr;)*) => {$(
        #[test]
        fn $name() {
            check_workaround(stringify!($name), Workaround::$workaround, $case, $expected);
        }
    )*};
}

define_tests! {
    float_remainder_is_inexact: FloatRemainder,
        Case::new("semantics", "", "remainders"),
        Failure::Run("assertion `left == right` failed");
    math_intrinsics_abort_llvm: MathLibcalls,
        Case::new("semantics", "", "libm"),
        Failure::Link("Cannot select");
    atomic_on_a_local_is_in_the_wrong_state_space: DataStack,
        Case::new("semantics", "--threads 40", "atomics_on_the_stack"),
        Failure::Run("wrong state space");
    moved_local_of_a_region_is_accessed_as_local: PrivateCasts,
        Case::new("freestanding_regions", "", "lines"),
        Failure::Run("local store");
    address_of_a_local_compares_below_a_constant: AddressComparisons,
        Case::new("semantics", "", "address_comparisons"),
        Failure::Run("assertion failed");
    recursion_overflows_the_call_stack_unchecked: StackChecks,
        Case::new("failures", "", "recursion 2200"),
        Failure::Run("PTX executor: stack overflow");
    mismatched_call_has_the_wrong_prototype: CallSignatures,
        Case::new("semantics", "", "signatures"),
        Failure::Run("an indirect call has the prototype");
    thread_locals_abort_llvm: ThreadLocals,
        Case::new("semantics", "--blocks 4 --threads 100", "thread_locals"),
        Failure::Link("GlobalTLSAddress");
    cyclic_statics_abort_llvm: CyclicStatics,
        Case::new("semantics", "", "cyclic_statics"),
        Failure::Link("Circular dependency");
    packed_address_aborts_llvm_before_ptx_7_1: RuntimeRelocations,
        Case { arch: "sm_70", ..Case::new("semantics", "", "packed_statics") },
        Failure::Link("PTX ISA version 7.1");
    select_of_zero_becomes_a_minimum: FloatSelects,
        Case::new("miscompiles", "", ""),
        Failure::Run("float_select_below_zero");
    complement_of_a_wide_shift_becomes_a_rotation: WideShifts,
        Case::new("miscompiles", "", ""),
        Failure::Run("complemented_wide_shift");
    negation_loses_the_bits_of_a_nan: FloatSign,
        Case::new("miscompiles", "", ""),
        Failure::Run("negated_f32");
}
