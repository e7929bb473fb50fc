//! Bundles: their format, the choice of an image, and standalone executables.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use fastrand::Rng;
use gpu_rt_host::{Bundle, Config, DeviceId, End, Process};
use gpu_rt_testing::{
    EXAMPLES, Finished, Run, cargo_gpu_rt, check_code_object, command, gpu_rt, target_dir,
    with_mock_driver,
};
use tempfile::tempdir;
use xxhash_rust::xxh3::xxh3_64;

const HELLO: &str = "Hello from thread 0 of 1\n";

/// Runs `cargo gpu-rt build` with `args`, and returns the folder of what it makes.
fn build(name: &str, args: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bundles").join(name);
    let _ = fs::remove_dir_all(&folder);
    let mut build = cargo_gpu_rt();
    build.arg("build").args(args.split(' ')).arg("--target-dir").arg(target_dir());
    build.arg("--artifact-dir").arg(&folder).run().succeeds();
    folder
}

static BUNDLE: LazyLock<PathBuf> = LazyLock::new(|| {
    build("hello", "--release --example hello --arch sm_80,sm_90,gfx942,cpu,sm_80")
        .join("hello.gpu")
});

static STANDALONE: LazyLock<PathBuf> =
    LazyLock::new(|| build("standalone", "--release --examples --arch sm_90,cpu --standalone"));

/// `command` on the mock driver, with `settings` such as `CAPABILITY=80`.
fn on_gpu(command: Command, settings: &str) -> Command {
    let mut command = with_mock_driver(command);
    for (name, value) in settings.split(' ').filter_map(|setting| setting.split_once('=')) {
        command.env(format!("MOCK_CUDA_{name}"), value);
    }
    command
}

fn run_bytes(command: impl Into<Command>, bytes: &[u8]) -> Finished {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("x.gpu"), bytes).unwrap();
    command.into().args(["run", "x.gpu"]).current_dir(&folder).run()
}

fn open(bytes: &[u8]) -> Result<Vec<(String, Vec<u8>)>, String> {
    let bundle = Bundle::new("x".into(), bytes).map_err(|error| error.to_string())?;
    Ok(bundle.images().map(|(name, image)| (name.into(), image.into())).collect())
}

fn pack(images: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    Bundle::pack("x".into(), images).unwrap().as_bytes().into()
}

fn random_images(random: &mut Rng) -> Vec<(String, Vec<u8>)> {
    let count = random.usize(1..6);
    let image = |_| {
        let name = (0..random.usize(1..=24)).map(|_| random.alphanumeric()).collect();
        (name, (0..random.usize(..40)).map(|_| random.u8(..)).collect())
    };
    (0..count).map(image).collect()
}

/// These bytes must never change: bundles like them are in users' hands.
#[test]
fn version_1_is_as_documented() {
    let stored = b"\x89GPU-RT\n\x01\0\0\0\x02\0\0\0\x65\0\0\0\0\0\0\0\
        sm_90\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x03\0\0\0\0\0\0\0abc\
        cpu\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0de\
        \x24\x9f\xa8\x40\x55\x3f\xed\xbb";
    let images = [("sm_90".to_owned(), b"abc".to_vec()), ("cpu".into(), b"de".into())];
    assert_eq!(open(stored).unwrap(), images);
    assert_eq!(pack(&images), stored);
}

#[test]
fn any_cut_addition_or_changed_bit_is_refused() {
    for seed in 0..40 {
        let images = random_images(&mut Rng::with_seed(seed));
        let bytes = pack(&images);
        assert_eq!(open(&bytes).unwrap(), images, "seed {seed}");
        assert!(open(&[&bytes[..], b"\0"].concat()).unwrap_err().contains("goes on past"));
        for len in 0..bytes.len() {
            let cause = if len < 8 { "is not a bundle" } else { "is cut short" };
            assert!(open(&bytes[..len]).unwrap_err().contains(cause), "seed {seed}, {len} bytes");
        }
        for bit in 0..8 * bytes.len() {
            let mut changed = bytes.clone();
            changed[bit / 8] ^= 1 << (bit % 8);
            assert!(open(&changed).is_err(), "seed {seed}, bit {bit}");
        }
    }
}

/// Anyone can compute the checksum, so the rest must stand without it.
#[test]
fn with_a_right_checksum_only_a_well_formed_bundle_opens() {
    let (mut opened, mut refused) = (0, 0);
    for seed in 0..20_000 {
        let random = &mut Rng::with_seed(seed);
        let mut bytes = pack(&random_images(random));
        bytes.truncate(bytes.len() - 8);
        for _ in 0..random.usize(1..4) {
            let start = random.usize(8..bytes.len());
            let end = bytes.len().min(start + random.usize(1..=8));
            bytes[start..end].fill([0, 1, 0x1b, 0xff, random.u8(..)][random.usize(..5)]);
        }
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        match open(&bytes) {
            Ok(images) => {
                assert_eq!(pack(&images), bytes, "seed {seed}");
                opened += 1;
            }
            Err(_) => refused += 1,
        }
    }
    assert!(opened > 1000 && refused > 1000, "{opened} opened, {refused} refused");
}

