//! From the finished IR to an image. Code is generated in parts, on all cores, and each part is
//! cached, so an edit costs only the parts that it changes.

mod branch_over_jump;
mod labels;
mod machine_cse;
mod names;
mod ptxas;
mod split;

use std::{collections::HashSet, fs, path::Path, process::Command};

use gpu_rt_parts::{Workshop, ptx};

pub use self::ptxas::avoid_ptxas_faults;
use crate::{
    Arch, Error, Result,
    llvm::{Context, Machine, Module, Value},
};

pub fn image(
    module: Module<'_>,
    machine: &Machine,
    arch: Arch,
    workshop: &Workshop,
    sysroot: &Path,
) -> Result<Vec<u8>> {
    // AMD's back end must see all functions to count a kernel's registers and shared memory.
    if let Arch::Amd(_) = arch {
        return shared_object(&[machine_cse::emit_code(machine, module, arch, false)?], sysroot);
    }
    let is_exported = |symbol: &Value<'_>| !symbol.is_local();
    let exported: HashSet<_> =
        module.symbols().into_iter().filter(is_exported).map(Value::name).collect();
    names::settle(&module);
    let parts = split::run(module, arch)?;
    let compile = |part: &Vec<u8>| workshop.remember((arch, part), || compile(part, arch));
    let compiled = workshop.each(&parts, compile).into_iter().collect::<Result<Vec<_>>>()?;
    if arch == Arch::Cpu {
        return shared_object(&compiled, sysroot);
    }
    let texts: Vec<_> = compiled.iter().map(|text| String::from_utf8_lossy(text).into()).collect();
    Ok(ptx::join(&texts, |name| exported.contains(name)).into())
}

/// The object file or the PTX of one part.
fn compile(bitcode: &[u8], arch: Arch) -> Result<Vec<u8>> {
    let context = Context::new();
    let (machine, module) = (arch.machine()?, context.parse("part", bitcode)?);
    let code = machine_cse::emit_code(&machine, module, arch, arch != Arch::Cpu)?;
    Ok(match arch {
        Arch::Cpu => code,
        _ => {
            let ptx = branch_over_jump::run(&String::from_utf8_lossy(&code));
            labels::run(&avoid_ptxas_faults(&ptx)).into()
        }
    })
}

/// Links `objects` by themselves. Nothing may stay undefined, so no host library gets in.
fn shared_object(objects: &[Vec<u8>], sysroot: &Path) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().map_err(Error::io("cannot make a temporary folder"))?;
    let lld = sysroot.join("lib/rustlib").join(Arch::Cpu.backend().triple).join("bin/rust-lld");
    let (mut link, output) = (Command::new(&lld), folder.path().join("image.so"));
    link.args(["-flavor", "gnu", "-shared", "--no-undefined", "-Bsymbolic", "--eh-frame-hdr"]);
    for (number, object) in objects.iter().enumerate() {
        let input = folder.path().join(format!("{number}.o"));
        fs::write(&input, object).map_err(Error::io("cannot write a temporary file"))?;
        link.arg(input);
    }
    let result = link.arg("-o").arg(&output).output();
    let result = result.map_err(Error::io(format!("cannot run `{}`", lld.display())))?;
    if !result.status.success() {
        return Err(Error::Internal(String::from_utf8_lossy(&result.stderr).into_owned()));
    }
    fs::read(output).map_err(Error::io("cannot read a temporary file"))
}
