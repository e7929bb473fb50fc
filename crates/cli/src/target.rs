//! The targets that rustc compiles device code for.

use std::collections::HashSet;

use gpu_rt_link::Arch;

#[derive(Hash)]
pub struct Target {
    pub name: &'static str,
    /// The spec, unless rustc has it built in.
    pub spec: Option<&'static str>,
    /// The triple of a bare `cargo build --target`, whose output is an image.
    ///
    /// The targets without one are our own. Unlike rustc's, they allow executables, thread-locals
    /// and statics that refer to each other. Their "executable" is a `gpu_rt_link::Program`, so
    /// one build serves a whole family.
    pub triple: Option<&'static str>,
    /// What rustc compiles for, and what a bare build gives an image for.
    pub default_arch: Arch,
}

const NVIDIA: Arch = Arch::Nvidia(70);
const AMD: Arch = Arch::Amd("gfx942");

macro_rules! with_spec {
    ($name:literal, $triple:expr, $default_arch:expr) => {{
        let spec = Some(include_str!(concat!("../targets/", $name, ".json")));
        Target { name: $name, spec, triple: $triple, default_arch: $default_arch }
    }};
}

pub static ALL: [Target; 5] = [
    with_spec!("nvptx64-nvidia-hermit", None, NVIDIA),
    with_spec!("amdgcn-amd-hermit", None, AMD),
    // rustc has no SPIR-V, so this is amdgcn too. The runtime knows it by its `env`.
    with_spec!("spirv64-amd-amdhsa", None, AMD),
    Target {
        name: "nvptx64-nvidia-cuda",
        spec: None,
        triple: Some("nvptx64-nvidia-cuda"),
        default_arch: NVIDIA,
    },
    // rustc's own spec, but with bitcode for the link step where that has machine code.
    with_spec!("amdgcn-amd-amdhsa-bitcode", Some("amdgcn-amd-amdhsa"), AMD),
];

impl Target {
    /// The target that has this name or stands for this triple.
    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|target| target.name == name || target.triple == Some(name))
    }

    /// Our own target for `arch`.
    pub fn own(arch: Arch) -> &'static Self {
        match arch {
            Arch::Nvidia(_) | Arch::Cpu => &ALL[0],
            Arch::Amd(_) => &ALL[1],
            Arch::Spirv => &ALL[2],
        }
    }

    /// Our own targets for `archs`, each once, in the order of those.
    pub fn all_for(archs: &[Arch]) -> Vec<&'static Self> {
        let mut seen = HashSet::new();
        archs
            .iter()
            .map(|&arch| Self::own(arch))
            .filter(|target| seen.insert(target.name))
            .collect()
    }

    /// Whether this is our own target for `arch`.
    pub fn is_for(&self, arch: Arch) -> bool {
        self.name == Self::own(arch).name
    }

    /// Whether programs can use `std`. The other targets have only `core` and `alloc`.
    pub fn has_std(&self) -> bool {
        self.name.ends_with("-hermit")
    }

    /// The flags for every crate, the standard library's too.
    pub fn rustflags(&self) -> Vec<String> {
        let mut flags = vec![
            "-Zunstable-options".into(),
            format!("-Ctarget-cpu={}", self.default_arch),
            // Without these two, rustc copies a barrier into both arms of a branch, and a GPU hangs.
            "-Zmir-enable-passes=-JumpThreading".into(),
            "-Cllvm-args=-force-attribute=convergent".into(),
            // Merged functions are aliases, which a kernel cannot be and PTX does not have.
            "-Zmerge-functions=disabled".into(),
            // For a GPU, LLVM multiplies the thresholds by eleven, and for AMD it adds a bonus for
            // each local that is passed by address. These bring all back to what a CPU has.
            "-Cllvm-args=-inline-threshold=23 -inlinehint-threshold=30 -amdgpu-inline-arg-alloca-cost=0".into(),
        ];
        // SPIR-V's link step would only take the vectors apart again.
        if self.is_for(Arch::Spirv) {
            flags.extend(
                [
                    "-Cno-vectorize-loops",
                    "-Cno-vectorize-slp",
                    "-Cllvm-args=-disable-promote-alloca-to-vector",
                ]
                .map(String::from),
            );
        }
        flags
    }
}
