//! What the link step makes of the test programs, for each fault that the CPU device alone could
//! miss. The end-to-end tests check what the same programs compute.

use std::{fs, process::Command, sync::LazyLock};

use gpu_rt_link::{Linker, Options, Program};
use gpu_rt_testing::{HOSTED, PROGRAMS, Run, target_dir};

fn lower(program: &str, target: &str, arch: &'static str) -> String {
    PROGRAMS.images(arch);
    let bytes =
        fs::read(target_dir().join(target).join("release").join(program).with_extension("gpubc"))
            .unwrap();
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).run().succeeds().out();
    let options = Options { arch: arch.parse().unwrap(), checked: false };
    Linker::new(sysroot.trim_end().as_ref())
        .unwrap()
        .lower_to_ir(&Program::from_bytes(&bytes).unwrap(), options)
        .unwrap()
}

static NVIDIA: LazyLock<String> =
    LazyLock::new(|| lower("semantics", "nvptx64-nvidia-hermit", "sm_90"));
static AMD: LazyLock<String> = LazyLock::new(|| lower("semantics", "amdgcn-amd-hermit", "gfx942"));

fn both() -> [&'static str; 2] {
    [&NVIDIA, &AMD]
}

/// The definition of the function whose name has `name` in it.
fn function<'a>(ir: &'a str, name: &str) -> &'a str {
    let found = ir.split("\ndefine ").skip(1).find(|text| {
        text.split('(')
            .any(|part| part.contains('@') && part.contains(name) && !part.contains('\n'))
    });
    found.unwrap_or_else(|| panic!("no `{name}`")).split("\n}").next().unwrap()
}

#[test]
fn float_operations_become_calls() {
    for ir in both() {
        assert!(!ir.contains(" frem ") && !ir.contains("@llvm.pow.") && !ir.contains("@llvm.sin."));
        for name in ["@fmod", "@fmodf", "@pow", "@sin"] {
            function(ir, name);
        }
    }
}

#[test]
fn wide_integer_operations_become_calls() {
    for ir in both() {
        assert!(
            !ir.contains("sitofp i128") && !ir.contains("div i128") && !ir.contains("sat.i128")
        );
        for name in ["@__floattidf", "@__fixdfti", "@__divti3", "@__umodti3"] {
            function(ir, name);
        }
    }
}

#[test]
fn locals_that_escape_leave_private_memory() {
    for ir in both() {
        for name in ["atomics_on_the_stack", "shared_stack"] {
            let body = function(ir, name);
            // What is left is the copies that `black_box` makes, and the byte that marks the frame.
            let mut locals = body.lines().filter_map(|line| line.trim().split_once(" = alloca "));
            let has_atomics = |local: &str| {
                body.lines()
                    .any(|line| line.contains("atomic") && line.contains(&format!("{local},")))
            };
            assert!(
                locals.all(|(local, of)| !has_atomics(local)
                    && !of.contains("[16 x")
                    && !of.contains("[8 x")),
                "{body}"
            );
            assert!(body.contains("@__gpu_rt_block_memory"), "{name} has no second stack");
        }
    }
}

#[test]
fn an_ordered_update_keeps_its_ordering() {
    let ptx = fs::read_to_string(HOSTED.image("numbers", "sm_90")).unwrap();
    let is_ordering = |word: &&str| word.starts_with("atom.") || word.starts_with("fence.");
    let text = ptx.split_whitespace().filter(is_ordering).collect::<Vec<_>>().join(" ");
    for expected in [
        // PTX has no `atom` for a byte.
        "fence.acq_rel.gpu; atom.relaxed.gpu.xor.b32 fence.acq_rel.gpu;",
        "fence.sc.gpu; atom.relaxed.gpu.xor.b32 fence.acq_rel.gpu;",
        "fence.sc.gpu; atom.acquire.gpu.add.u64",
        "atom.acq_rel.gpu.cas.b32",
        "atom.acq_rel.gpu.cas.b64",
        "atom.release.gpu.exch.b32",
        "atom.acquire.gpu.and.b32",
        "atom.acq_rel.gpu.or.b64",
    ] {
        assert!(text.contains(expected), "{expected}");
    }
}

#[test]
fn libm_uses_the_instructions_that_there_are() {
    let ptx = fs::read_to_string(HOSTED.image("numbers", "sm_90")).unwrap();
    assert!(ptx.contains("libm_math14rem_pio2_large"), "the program calls no libm");
    for soft in ["4sqrt4sqrt", "4sqrt5sqrtf", "3fma3fma", "5floor5floor"] {
        assert!(!ptx.contains(&format!("libm_math{soft}")), "{soft}");
    }
}

#[test]
fn only_the_host_channel_has_the_systems_scope() {
    for (ir, scope) in [(&*NVIDIA, "device"), (&*AMD, "agent")] {
        assert!(function(ir, "4lock").contains(&format!("syncscope(\"{scope}\")")));
        assert!(ir.contains("fence acq_rel\n"), "no fence reaches the host");
        assert!(ir.lines().all(|line| !line.contains("atomicrmw ") || line.contains("syncscope")));
    }
}

#[test]
fn a_call_gets_the_signature_of_its_callee() {
    let call =
        function(&NVIDIA, "10signatures").lines().find(|line| line.contains("narrow_sum")).unwrap();
    assert!(call.contains("i32 @narrow_sum(i32"), "{call}");
}

#[test]
fn constructors_and_thread_locals_leave_no_trace_for_the_back_end() {
    for ir in both() {
        assert!(!ir.contains("thread_local ") && !ir.contains("section \".init_array"));
        assert!(function(ir, "@_begin").contains("store"));
    }
}

#[test]
fn amd_kernels_have_their_convention_and_bounds() {
    for name in ["@_begin", "@_end"] {
        let head = function(&AMD, name).lines().next().unwrap();
        assert!(head.starts_with("protected amdgpu_kernel void"), "{head}");
        let group = head.split(' ').find(|word| word.starts_with('#')).unwrap();
        let attributes =
            AMD.lines().find(|line| line.starts_with(&format!("attributes {group} "))).unwrap();
        assert!(attributes.contains(r#""amdgpu-waves-per-eu"="1,1""#), "{attributes}");
    }
}