#[test]
fn a_damaged_image_in_a_sound_bundle_causes_no_panic() {
    let whole = Bundle::read(&BUNDLE).unwrap();
    let (_, image) = whole.images().find(|&(name, _)| name == "cpu").unwrap();
    let opens = |seed| {
        let (random, mut image) = (&mut Rng::with_seed(seed), image.to_vec());
        // The ELF header and the table of sections.
        for place in [random.usize(..64), image.len() - random.usize(1..1024)] {
            image[place] = random.u8(..);
        }
        Bundle::pack("x".into(), &[("cpu", image)]).unwrap().choose(Some(DeviceId::Cpu)).is_ok()
    };
    assert!((1..300).contains(&(0..300).filter(|&seed| opens(seed)).count()));
}

#[test]
fn a_header_is_judged_before_the_rest_is_read() {
    let header = |version: u32, count: u32, size: u64| {
        [&Bundle::MAGIC[..], &version.to_le_bytes(), &count.to_le_bytes(), &size.to_le_bytes()]
            .concat()
    };
    for (start, cause, most_read) in [
        (vec![0; 24], "is not a bundle", 0),
        (header(2, 1, 100), "is a bundle of version 2, and this loader reads version 1", 0),
        (header(1, 0, 100), "has 0 images", 0),
        (header(1, u32::MAX, 100), "has 4294967295 images", 0),
        (header(1, 1, u64::MAX), "is larger than a bundle can be", 0),
        (header(1, 1, 3), "only 3 bytes", 0),
        (header(1, 1, 100), "goes on past its 100 bytes", 77),
    ] {
        let mut rest = io::repeat(0).take(1000);
        let error = Bundle::from_reader("x".into(), start.chain(&mut rest), None).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!(1000 - rest.limit(), most_read, "{error}");
    }

    let folder = tempdir().unwrap();
    let path = folder.path().join("huge");
    fs::write(&path, header(1, 1, 4 << 30)).unwrap();
    File::options().write(true).open(&path).unwrap().set_len(3 << 30).unwrap();
    gpu_rt().arg("run").arg(path).run().status(125).stderr_has("has 3221225472 of its 4294967296");
    run_bytes(gpu_rt(), b"PK\x03\x04").status(125).stderr_has("`x.gpu` is not a bundle");
}

#[test]
fn what_could_not_be_read_is_not_packed() {
    for name in ["", "two words", "\x1b[2J", "é", &"x".repeat(25)] {
        assert!(Bundle::pack("x".into(), &[(name, b"")]).is_err(), "{name:?}");
    }
    assert!(Bundle::pack("x".into(), &[("cpu", b""); 257]).is_err());
}

#[test]
fn a_list_gives_one_file_with_each_image_once() {
    assert_eq!(fs::read_dir(BUNDLE.parent().unwrap()).unwrap().count(), 1);
    let images = open(&fs::read(&*BUNDLE).unwrap()).unwrap();
    let names: Vec<_> = images.iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["sm_80", "sm_90", "gfx942", "cpu"]);
    assert_eq!(images[1].1, fs::read(EXAMPLES.image("hello", "sm_90")).unwrap());
    let code_object = tempfile::NamedTempFile::new().unwrap();
    fs::write(&code_object, &images[2].1).unwrap();
    check_code_object(code_object.path());
}

#[test]
fn the_newest_image_that_gpu_and_driver_allow_is_chosen() {
    for (machine, chosen) in [
        ("CAPABILITY=80", "sm_80"),
        ("CAPABILITY=89", "sm_80"),
        ("CAPABILITY=90", "sm_90"),
        ("CAPABILITY=120", "sm_90"),
        ("CAPABILITY=90 VERSION=11070", "sm_80"),
        ("DEVICES=3 CAPABILITY_0=61 CAPABILITY_1=75 CAPABILITY_2=86", "sm_80"),
    ] {
        let mut run = on_gpu(gpu_rt(), machine);
        run.arg("run").arg(&*BUNDLE).run().succeeds().stdout(HELLO).stderr("");
        // An error of the driver's names the image that it was given. With no cache, it gets one.
        let failed = run.env("MOCK_CUDA_JIT_ERROR", "no").env("GPU_RT_HOME", "/dev/null").run();
        failed.status(125).stderr_has(&format!("hello.gpu({chosen})` was refused"));
    }
}

#[test]
fn the_cpu_device_comes_last_and_is_announced() {
    let run = |flags: &[&str], machine| {
        on_gpu(gpu_rt(), machine).arg("run").args(flags).arg(&*BUNDLE).run()
    };
    let note = "note: using the CPU device, since no image suits `nvidia:0`, which is the Mock GPU";
    run(&[], "CAPABILITY=75").succeeds().stdout(HELLO).stderr_has(note);
    run(&["--device=cpu"], "JIT_ERROR=no").succeeds().stdout(HELLO).stderr("");
    run(&["--device=nvidia"], "CAPABILITY=75").status(125).stdout("").stderr_has("has no image");
}

