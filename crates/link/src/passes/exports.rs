//! Keeps what a program exports to the host, and lists it with the kernels in the offload table.
//!
//! Without this pass, an exported variable would be folded into its uses, and the loader could find
//! nothing by name.

use gpu_rt_abi::offload::{Entry, Flags, Kind, Language, ORDER_LISTS, SECTION, TABLE};

use super::{define_constant, kernels, symbols::HOST_LIBCALLS, symbols_in};
use crate::{
    Arch, Error, Result,
    llvm::{Builder, Module, Value},
};

/// What the sections of exported variables start with.
const EXPORTED: &str = ".gpu_rt.export";
const ENTRY: &str = ".gpu_rt.export.entry";
const CONSTANT: &str = ".gpu_rt.export.constant";

/// What precedes an exported name until the end, since it may be that of a function such as `exp`.
const PREFIX: &str = "__gpu_rt_export_";

/// What precedes a named kernel's name in that of its parameters' list.
const SIGNATURE_PREFIX: &str = "__gpu_rt_signature_";

/// NVIDIA's constant memory, and the size that it has.
const CONSTANT_SPACE: u32 = 4;
const CONSTANT_BYTES: u64 = 64 << 10;

pub fn is_exported(symbol: Value<'_>) -> bool {
    symbol.section().starts_with(EXPORTED)
}

fn in_section<'c>(module: &Module<'c>, section: &str) -> Vec<Value<'c>> {
    module.variables().into_iter().filter(|variable| variable.section() == section).collect()
}

/// Before optimizing.
pub fn prepare(module: &Module<'_>, arch: Arch) -> Result<()> {
    let constants = in_section(module, CONSTANT);
    let bytes = constants.iter().map(|constant| module.size_of(constant.contents())).sum();
    if bytes > CONSTANT_BYTES {
        return Err(Error::ConstantMemory { bytes, limit: CONSTANT_BYTES });
    }
    let is_nvidia = matches!(arch, Arch::Nvidia(_));
    for old in constants.into_iter().filter(|_| is_nvidia) {
        let (name, new) = (old.name(), module.add_variable("", old.contents(), CONSTANT_SPACE));
        old.initializer().inspect(|&value| new.set_initializer(value));
        new.set_alignment(old.alignment());
        new.set_section(EXPORTED);
        new.make_externally_initialized();
        old.replace_uses_with(new.constant_cast(old.ty()));
        old.delete();
        new.set_name(&name);
    }
    for call in module.calls_of("__gpu_rt_link_is_nvidia") {
        call.replace_with(call.ty().constant(is_nvidia.into()));
    }
    // A kernel that the host has launched has no caller to leave a panic to.
    if module.variables().into_iter().any(|variable| variable.name().starts_with(SIGNATURE_PREFIX))
    {
        Builder::before(module.hook("_end")?.start())
            .call(module.hook("__gpu_rt_take_kernels_panic")?, &[]);
    }
    list_order(module);
    Ok(())
}

/// The optimizer turns the tables of constructors into calls, so their names are kept apart.
fn list_order(module: &Module<'_>) {
    for (list, (table, is_reversed)) in
        ORDER_LISTS.into_iter().zip([("__gpu_rt_init_array", false), ("__gpu_rt_fini_array", true)])
    {
        let adapters =
            module.variable(table).and_then(Value::initializer).map(symbols_in).unwrap_or_default();
        let entries = adapters.into_iter().filter_map(|adapter| adapter.start().callee());
        let mut names: Vec<_> = entries.map(|entry| entry.name() + "\n").collect();
        if is_reversed {
            names.reverse();
        }
        let text = define_constant(
            module,
            list,
            module.context.bytes((names.concat() + "\0").as_bytes()),
            1,
        );
        text.set_section(EXPORTED);
        text.export();
    }
}

/// Whether some device has its own use for the name, so that no image may export it.
fn is_reserved(name: &str) -> bool {
    name.starts_with("__")
        || HOST_LIBCALLS.contains(&name)
        || ["malloc", "free", "vprintf", "WARP_SZ"].contains(&name)
}

fn reveal_names(module: &Module<'_>) -> Result<()> {
    for symbol in module.symbols() {
        let Some(name) = symbol.name().strip_prefix(PREFIX).map(String::from) else { continue };
        match module.function(&name).or(module.variable(&name)) {
            _ if is_reserved(&name) => return Err(Error::ReservedName(name)),
            Some(other) if other.is_local() => other.set_name(&format!("{name}.own")),
            None => {}
            Some(_) => return Err(Error::ReservedName(name)),
        }
        symbol.set_name(&name);
    }
    Ok(())
}

/// After all other passes, since the table takes the addresses of kernels. `regions` are the
/// regions' kernels, in the order of their numbers.
pub fn finish<'c>(module: &Module<'c>, arch: Arch, regions: &[Value<'c>]) -> Result<()> {
    let (generic, is_nvidia) = (module.context.pointer(0), matches!(arch, Arch::Nvidia(_)));
    let language = if let Arch::Amd(_) = arch { Language::Hip } else { Language::Cuda };
    let blank = Entry::new(language, Kind::Global, Flags::empty(), [0_u64; 3], 0, 0);
    let numbers =
        |range: std::ops::Range<usize>| module.context.bytes(&bytemuck::bytes_of(&blank)[range]);

    reveal_names(module)?;
    let mut entries = Vec::new();
    for &kernel in kernels::of_program(module)?.iter().chain(regions) {
        let name = define_constant(
            module,
            "entry_name",
            module.context.bytes((kernel.name() + "\0").as_bytes()),
            1,
        );
        let signature = module.variable(&format!("{SIGNATURE_PREFIX}{}", kernel.name()));
        // To take a kernel's address in PTX is to ask for launches from the device.
        let [address, name, signature] = [(!is_nvidia).then_some(kernel), Some(name), signature]
            .map(|symbol| symbol.map_or(generic.zero(), |symbol| symbol.constant_cast(generic)));
        let (before, between) = (
            0..std::mem::offset_of!(Entry, address),
            std::mem::offset_of!(Entry, size)..std::mem::offset_of!(Entry, auxiliary),
        );
        entries.push(module.context.packed(&[
            numbers(before),
            address,
            name,
            numbers(between),
            signature,
        ]));
    }
    let mut variables = in_section(module, ENTRY);
    variables.sort_by_key(|entry| entry.name());
    for entry in variables {
        entries.extend(entry.initializer());
        entry.delete();
    }
    for variable in module.variables().into_iter().filter(|&variable| is_exported(variable)) {
        variable.clear_section();
        variable.export();
    }
    let table = define_constant(module, TABLE, module.context.packed(&entries), 8);
    table.export();
    if !is_nvidia {
        table.set_section(SECTION);
    }
    Ok(())
}
