//! libFuzzer on the target that `GPU_RT_FUZZ` names. Its seeds go into the folder `GPU_RT_CORPUS`.

#![no_main]

use std::{env, fs, panic, path::PathBuf, sync::LazyLock};

use gpu_rt_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("GPU_RT_FUZZ").expect("GPU_RT_FUZZ is not set");
    TARGETS.iter().find(|target| target.name == name).expect("there is no such target")
});

fn prepare() {
    // libFuzzer's hook would abort on the server's threads, which cannot save the input.
    drop(panic::take_hook());
    let corpus = PathBuf::from(env::var_os("GPU_RT_CORPUS").expect("GPU_RT_CORPUS is not set"));
    for (index, seed) in (TARGET.seeds)().iter().enumerate() {
        fs::write(corpus.join(format!("seed-{index}")), seed).expect("cannot write a seed");
    }
}

libfuzzer_sys::fuzz_target!(init: prepare(), |input: &[u8]| {
    (TARGET.check)(input);
});
