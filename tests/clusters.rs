//! Many ranks at once: which GPU each takes, by the mock drivers, and runs under real launchers.

use std::{fs, process::Command};

use gpu_rt_testing::{
    CHECKED, EXAMPLES, Finished, Run, cargo_gpu_rt, command, gpu_rt, gpu_rt_path, installed,
    mock_hsa_runtime, root, with_mock_driver,
};
use tempfile::{NamedTempFile, tempdir};

/// Runs `command` on a machine with four GPUs of the vendor of `arch`, and these `variables`.
/// Returns the numbers in that machine of the GPUs that were used.
fn on_four_gpus(command: Command, arch: &str, variables: &str) -> (Vec<u32>, Finished) {
    let log = NamedTempFile::new().unwrap();
    let mut command = with_mock_driver(command);
    command.env("MOCK_CUDA_DEVICES", "4").env("MOCK_CUDA_USED", log.path());
    if arch.starts_with("gfx") {
        let cpu_image = EXAMPLES.image("hello", CHECKED);
        command.env("LD_LIBRARY_PATH", mock_hsa_runtime()).env("MOCK_HSA_IMAGE", cpu_image);
        command.env("MOCK_HSA_GPUS", "4").env("MOCK_HSA_USED", log.path());
        command.env("CUDA_VISIBLE_DEVICES", "").env_remove("ROCR_VISIBLE_DEVICES");
    }
    let run = command.envs(variables.split(' ').filter_map(|pair| pair.split_once('='))).run();
    let used = fs::read_to_string(log).unwrap();
    let mut used: Vec<_> = used.lines().map(|line| line.parse().unwrap()).collect();
    used.sort_unstable();
    used.dedup();
    (used, run)
}

/// The GPU that `gpu-rt run` takes, and whether it warns of sharing it.
fn taken(arch: &'static str, variables: &str) -> (u32, bool) {
    let mut run = gpu_rt();
    run.arg("run").arg(EXAMPLES.image("hello", arch));
    let (used, run) = on_four_gpus(run, arch, variables);
    run.greets_from(1).succeeds().check(used.len() == 1, "one GPU");
    (used[0], run.err().contains("may share"))
}

#[test]
fn each_launchers_local_rank_picks_the_gpu() {
    assert_eq!(taken("sm_90", ""), (0, false));
    for name in [
        "OMPI_COMM_WORLD_LOCAL_RANK",
        "MPI_LOCALRANKID",
        "MVP_COMM_WORLD_LOCAL_RANK",
        "MV2_COMM_WORLD_LOCAL_RANK",
        "PALS_LOCAL_RANKID",
        "PMI_LOCAL_RANK",
        "FLUX_TASK_LOCAL_ID",
        "JSM_NAMESPACE_LOCAL_RANK",
        "SLURM_LOCALID",
    ] {
        // An `mpirun` in a batch script hands down the script's own number.
        assert_eq!(taken("sm_90", &format!("SLURM_LOCALID=0 {name}=2")), (2, false), "{name}");
    }
}

#[test]
fn ranks_count_through_the_visible_gpus() {
    for (arch, vendor, visible) in
        [("sm_90", "nvidia", "CUDA_VISIBLE_DEVICES"), ("gfx942", "amd", "ROCR_VISIBLE_DEVICES")]
    {
        for (variables, expected) in [
            ("SLURM_LOCALID=3".to_owned(), (3, false)),
            ("SLURM_LOCALID=5".into(), (1, true)),
            ("SLURM_LOCALID=4294967295".into(), (3, true)),
            (format!("SLURM_LOCALID=0 {visible}=3,1"), (3, false)),
            (format!("SLURM_LOCALID=1 {visible}=3,1"), (1, false)),
            (format!("SLURM_LOCALID=2 {visible}=3,1"), (3, true)),
            // `srun --gpus-per-task=1` has chosen already.
            (format!("SLURM_LOCALID=3 {visible}=2"), (2, false)),
            (format!("SLURM_LOCALID=2 GPU_RT_DEVICE={vendor}"), (2, false)),
            (format!("SLURM_LOCALID=2 GPU_RT_DEVICE={vendor}:1"), (1, false)),
        ] {
            assert_eq!(taken(arch, &variables), expected, "{variables}");
        }
    }
}

