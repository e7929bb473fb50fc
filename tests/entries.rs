//! Offload entry tables: gpu-rt's own on each kind of device, and those that clang makes.

use std::{fs, path::Path};

use gpu_rt_host::{Bundle, Entry, Flags, Image, Kind, Language};
use gpu_rt_testing::{CHECKED, REGIONS, Run, clang_command, gpu_rt, root};
use serde_json::{Value, json};

const ARCHS: [&str; 3] = [CHECKED, "sm_90", "gfx942"];

/// Needs no header of CUDA's or HIP's: these are the declarations that clang looks for.
const SOURCE: &str = r#"
#define AS(what) __attribute__((what))
struct dim3 { unsigned x, y, z; };
extern "C" int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" int cudaConfigureCall(dim3, dim3, unsigned long = 0, void * = 0);
extern "C" int __cudaPushCallConfiguration(dim3, dim3, unsigned long = 0, void * = 0);
extern "C" int __hipPushCallConfiguration(dim3, dim3, unsigned long = 0, void * = 0);
template <class T, int dimensions> struct AS(device_builtin_surface_type) surface { int handle; };
template <class T, int dimensions, int normalized> struct AS(device_builtin_texture_type) texture { int handle; };

AS(global) void scale(float *) {}
AS(device) double table[5];
AS(constant) int limit = 3;
surface<void, 2> canvas;
texture<float, 3, 1> field;
#ifdef __HIP__
AS(managed) AS(aligned(32)) long tally[8];
#endif
"#;

fn summary(entries: &[Entry]) -> Vec<(&str, Kind, Flags, u64, u64)> {
    entries
        .iter()
        .map(|entry| (&*entry.name, entry.kind, entry.flags, entry.size, entry.data))
        .collect()
}

fn host_object(language: &str, flags: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (source, object) = (folder.path().join("source"), folder.path().join("host.o"));
    fs::write(&source, SOURCE).unwrap();
    let mut clang = clang_command();
    clang.args([
        "-x",
        language,
        "--offload-new-driver",
        "-fgpu-rdc",
        "--offload-host-only",
        "-nogpuinc",
        "-nogpulib",
    ]);
    clang.args(flags).arg("-c").arg(source).arg("-o").arg(&object).run().succeeds();
    fs::read(object).unwrap()
}

#[test]
fn clangs_host_objects_are_read() {
    for (name, language) in [("cuda", Language::Cuda), ("hip", Language::Hip)] {
        for flags in [&["-O0"][..], &["-O2", "-fPIC", "-fdata-sections"]] {
            let entries = Entry::read_all(name, &host_object(name, flags)).unwrap();
            let mut expected = vec![
                ("_Z5scalePf", Kind::Global, Flags::empty(), 0, 0),
                ("table", Kind::Global, Flags::empty(), 40, 0),
                ("limit", Kind::Global, Flags::CONSTANT, 4, 0),
                ("canvas", Kind::Surface, Flags::empty(), 4, 2),
                ("field", Kind::Texture, Flags::NORMALIZED, 4, 3),
            ];
            expected.extend((name == "hip").then_some((
                "tally",
                Kind::Managed,
                Flags::empty(),
                64,
                32,
            )));
            assert_eq!(summary(&entries), expected, "{name} {flags:?}");
            assert!(entries.iter().all(|entry| entry.language == language));
            assert_eq!(entries[1].symbol.as_deref(), Some("table"));
        }
    }
}

#[test]
fn each_kind_of_image_has_the_same_table() {
    for arch in ARCHS {
        let image = Image::read(&REGIONS.image("embedded", arch)).unwrap();
        let (kernels, variables): (Vec<_>, Vec<_>) =
            image.entries().iter().cloned().partition(Entry::is_kernel);
        let mut names: Vec<_> =
            kernels.iter().map(|entry| entry.name.trim_end_matches(char::is_numeric)).collect();
        names.sort_unstable();
        assert_eq!(
            names.join(" "),
            "__gpu_rt_region_ _begin _end _start ask count end exp greet paint reverse sample scale"
        );
        let none = Flags::empty();
        assert_eq!(
            summary(&variables),
            [
                ("CANVAS", Kind::Surface, none, 24, 2),
                ("FIELD", Kind::Texture, none, 24, 3),
                ("LAUNCHES", Kind::Global, none, 8, 0),
                ("LINE", Kind::Surface, none, 24, 1),
                ("OFFSET", Kind::Global, none, 4, 0),
                ("PICTURE", Kind::Texture, Flags::NORMALIZED, 24, 2),
                ("RAMP", Kind::Texture, none, 24, 1),
                ("SEED", Kind::Global, Flags::EXTERN, 8, 0),
                ("TALLY", Kind::Managed, none, 12, 4),
                ("VOLUME", Kind::Surface, none, 24, 3),
                ("WEIGHTS", Kind::Global, Flags::CONSTANT, 12, 0),
            ]
        );
        assert!(variables.iter().all(|entry| entry.symbol.as_ref() == Some(&entry.name)), "{arch}");
    }
}