#[test]
fn with_no_match_the_error_lists_both_sides() {
    let mut images = open(&fs::read(&*BUNDLE).unwrap()).unwrap();
    images[3].0 = "of_the_future".into();
    run_bytes(on_gpu(gpu_rt(), "DEVICES=2 CAPABILITY_0=75 VERSION=10020"), &pack(&images))
        .status(125)
        .stderr_has(
            "error: `x.gpu` has no image that can run here
it holds:
  sm_80, which needs sm_80 or later, with a driver for CUDA 11.0 or later
  sm_90, which needs sm_90 or later, with a driver for CUDA 11.8 or later
  gfx942, which needs an AMD gfx942
  of_the_future, which this loader cannot run
on this machine:
  no image suits `nvidia:0`, which is the Mock GPU, sm_75, with a driver for CUDA 10.2
  no image suits `nvidia:1`, which is the Mock GPU, sm_90, with a driver for CUDA 10.2
  the device `amd:0` is not available: ",
        );
}

#[test]
fn cargo_runs_the_best_of_a_list() {
    let run = |list, machine| {
        let args = ["run", "--quiet", "--release", "--example", "hello", "--arch", list];
        on_gpu(cargo_gpu_rt(), machine).args(args).run()
    };
    // No cache has code for a GPU of that name.
    run("cpu,sm_80,sm_90", "CAPABILITY=86 JIT_ERROR=no NAME=Broken")
        .status(125)
        .stderr_has(".sm_80.ptx` was");
    run("sm_90,cpu", "CAPABILITY=86").succeeds().stdout(HELLO).stderr_has("using the CPU device");
    run("sm_90,sm_120", "CAPABILITY=86").status(125).stderr_has("nothing in `--arch sm_90,sm_120`");
}

#[test]
fn an_application_runs_a_bundle_from_memory() {
    let bytes = fs::read(&*BUNDLE).unwrap();
    let choice = Bundle::new("hello".into(), &*bytes).unwrap().choose(Some(DeviceId::Cpu)).unwrap();
    let output = tempfile::NamedTempFile::new().unwrap();
    let mut config = Config::inherit(["hello"]).unwrap();
    config.stdio[1] = output.reopen().unwrap().into();
    let outcome = Process::load(&choice.image, choice.device, config).unwrap().run().unwrap();
    assert_eq!((outcome.end, &*fs::read_to_string(output).unwrap()), (End::Exit(0), HELLO));
}

#[test]
fn a_standalone_program_has_all_arguments_and_needs_no_toolchain() {
    let folder = tempdir().unwrap();
    // Each of these would mean something to `gpu-rt`.
    for name in ["--help", "run", "rustc", "gpu-rt", "--", "--threads=2"] {
        fs::write(folder.path().join(name), "one two\n").unwrap();
        let mut wc = Command::new(STANDALONE.join("wc"));
        wc.env_clear().env("GPU_RT_DEVICE", "cpu").current_dir(&folder);
        wc.arg(name).run().succeeds().stdout(&format!("1 2 8 {name}\n")).stderr("");
    }
    command(STANDALONE.join("wc")).run().status(2).stderr_has("usage: wc FILE");
}

#[test]
fn a_standalone_program_takes_flags_from_variables() {
    let mut hello = on_gpu(command(STANDALONE.join("hello")), "");
    let finished = hello.env("GPU_RT_BLOCKS", "2").env("GPU_RT_THREADS_Y", "3").run();
    assert_eq!(finished.succeeds().stderr("").out().matches("of 6\n").count(), 6);
    hello.env("GPU_RT_HEAP_SIZE", "lots").run().status(125).stderr_has("for 'GPU_RT_HEAP_SIZE'");
}

#[test]
fn a_standalone_program_survives_strip_but_not_damage() {
    let folder = tempdir().unwrap();
    let (original, copy) = (STANDALONE.join("hello"), folder.path().join("copy"));
    let run_copy = || command(&copy).env("GPU_RT_DEVICE", "cpu").run();
    command("strip").arg(&original).arg("-o").arg(&copy).run().succeeds();
    run_copy().succeeds().stdout(HELLO);
    command("cp").args([&original, &copy]).run().succeeds();
    command("truncate").arg("--size=-100").arg(&copy).run().succeeds();
    run_copy().status(125).stderr_has("copy` is cut short");
}

/// The harness starts the executable again for each session, and the CPU device does so too.
#[test]
fn a_standalone_test_runs_as_libtest_does() {
    let args = "--manifest-path tests/harness/Cargo.toml --test verdicts --arch cpu,gfx942";
    let folder = build("tests", &format!("{args} --standalone"));
    let test = fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
    let finished = command(test).args(["--exact", "c_fails", "panics::as_it_should"]).run();
    finished.status(101).check(finished.out().contains("1 passed; 1 failed"), "two verdicts");
}
