//! The faults of LLVM's back ends that showed when AMD code was first executed. The CPU device has
//! another back end and cannot meet them, so these tests read what the link step makes.

use std::{collections::HashSet, fs, process::Command, sync::LazyLock};

use gpu_rt_link::{Linker, Options, Program};
use gpu_rt_testing::{HOSTED, PROGRAMS, Run, Suite, target_dir};
use object::{Object, ObjectSection};

/// A program with formatting, the heap and host calls, just before its code is generated.
static IR: LazyLock<String> = LazyLock::new(|| {
    PROGRAMS.images("gfx942");
    let bytes = fs::read(target_dir().join("amdgcn-amd-hermit/release/semantics.gpubc")).unwrap();
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).run().succeeds().out();
    let options = Options { arch: "gfx942".parse().unwrap(), checked: false };
    let linker = Linker::new(sysroot.trim_end().as_ref()).unwrap();
    linker.lower_to_ir(&Program::from_bytes(&bytes).unwrap(), options).unwrap()
});

/// The head and the body of each function.
fn functions() -> impl Iterator<Item = (&'static str, &'static str)> {
    let texts = IR.split("\ndefine ").skip(1).map(|text| text.split("\n}").next().unwrap());
    texts.map(|text| text.split_once('\n').unwrap())
}

fn attributes(head: &str) -> &'static str {
    let start =
        format!("attributes {} ", head.split(' ').find(|word| word.starts_with('#')).unwrap());
    IR.lines().find(|line| line.starts_with(&start)).unwrap()
}

fn code(suite: Suite, name: &str) -> Vec<u32> {
    let bytes = fs::read(suite.image(name, "gfx942")).unwrap();
    let image = object::File::parse(&*bytes).unwrap();
    let text = image.section_by_name(".text").unwrap().data().unwrap();
    text.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

#[test]
fn a_function_gets_the_inputs_that_it_uses() {
    let mut users = 0;
    for (intrinsic, denial) in
        [("dispatch.ptr", "dispatch-ptr"), ("workitem.id.y", "workitem-id-y")]
    {
        for (head, _) in functions().filter(|(_, body)| body.contains(intrinsic)) {
            assert!(!attributes(head).contains(&format!("amdgpu-no-{denial}")), "{head}");
            users += 1;
        }
    }
    assert!(users > 10);
}

#[test]
fn every_function_gets_its_kernels_number() {
    for (head, _) in functions().filter(|(head, _)| !head.contains("amdgpu_kernel")) {
        assert!(!attributes(head).contains("amdgpu-no-lds-kernel-id"), "{head}");
    }
}

#[test]
fn no_function_has_accumulator_registers() {
    for (head, _) in functions() {
        assert!(attributes(head).contains(r#""amdgpu-agpr-alloc"="0""#), "{head}");
    }
}

#[test]
fn every_local_is_in_the_fixed_frame() {
    for (head, body) in functions() {
        let later_blocks = body.split_once("\n\n").map_or("", |(_, rest)| rest);
        assert!(!later_blocks.contains(" = alloca "), "{head}");
    }
}

#[test]
fn no_phi_takes_a_truncation() {
    let mut truncations = 0;
    for (head, body) in functions() {
        let results = body.lines().filter_map(|line| line.trim().split_once(" = trunc "));
        let results: HashSet<_> = results.map(|(name, _)| name).collect();
        for phi in body.lines().filter(|line| line.contains(" = phi ")) {
            let mut values = phi.split("[ ").filter_map(|pair| pair.split(',').next());
            assert!(!values.any(|value| results.contains(value)), "{phi} in {head}");
        }
        truncations += results.len();
    }
    assert!(truncations > 100);
}

#[test]
fn each_write_back_is_waited_for() {
    // `buffer_wbl2` at the device's or the system's scope, and `s_waitcnt` with `vmcnt(0)`.
    let is_write_back = |word: u32| word & !0x4000 == 0xe0a0_8000;
    let is_wait = |word: u32| word & 0xffff_c00f == 0xbf8c_0000;
    // A FLAT instruction past the loads.
    let is_store = |word: u32| word >> 26 == 0b11_0111 && (word >> 18) & 0x7f >= 24;
    for code in [code(HOSTED, "threads"), code(PROGRAMS, "heap")] {
        let rests: Vec<_> = code.split(|&word| is_write_back(word)).skip(1).collect();
        assert!(rests.len() > 10);
        for rest in rests {
            let next = rest.iter().find(|&&word| is_wait(word) || is_store(word));
            assert!(next.is_none_or(|&word| is_wait(word)), "a store comes before the wait");
        }
    }
}

/// NVIDIA's back end has the same pass, and its code can be read without a disassembler.
#[test]
fn a_step_by_a_flag_and_one_by_its_negation_stay_apart() {
    let ptx = fs::read_to_string(PROGRAMS.image("opposite_steps", "sm_90")).unwrap();
    let is_it = |text: &&str| text.lines().next().unwrap().contains("step_back_one_of");
    let function = ptx.rsplit("\n.func ").find(is_it).unwrap().split("\n}").next().unwrap();
    assert_eq!(function.matches("selp.").count(), 2, "{function}");
}
