//! The miscompiles of arithmetic in LLVM's GPU back ends that the link step avoids.
//!
//! Each reduced reproducer must still be wrong, and a test fails when clang's LLVM, which has the
//! major version of rustc's, no longer has the fault. The end-to-end tests execute the right code
//! for NVIDIA. Nothing here executes AMD's, so these tests read it.

use std::{fs, process::Command, sync::LazyLock};

use gpu_rt_link::{Linker, Options, Program};
use gpu_rt_testing::{PROGRAMS, Run, clang_command, target_dir};

const AMD: [&str; 2] = ["amdgcn-amd-amdhsa", "gfx942"];
const NVIDIA: [&str; 2] = ["nvptx64-nvidia-cuda", "sm_90"];

/// Runs only the back end on `ir`.
fn generate_assembly(ir: &str, [triple, cpu]: [&str; 2]) -> String {
    let mut clang = clang_command();
    clang.args([
        "-cc1",
        "-S",
        "-O2",
        "-disable-llvm-passes",
        "-triple",
        triple,
        "-target-cpu",
        cpu,
    ]);
    clang.args(["-xir", "-", "-o", "-"]).run_with_input(ir.as_bytes()).succeeds().out()
}

/// The AMD code of a function of the program `miscompiles`.
fn get_amd_function(name: &str) -> &'static str {
    static ASSEMBLY: LazyLock<String> = LazyLock::new(|| {
        PROGRAMS.images(AMD[1]);
        let bytes = fs::read(target_dir().join("amdgcn-amd-hermit/release/miscompiles.gpubc"));
        let program = Program::from_bytes(&bytes.unwrap()).unwrap();
        let sysroot = Command::new("rustc").args(["--print", "sysroot"]).run().succeeds().out();
        let options = Options { arch: AMD[1].parse().unwrap(), checked: false };
        let linker = Linker::new(sysroot.trim_end().as_ref()).unwrap();
        generate_assembly(&linker.lower_to_ir(&program, options).unwrap(), AMD)
    });
    let (_, rest) = ASSEMBLY.split_once(&format!("\n{name}:")).expect(name);
    rest.split_once(".Lfunc_end").unwrap().0
}

#[track_caller]
fn check_fault_exists(ir: &str, target: [&str; 2], is_right: fn(&str) -> bool) {
    let assembly = generate_assembly(ir, target);
    assert!(!is_right(&assembly), "the fault is gone for {target:?}\n{assembly}");
}

#[track_caller]
fn check_amd_function(name: &str, is_right: fn(&str) -> bool) {
    let assembly = get_amd_function(name);
    assert!(is_right(assembly), "{name}\n{assembly}");
}

#[test]
fn select_of_zero_is_no_minimum() {
    let ir = "define float @f(float %x) {
        %condition = fcmp olt float %x, 0.0
        %result = select i1 %condition, float %x, float 0.0
        ret float %result
    }";
    let is_right = |assembly: &str| assembly.contains("v_cndmask") || assembly.contains("selp.");
    check_fault_exists(ir, NVIDIA, is_right);
    check_fault_exists(ir, AMD, is_right);
    check_amd_function("float_select_below_zero", is_right);
}

#[test]
fn select_on_ordered_inequality_takes_the_constant() {
    let ir = "define float @f(float %x, float %y) {
        %condition = fcmp one float %x, 2.5
        %result = select i1 %condition, float %y, float 2.5
        ret float %result
    }";
    // The wrong code selects the register that it has compared.
    let is_right = |assembly: &str| {
        let get_operands = |mnemonic| {
            let line = assembly.lines().find(|line| line.contains(mnemonic)).expect(mnemonic);
            line.split(", ").skip(1).filter(|operand| operand.starts_with('v') && *operand != "vcc")
        };
        get_operands("v_cmp_").all(|compared| get_operands("v_cndmask").all(|arm| arm != compared))
    };
    check_fault_exists(ir, AMD, is_right);
    check_amd_function("ordered_inequality", is_right);
}

#[test]
fn difference_from_zero_is_no_negation() {
    let ir = "define float @f(float %x, float %y) {
        %difference = fsub float 0.0, %x
        %result = fmul float %difference, %y
        ret float %result
    }";
    let is_right = |assembly: &str| assembly.contains("v_sub_f32");
    check_fault_exists(ir, AMD, is_right);
    check_amd_function("difference_from_zero", is_right);
}

#[test]
fn algebraic_negation_leaves_shared_sum_alone() {
    let ir = "define { double, double } @f(double %x, double %y, double %z) {
        %sum = fadd double %x, %y
        %negation = fneg nsz double %sum
        %product = fmul double %sum, %z
        %first = insertvalue { double, double } poison, double %negation, 0
        %result = insertvalue { double, double } %first, double %product, 1
        ret { double, double } %result
    }";
    let is_right = |assembly: &str| {
        assembly.lines().any(|line| line.contains("v_add_f64") && !line.contains('-'))
    };
    check_fault_exists(ir, AMD, is_right);
    check_amd_function("algebraic_negation", is_right);
}

#[test]
fn complement_of_wide_shift_is_no_rotation() {
    let ir = "define i128 @f(i128 %amount) {
        %bit = shl i128 1, %amount
        %result = xor i128 %bit, -1
        ret i128 %result
    }";
    // The wrong code rotates the word -2.
    check_fault_exists(ir, NVIDIA, |assembly| !assembly.contains(", -2;"));
}

/// LLVM 22 took the quotient from a float reciprocal, which is inexact for 24 bits.
#[test]
fn division_of_24_bits_is_corrected_in_integers() {
    for name in ["division_of_24_bits", "signed_division_of_24_bits"] {
        check_amd_function(name, |assembly| assembly.contains("v_mul_hi_u32"));
    }
}
