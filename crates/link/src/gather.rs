//! The first half of a link, which does not depend on the architecture.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use gpu_rt_abi::MARKERS;
use object::{ReadCache, ReadRef, archive, read::archive::ArchiveFile};

use crate::{
    Effort, Error, Program, Result,
    llvm::{Context, Linkage, Module, Visibility},
    passes::{c, init_arrays, symbols},
    runtime,
};

pub(crate) fn run(inputs: &[PathBuf], effort: Effort) -> Result<Program> {
    let context = Context::new();
    // The program's own objects are the first group, and each library is another.
    let mut groups = vec![Vec::new()];
    let (mut builtins, mut libc, mut on_demand) = (Vec::new(), Vec::new(), Vec::new());
    let (mut triple, mut has_c) = (None, false);
    for path in inputs {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        if file.ends_with(".rlib") {
            groups.push(Vec::new());
        }
        for (name, object) in objects(path)? {
            let module = parse(&context, &name, &object)?;
            check_family(&name, &module, &mut triple)?;
            let is_c = c::is_from_clang(&module);
            if is_c {
                c::prepare(&module)?;
                has_c = true;
            }
            if file.starts_with("libcompiler_builtins") || name.contains("(compiler_builtins-") {
                builtins.push(module);
            } else if file.starts_with("libgpu_rt_libc") {
                libc.push(module);
            } else if is_c && file.ends_with(".a") {
                on_demand.push(module);
            } else {
                // Any object of a crate may hold a constructor.
                groups.last_mut().expect("there is a first").push(module);
            }
        }
    }
    let crates = groups.into_iter().map(|objects| merge(&context, objects));
    let code = merge(&context, crates.collect::<Result<_>>()?)?;
    let (builtins, libc) = (merge(&context, builtins)?, merge(&context, libc)?);
    if has_c {
        link_needed(&code, on_demand)?;
        offer(&libc);
        code.link(libc)?;
        // PTX has aliases only of some functions.
        code.resolve_aliases();
    }

    init_arrays::run(&code)?;
    symbols::keep_roots(&code);
    code.remove_dead_symbols()?;
    if has_c {
        c::finish(&code)?;
    }
    // A marker that the program still reaches is one that the loader must see.
    for marker in MARKERS.into_iter().filter_map(|name| code.variable(name)) {
        marker.set_linkage(Linkage::LLVMExternalLinkage, Visibility::LLVMProtectedVisibility);
    }
    offer(&builtins);
    builtins.strip_debug_info();
    let lacks_runtime = runtime::is_missing(&code);
    Ok(Program { code: code.to_bitcode(), builtins: builtins.to_bitcode(), effort, lacks_runtime })
}

/// One module of all, in their order. Each link takes LLVM a walk through all of its destination,
/// so they are merged by halves.
fn merge<'c>(context: &'c Context, mut modules: Vec<Module<'c>>) -> Result<Module<'c>> {
    if modules.len() < 2 {
        return modules.pop().map_or_else(|| context.parse("empty", b""), Ok);
    }
    let later = modules.split_off(modules.len() / 2);
    let module = merge(context, modules)?;
    module.link(merge(context, later)?)?;
    Ok(module)
}

pub(crate) fn triple_of_c(inputs: &[PathBuf]) -> Result<Option<String>> {
    let context = Context::new();
    for path in inputs {
        for (name, object) in objects(path)? {
            // rustc names its own objects so, and they are not worth parsing twice.
            if !name.trim_end_matches(')').ends_with(".rcgu.o")
                && let module = parse(&context, &name, &object)?
                && c::is_from_clang(&module)
            {
                return Ok(Some(module.triple()));
            }
        }
    }
    Ok(None)
}

/// Has LLVM bring each definition of `library` into a module only if that refers to it and has none.
fn offer(library: &Module<'_>) {
    for symbol in library.symbols() {
        if !symbol.is_declaration() && !symbol.is_local() && !symbol.name().starts_with("llvm.") {
            symbol.set_linkage(Linkage::LLVMLinkOnceODRLinkage, Visibility::LLVMHiddenVisibility);
        }
    }
}

/// Links in the members of C's archives that define what `code` lacks, as any linker does.
fn link_needed<'c>(code: &Module<'c>, mut members: Vec<Module<'c>>) -> Result<()> {
    let is_lacking = |name: &str| {
        code.function(name).or_else(|| code.variable(name)).is_some_and(|symbol| {
            symbol.is_declaration() && symbol.linkage() == Linkage::LLVMExternalLinkage
        })
    };
    let is_needed = |member: &Module<'c>| {
        let mut symbols = member.symbols().into_iter().chain(member.aliases());
        symbols.any(|own| !own.is_declaration() && !own.is_local() && is_lacking(&own.name()))
    };
    while let Some(index) = members.iter().position(is_needed) {
        code.link(members.remove(index))?;
    }
    Ok(())
}

/// LLVM would only warn of a module for another family than that of the `first`.
fn check_family(
    name: &str,
    module: &Module<'_>,
    first: &mut Option<(String, String)>,
) -> Result<()> {
    let triple = module.triple();
    match first.get_or_insert_with(|| (name.to_owned(), triple.clone())) {
        (_, expected) if *expected == triple => Ok(()),
        (other, expected) => Err(Error::Conflict(format!(
            "`{name}` was compiled for {triple}, and `{other}` for {expected}"
        ))),
    }
}

fn parse<'c>(context: &'c Context, name: &str, object: &[u8]) -> Result<Module<'c>> {
    if object.starts_with(&object::elf::ELFMAG) {
        let reason = "it is machine code\nhelp: compile its source with `gpu-rt cc -c`".into();
        return Err(Error::BadInput { name: name.to_owned(), reason });
    }
    let module = context.parse(name, object)?;
    c::undo_format(&module);
    Ok(module)
}

/// The module at `path`, or the objects of the archive there, each with its name. Most of a Rust
/// library is metadata, which is not read.
pub(crate) fn objects(path: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    let name = path.display().to_string();
    let cannot_read = || Error::io(format!("cannot read `{name}`"));
    let file = &ReadCache::new(File::open(path).map_err(cannot_read())?);
    if file.read_bytes_at(0, archive::MAGIC.len() as u64) != Ok(&archive::MAGIC) {
        return Ok(vec![(name.clone(), fs::read(path).map_err(cannot_read())?)]);
    }
    let bad =
        |error: object::Error| Error::BadInput { name: name.clone(), reason: error.to_string() };
    let mut objects = Vec::new();
    for member in ArchiveFile::parse(file).map_err(bad)?.members() {
        let member = member.map_err(bad)?;
        if [".o", ".obj", ".bc"].iter().any(|end| member.name().ends_with(end.as_bytes())) {
            let name = format!("{name}({})", String::from_utf8_lossy(member.name()));
            objects.push((name, member.data(file).map_err(bad)?.to_vec()));
        }
    }
    Ok(objects)
}
