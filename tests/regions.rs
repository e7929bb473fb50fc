//! What the end-to-end tests cannot see of regions: their kernels' code, a debug build, and the
//! same programs under a plain `cargo run`.

use std::{fs, process::Command};

use gpu_rt_testing::{REGIONS, Run, assemble, cargo_gpu_rt, target_dir};

/// The PTX of each region's kernel.
fn kernels(ptx: &str) -> Vec<&str> {
    ptx.split(".entry __gpu_rt_region_")
        .skip(1)
        .map(|text| text.split("\n}").next().unwrap())
        .collect()
}

/// The number before `what` in nvlink's report on a kernel.
fn used(report: &str, kernel: usize, what: &str) -> u32 {
    let own = report.split(&format!("'__gpu_rt_region_{kernel}':")).nth(1).unwrap();
    own.split(what).next().unwrap().split_whitespace().last().unwrap().parse().unwrap()
}

/// `lean` is a program on `std` whose closures index, assert, nest and use shared memory.
#[test]
fn a_closure_that_needs_no_runtime_pays_for_none() {
    let image = REGIONS.image("lean", "sm_90");
    let (ptx, report) = (fs::read_to_string(&image).unwrap(), assemble(&image));
    let kernels = kernels(&ptx);
    assert_eq!(kernels.len(), 5);
    for kernel in kernels {
        let number = kernel.split('(').next().unwrap().parse().unwrap();
        assert_eq!(used(&report, number, " stack"), 0, "{kernel}");
        // With 32, a processor holds all the threads that it can. The nested loop gets unrolled,
        // and from 49 to 64 a processor holds four blocks.
        let most = if kernel.contains("shfl") { 64 } else { 32 };
        assert!(used(&report, number, " registers") <= most, "{report}");
        assert!(!kernel.contains("call") && !kernel.contains("block_memory"), "{kernel}");

        // Only the code that hands a panic over, which ends in `exit`, has generic accesses.
        let hot =
            kernel.split("$L__").filter(|block| !block.contains("exit;")).flat_map(str::lines);
        let accesses: Vec<_> = hot
            .map(str::trim)
            .filter(|line| line.starts_with("ld.") || line.starts_with("st."))
            .collect();
        assert!(accesses.iter().any(|line| line.contains(".global")));
        assert!(
            accesses.iter().all(|line| [".param", ".global", ".shared"]
                .iter()
                .any(|space| line.contains(space))),
            "{kernel}"
        );
    }
}

#[test]
fn shared_accesses_are_as_wide_as_their_type() {
    let ptx = fs::read_to_string(REGIONS.image("lean", "sm_90")).unwrap();
    let kernel = kernels(&ptx).into_iter().find(|kernel| kernel.contains(".shared")).unwrap();
    assert_eq!(kernel.matches("ld.shared").count(), 1, "{kernel}");
}

#[test]
fn a_debug_build_is_right() {
    for (program, case, out) in
        [("lean", None, "249500 1016\n"), ("kernels", Some("shared_slices"), "")]
    {
        let mut run = cargo_gpu_rt();
        run.args(["run", "--device=cpu", "--cpu-check", "--timeout=120", "--bin", program]);
        run.args(["--manifest-path", "tests/regions/Cargo.toml", "--target-dir"]).arg(target_dir());
        run.arg("--").args(case).run().stdout(out).succeeds();
    }
}

#[test]
fn the_same_source_runs_on_the_hosts_threads() {
    let folder = REGIONS.natives();
    let run = |program: &str, case: &str| Command::new(folder.join(program)).arg(case).run();
    for (program, cases) in [
        (
            "par",
            "sources reductions searches filters scans integer_sorts other_sorts owned_items captures nesting threads",
        ),
        ("kernels", "shapes warps shared shared_slices raw_shared lock"),
        ("effects", "locks"),
    ] {
        cases.split(' ').for_each(|case| _ = run(program, case).stderr("").succeeds());
    }
    run("kernels", "limits").stdout(include_str!("e2e/limits.txt")).succeeds();
    run("kernels", "shared_bounds").stderr_has("the len is 64 but the index is 64").status(101);
    run("effects", "formatted").stderr_has("777 is past the limit of 0x308").status(101);

    let bits = |threads| {
        Command::new(folder.join("par"))
            .arg("floats")
            .env("RAYON_NUM_THREADS", threads)
            .run()
            .succeeds()
            .out()
    };
    assert_eq!(bits("1"), bits("7"));
}