#[test]
fn a_gpu_that_cannot_run_the_image_gets_no_rank() {
    let machine = "MOCK_CUDA_CAPABILITY_0=61 MOCK_CUDA_CAPABILITY_2=80";
    let gpu = |rank| taken("sm_90", &format!("{machine} SLURM_LOCALID={rank}")).0;
    assert_eq!([0, 1, 2].map(gpu), [1, 3, 1]);
}

#[test]
fn a_display_gpu_comes_last_and_a_prohibited_one_is_skipped() {
    let machine = "MOCK_CUDA_WATCHDOG=0 MOCK_CUDA_PROHIBITED=1";
    let gpu = |rank| taken("sm_90", &format!("{machine} SLURM_LOCALID={rank}"));
    assert_eq!([0, 1, 2].map(gpu), [(2, false), (3, false), (0, false)]);
}

#[test]
fn a_rank_without_a_gpu_fails() {
    let mut run = cargo_gpu_rt();
    run.args(["run", "--release", "--example", "hello"]);
    let (used, run) = on_four_gpus(run, "sm_90", "SLURM_LOCALID=1 MOCK_CUDA_INIT_STATUS=100");
    run.stdout("").stderr_has("local rank 1 has no GPU").status(125);
    assert!(used.is_empty());
}

/// Each real `mpirun`, for this many ranks on this machine.
fn launchers(ranks: u32) -> [Command; 2] {
    let [mut open_mpi, mut mpich] =
        ["openmpi", "mpich"].map(|name| command(installed(&format!("{name}/bin/mpirun"))));
    open_mpi.args([
        "--host",
        &format!("localhost:{ranks}"),
        "--bind-to",
        "none",
        "--oversubscribe",
    ]);
    if command("id").arg("-u").run().out() == "0\n" {
        open_mpi.arg("--allow-run-as-root");
    }
    mpich.args(["-launcher", "fork", "-hosts", "localhost"]);
    [open_mpi, mpich].map(|mut launcher| {
        launcher.env("MPIEXEC_TIMEOUT", "600").args(["-n", &ranks.to_string()]).arg(gpu_rt_path());
        launcher
    })
}

#[test]
fn under_mpirun_each_rank_has_a_gpu_of_its_own() {
    for mut launcher in launchers(3) {
        // This chooses for an image that is yet to be made, as for a bundle.
        launcher.args(["gpu-rt", "run", "--release", "--example", "hello"]).current_dir(root());
        let (used, run) = on_four_gpus(launcher, "sm_90", "CUDA_VISIBLE_DEVICES=1,2,3");
        run.stdout(&"Hello from thread 0 of 1\n".repeat(3)).succeeds();
        assert_eq!(used, [1, 2, 3]);
    }
}

/// There are 168 primes below 1,000, 303 below 2,000 and 430 below 3,000.
#[test]
fn under_mpirun_the_example_splits_its_work() {
    let image = EXAMPLES.image("primes", CHECKED);
    for mut launcher in launchers(3) {
        let run = launcher.args(["run", "--device=cpu"]).arg(&image).arg("3000").run();
        let mut lines: Vec<_> = run.succeeds().out().lines().map(String::from).collect();
        lines.sort();
        let expected = [
            "rank 0 of 3: 168 primes in 0..1000",
            "rank 1 of 3: 135 primes in 1000..2000",
            "rank 2 of 3: 127 primes in 2000..3000",
        ];
        assert_eq!(lines, expected);
    }
    let alone = gpu_rt().arg("run").arg(image).arg("3000").run();
    alone.stdout("rank 0 of 1: 430 primes in 0..3000\n").succeeds();
}

#[test]
fn ranks_can_all_build_a_new_package_at_once() {
    let folder = tempdir().unwrap();
    command("cargo").args(["init", "--name=ranks"]).current_dir(&folder).run().succeeds();
    let [_, mut launcher] = launchers(4);
    launcher.args(["gpu-rt", "run", "--device=cpu"]).current_dir(&folder);
    launcher.env_remove("CARGO_TARGET_DIR").run().stdout(&"Hello, world!\n".repeat(4)).succeeds();
}
