//! Programs on crates from the registry, each against its native run. They take minutes to link,
//! so they run only with `cargo xtask outside-tests`.

use std::sync::LazyLock;

use gpu_rt_testing::{CHECKED, Run, Suite, assemble, check_code_object, command, gpu_rt};

const CRATES: Suite = Suite {
    name: "crates",
    cargo_args: &["--release", "--manifest-path", "tests/crates/Cargo.toml"],
};

#[track_caller]
fn compare(name: &str, args: &[&str], status: i32) {
    static NATIVE: LazyLock<std::path::PathBuf> = LazyLock::new(|| CRATES.natives());
    let native = command(NATIVE.join(name)).args(args).env("RUST_BACKTRACE", "0").run();
    let mut device = gpu_rt();
    device.args(["run", "--device=cpu", "--timeout=5m"]).arg(CRATES.image(name, CHECKED));
    device
        .args(args)
        .env("RUST_BACKTRACE", "0")
        .run()
        .stdout(&native.status(status).out())
        .stderr(&native.err())
        .status(status);
}

#[test]
#[ignore = "slow; `cargo xtask outside-tests` runs it"]
fn clap_anyhow_serde_json_and_regex() {
    compare("text", &[r"(?i)\p{L}+SSE|\d+|\p{Han}|\w+ße"], 0);
    compare("text", &["--help"], 0);
    compare("text", &["--nots", "x"], 2);
    compare("text", &["(unclosed"], 1);
    compare("text", &["x", "--notes", "no-such-file"], 1);
}

#[test]
#[ignore = "slow; `cargo xtask outside-tests` runs it"]
fn rayon_sha2_rand_crossbeam_and_parking_lot() {
    compare("compute", &[], 0);
}

#[test]
#[ignore = "slow; `cargo xtask outside-tests` runs it"]
fn crates_for_data_and_formats() {
    compare("formats", &[], 0);
}

#[test]
#[ignore = "slow; `cargo xtask outside-tests` runs it"]
fn all_compile_for_both_families() {
    for name in ["text", "compute", "formats"] {
        assemble(&CRATES.image(name, "sm_90"));
        check_code_object(&CRATES.image(name, "gfx942"));
    }
}
