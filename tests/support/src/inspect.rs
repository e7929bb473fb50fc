//! Checks GPU images without a GPU.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use gpu_rt_host::Workshop;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, elf, read::elf::ElfFile64};
use serde_json::{Value, json};

use crate::{Run, target_dir};

/// A file in the build folder that `cargo xtask test` installs.
pub fn installed(path: &str) -> PathBuf {
    let path = target_dir().join(path);
    assert!(path.exists(), "`{}` is missing; `cargo xtask test` installs it", path.display());
    path
}

/// One of the tools from conda-forge.
pub fn conda_tool(name: &str) -> Command {
    Command::new(installed(&format!("conda/bin/{name}")))
}

/// One of NVIDIA's tools. CUDA 13 has dropped the GPUs before sm_75, so those take CUDA 12's.
fn nvidia_tool(name: &str, arch: &str) -> Command {
    let mut tool = match arch {
        "sm_70" | "sm_72" => conda_tool(name),
        _ => Command::new(installed(&format!("nvidia/nvidia/cu13/bin/{name}"))),
    };
    tool.arg(format!("-arch={arch}"));
    tool
}

/// Assembles and links PTX for sm_90 as the loader has the driver do, and returns `nvlink`'s report.
pub fn assemble(ptx: &Path) -> String {
    let folder = tempfile::tempdir().expect("cannot make a temporary folder");
    assemble_to(ptx, &folder.path().join("image.cubin"))
}

/// [`assemble`], keeping the result at `cubin`.
pub fn assemble_to(ptx: &Path, cubin: &Path) -> String {
    assemble_for(&fs::read_to_string(ptx).expect("cannot read the image"), "sm_90", cubin)
}

/// [`assemble_to`], for the text of PTX and any architecture.
pub fn assemble_for(ptx: &str, arch: &str, cubin: &Path) -> String {
    // Most parts are the same in many programs, and from one run of the tests to the next.
    let folder = target_dir().join("assembled");
    fs::create_dir_all(&folder).expect("cannot make a folder for assembled parts");
    let version = nvidia_tool("ptxas", arch).arg("--version").run().succeeds().out();
    assemble_in(&Workshop::caching_in(folder, version), ptx, arch, cubin)
}

/// [`assemble_for`], with `workshop` in the place of the driver's cache.
pub fn assemble_in(workshop: &Workshop, ptx: &str, arch: &str, cubin: &Path) -> String {
    let folder = tempfile::tempdir().expect("cannot make a temporary folder");
    let objects = workshop.each(&gpu_rt_host::ptx::parts(ptx), |part| {
        let object =
            tempfile::Builder::new().suffix(".o").disable_cleanup(true).tempfile_in(&folder);
        let object = object.expect("cannot make a temporary file").path().to_owned();
        let bytes = workshop.remember((arch, part), || {
            let source = object.with_extension("ptx");
            fs::write(&source, part)?;
            let mut ptxas = nvidia_tool("ptxas", arch);
            ptxas.args(["-c", "--maxrregcount=64", "-o"]).arg(&object).arg(source).run().succeeds();
            fs::read(&object)
        });
        bytes.and_then(|bytes| fs::write(&object, bytes)).expect("cannot write a temporary file");
        object
    });
    let mut nvlink = nvidia_tool("nvlink", arch);
    nvlink.args(["-v", "-o"]).arg(cubin).args(objects).run().succeeds().err()
}

/// Checks the symbols and launch bounds of an AMD code object against the start-up contract.
pub fn check_code_object(path: &Path) {
    let bytes = fs::read(path).expect("cannot read the image");
    let image = ElfFile64::<LittleEndian>::parse(&*bytes).expect("the image is not ELF");
    assert_eq!(
        (image.elf_header().e_machine.get(LittleEndian), image.kind()),
        (elf::EM_AMDGPU, object::ObjectKind::Dynamic)
    );
    assert_eq!(image.dynamic_symbols().filter(|symbol| symbol.is_undefined()).count(), 0);

    // The note has a 12-byte header and the 8-byte name "AMDGPU", and then MessagePack.
    let note = image
        .section_by_name(".note")
        .and_then(|note| note.data().ok())
        .expect("the image has no note");
    let metadata: Value = rmp_serde::from_read(&note[20..]).expect("the note is not metadata");
    let kernels = metadata["amdhsa.kernels"].as_array().expect("the note lists no kernels");

    for (name, parameters, single) in [("_begin", 3, true), ("_start", 4, false), ("_end", 1, true)]
    {
        let symbol = image
            .dynamic_symbols()
            .find(|symbol| symbol.name() == Ok(name))
            .expect("a kernel is not exported");
        assert_eq!(
            symbol.elf_symbol().st_visibility(),
            elf::STV_PROTECTED,
            "{name} in {}",
            path.display()
        );

        let kernel = kernels
            .iter()
            .find(|kernel| kernel[".name"] == name)
            .expect("a kernel has no metadata");
        assert!(
            image.dynamic_symbols().any(|symbol| symbol.name().ok() == kernel[".symbol"].as_str())
        );
        let is_explicit =
            |argument: &&Value| !argument[".value_kind"].to_string().contains("hidden");
        assert_eq!(
            kernel[".args"].as_array().into_iter().flatten().filter(is_explicit).count(),
            parameters
        );
        assert_eq!(kernel[".max_flat_workgroup_size"], if single { 1 } else { 1024 });
        for axis in ["x", "y", "z"] {
            assert_eq!(
                kernel[format!(".max_num_workgroups_{axis}")],
                if single { json!(1) } else { Value::Null }
            );
        }
    }
}
