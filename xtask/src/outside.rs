//! `cargo xtask outside-tests`: code that we did not write, which takes too long for CI.

use anyhow::Result;
use gpu_rt_testing::{check_code_object, with_ptx_executor};

use crate::{
    library::{self, Package},
    step::{cargo, execute},
    test,
};

pub fn run() -> Result<()> {
    test::prepare()?;
    let package = Package::write()?;
    for (suite, _) in library::SUITES {
        for (mut test, device_flags) in [
            (package.command("test", suite), &["--device=cpu", "--cpu-check", "--timeout=5m"][..]),
            (
                with_ptx_executor(package.command("test", suite)),
                &["--device=nvidia", "--timeout=30m"],
            ),
        ] {
            test.args(device_flags).args(["--", "--quiet"]);
            execute(test.args(library::skips(suite)?))?;
        }
    }
    let mut slow_cases = cargo();
    slow_cases.args(["test", "--test", "e2e", "--", "--ignored"]);
    execute(slow_cases.env("GPU_RT_DEVICE", "ptx").env("GPU_RT_TIMEOUT", "1h"))?;
    execute(cargo().args(["test", "--test", "crates", "--", "--ignored"]))?;
    for (suite, _) in library::SUITES {
        check_code_object(&package.image(suite, "gfx942")?);
        package.cubin(suite)?;
    }
    Ok(())
}
