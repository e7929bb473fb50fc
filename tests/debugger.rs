//! gdb on the CPU device, as `docs/debugging.md` has it.

use std::{fs, io::Write, process::Command};

use gpu_rt_testing::{Run, cargo_gpu_rt, command, gpu_rt_path};

const MANIFEST: &str = "[package]\nname = \"shop\"\nedition = \"2024\"\n[workspace]\n";

/// `println!` takes the address of `sum`, which therefore lies on the second stack.
const SOURCE: &str = "\
fn total(prices: &[u32], tax: u32) -> u32 {
    let mut sum = 0;
    for price in prices {
        sum += price + tax;
    }
    sum
}

fn main() {
    let sum = total(&[3, 5], 2);
    println!(\"{sum}\");
    assert!(sum == 0, \"it is {sum}\");
}
";

#[test]
fn gdb_stops_at_a_line_and_at_a_panic_and_shows_variables() {
    if Command::new("gdb").arg("--version").output().is_err() {
        // This gets past the capture of output.
        return writeln!(std::io::stderr(), "SKIPPED: gdb is not installed").unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("src")).unwrap();
    fs::write(folder.path().join("Cargo.toml"), MANIFEST).unwrap();
    fs::write(folder.path().join("src/main.rs"), SOURCE).unwrap();
    let mut build = cargo_gpu_rt();
    build.args(["build", "--device", "cpu", "--artifact-dir", "out"]).current_dir(&folder);
    build.env("RUSTFLAGS", "-Copt-level=0").run().succeeds();

    let script = "set follow-fork-mode child; set breakpoint pending on; break main.rs:4; \
                  break panic_fmt; run; backtrace 2; continue; print sum; delete 1; continue; \
                  up; print sum; continue";
    let mut gdb = command("gdb");
    gdb.args(["-batch", "-nx"]).args(script.split("; ").flat_map(|line| ["-ex", line]));
    gdb.arg("--args").arg(gpu_rt_path()).args(["run", "out/shop.so"]);
    let run = gdb.current_dir(&folder).env_remove("DEBUGINFOD_URLS").run();
    for expected in [
        "tax=2) at src/main.rs:4\n",
        "shop::main () at src/main.rs:10\n",
        "$1 = 5\n",
        "shop::main () at src/main.rs:12\n",
        "$2 = 12\n",
    ] {
        run.check(run.out().contains(expected), expected);
    }
}