#[test]
fn nvidia_has_constant_memory_and_texture_units() {
    let ptx = fs::read_to_string(REGIONS.image("embedded", "sm_90")).unwrap();
    for text in ["ld.const", "tex.1d", "tex.2d", "tex.3d", "suld.b.3d", "sust.b.1d"] {
        assert!(ptx.contains(text), "{text}");
    }
}

/// Damage near the table is refused or read, and never panics.
#[test]
fn a_damaged_table_is_survived() {
    let ptx = fs::read_to_string(REGIONS.image("embedded", "sm_90")).unwrap();
    let variables =
        ptx.lines().filter(|line| line.contains("entry_name") || line.contains("signature"));
    let files = [variables.collect::<Vec<_>>().join("\n").into_bytes(), host_object("hip", &[])];
    let mut random = fastrand::Rng::with_seed(6);
    for file in files {
        let is_refused = |_: &u32| {
            let mut file = file.clone();
            for _ in 0..random.usize(1..4) {
                let place = random.usize(..file.len());
                file[place] = if random.bool() {
                    random.u8(..)
                } else {
                    *random.choice(b"019[]{},\0\xff").unwrap()
                };
            }
            Entry::read_all("damaged", &file).is_err()
        };
        assert!((0..2000).filter(is_refused).count() > 20);
    }
}

fn inspect(path: &Path) -> Value {
    let run = gpu_rt().args(["inspect", "--json"]).arg(path).run();
    serde_json::from_str::<Value>(&run.succeeds().out()).unwrap()["images"][0].take()
}

#[test]
fn inspect_shows_what_an_image_has() {
    for (arch, target) in
        ARCHS.into_iter().zip(["the CPU device", "sm_90 or later", "an AMD gfx942"])
    {
        let path = REGIONS.image("embedded", arch);
        let image = inspect(&path);
        assert!(image["target"].as_str().unwrap().starts_with(target), "{image:#}");
        assert_eq!(image["abi_version"], 3);
        let bounds: Vec<_> = (0..3).map(|index| &image["kernels"][index]["max_threads"]).collect();
        assert_eq!(bounds, [1, 1024, 1]);
        assert_eq!(image["constructors"], json!(["embedded::first", "embedded::second"]));
        assert_eq!(image["destructors"], json!(["embedded::last"]));

        // Which of these is among the largest depends on what each back end inlines.
        const KNOWN: [&str; 2] = ["std::io::stdio::_print", "gpu_rt::channel::ring::send"];
        let functions = image["largest_functions"].as_array().unwrap();
        assert!(functions.iter().all(|function| !function["name"].to_string().contains("_RN")));
        assert!(functions.is_sorted_by_key(|function| -function["size"].as_i64().unwrap()));
        assert!(
            functions.iter().any(|function| KNOWN.iter().any(|&name| function["name"] == name)),
            "{image:#}"
        );

        let text = gpu_rt().arg("inspect").arg(path).run().succeeds().out();
        assert!(
            text.contains("PICTURE            a texture of [u8; 4], 2D, normalized\n"),
            "{text}"
        );
    }
}

#[test]
fn inspect_takes_a_released_image_and_refuses_what_is_none() {
    let bundle = Bundle::read(&root().join("tests/released/abi2.gpu")).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bundle.images().find(|(arch, _)| *arch == "cpu").unwrap().1).unwrap();
    assert_eq!(inspect(file.path())["abi_version"], 2);
    gpu_rt()
        .arg("inspect")
        .arg(root().join("Cargo.toml"))
        .run()
        .status(125)
        .stderr_has("is not an image");
}

#[test]
fn inspect_lists_each_image_of_a_bundle() {
    let read = |arch| fs::read(REGIONS.image("embedded", arch)).unwrap();
    let images = [("sm_90", read("sm_90")), ("later", vec![1]), ("cpu", read(CHECKED))];
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, Bundle::pack("test".into(), &images).unwrap().as_bytes()).unwrap();
    let text = gpu_rt().arg("inspect").arg(file.path()).run().succeeds().out();
    assert_eq!(text.matches("  Entries:\n").count(), 2, "{text}");
    assert!(text.contains("(later)\n  The loader cannot read"), "{text}");
}
