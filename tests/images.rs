//! What can be checked of GPU images without a GPU: NVIDIA's tools accept them, and their kernels
//! are as the start-up contract says.

use std::{fs, path::PathBuf};

use gpu_rt_testing::{
    BENCH_PROGRAMS, C_PROGRAMS, EXAMPLES, PROGRAMS, Run, SUITES, assemble, cargo_gpu_rt,
    check_code_object,
};

fn all_images(arch: &'static str) -> Vec<PathBuf> {
    let images = SUITES
        .into_iter()
        .chain([C_PROGRAMS])
        .flat_map(|suite| fs::read_dir(suite.images(arch)).unwrap());
    let images: Vec<_> = images.map(|entry| entry.unwrap().path()).collect();
    assert!(images.len() > SUITES.len());
    images
}

/// The text of the function whose name has `name` in it.
fn function<'a>(ptx: &'a str, name: &str) -> &'a str {
    // Its declaration comes first, and its definition last.
    let is_it = |text: &&str| text.lines().next().unwrap().contains(name);
    let found = ptx.rsplit("\n.func ").find(is_it).unwrap_or_else(|| panic!("no `{name}`"));
    found.split("\n}").next().unwrap()
}

#[test]
fn every_nvidia_image_assembles_and_links() {
    for image in [all_images("sm_90"), vec![EXAMPLES.image("wc", "sm_70")]].concat() {
        assemble(&image);
    }
}

#[test]
fn ptx_kernels_follow_the_contract() {
    let ptx = fs::read_to_string(EXAMPLES.image("hello", "sm_90")).unwrap();
    for (kernel, parameters, bounded) in
        [("_begin", 3, true), ("_start", 4, false), ("_end", 1, true)]
    {
        let head = ptx
            .split(&format!(".visible .entry {kernel}("))
            .nth(1)
            .unwrap()
            .split('{')
            .next()
            .unwrap();
        assert_eq!(head.matches(".param").count(), parameters, "{head}");
        assert_eq!(head.contains(".maxntid 1, 1, 1"), bounded, "{head}");
    }
    assert!(ptx.contains(".visible .entry __gpu_rt_bulk("));
    assert_eq!(ptx.matches(".entry").count(), 4);
    assert!(!ptx.contains(".extern .func"), "a vendor's library is linked in");
}

#[test]
fn a_barrier_is_not_copied_into_branches() {
    let ptx = fs::read_to_string(PROGRAMS.image("semantics", "sm_90")).unwrap();
    assert_eq!(function(&ptx, "7barrier").matches("barrier.sync").count(), 1);
}

#[test]
fn a_posted_write_has_one_reservation_and_no_fence() {
    let ptx = fs::read_to_string(EXAMPLES.image("hello", "sm_90")).unwrap();
    let send = function(&ptx, "4ring4send");
    assert_eq!(send.matches(".add.u64").count(), 1);
    assert!(!send.contains("fence") && !send.contains("membar"));
}

#[test]
fn a_kept_block_is_used_again_without_an_atomic_or_a_check_of_the_stack() {
    let ptx = fs::read_to_string(BENCH_PROGRAMS.image("bench_pairs", "sm_90")).unwrap();
    for text in ["4heap14allocate_block", "4heap10free_block"].map(|name| function(&ptx, name)) {
        assert!(
            ["atom.", "fence", "6ending4fail"].iter().all(|word| !text.contains(word)),
            "{text}"
        );
    }
}

/// This `main` has an `expect`, whose message needs a second stack.
#[test]
fn only_a_panic_claims_the_stack_that_it_needs() {
    let ptx = fs::read_to_string(BENCH_PROGRAMS.image("bench_blocks", "sm_90")).unwrap();
    let start = ptx.split(".entry _start(").nth(1).unwrap().split("\n}").next().unwrap();
    assert!(start.contains("__gpu_rt_last_frame") && !start.contains("move_in"));
}

#[test]
fn every_amd_image_follows_the_contract() {
    for image in [all_images("gfx942"), vec![EXAMPLES.image("wc", "gfx1100")]].concat() {
        check_code_object(&image);
    }
}

/// Left alone, rustc writes bitcode for these that LLVM cannot read.
#[test]
fn a_debug_build_with_constructors_links_for_amd() {
    cargo_gpu_rt().args(["build", "--example", "wc", "--arch", "gfx942"]).run().succeeds();
}

#[test]
fn a_cpu_image_needs_no_host_library() {
    use object::{Object, ObjectSymbol};
    let bytes = fs::read(PROGRAMS.image("semantics", gpu_rt_testing::CHECKED)).unwrap();
    let image = object::File::parse(&*bytes).unwrap();
    assert_eq!(image.dynamic_symbols().filter(|symbol| symbol.is_undefined()).count(), 0);
}
