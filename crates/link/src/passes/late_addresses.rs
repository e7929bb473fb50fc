//! Takes the addresses that an initializer cannot hold out of it, and stores them when `_begin`
//! starts.
//!
//! Before version 7.1, PTX writes a static that has an address in it as an array of 64-bit words.
//! LLVM aborts if the address is not aligned, as in a `#[repr(packed)]` structure, or if the
//! static's size is not a whole number of words.

use crate::{
    Arch, Result, Workaround,
    llvm::{Builder, Module, Value},
};

const WORD: u64 = 8;

pub fn run(module: &Module<'_>, arch: Arch) -> Result<()> {
    if Workaround::RuntimeRelocations.is_disabled() {
        return Ok(());
    }
    // The CPU device does as the oldest GPU does.
    if arch != Arch::Cpu && arch.ptx_version().is_none_or(|version| version >= (7, 1)) {
        return Ok(());
    }
    let builder = Builder::before(module.hook("_begin")?.start());
    for variable in module.variables() {
        let Some(value) = variable.initializer().filter(|&value| has_address(value)) else {
            continue;
        };
        let size = module.size_of(value.ty());
        let (late, early): (Vec<_>, _) = module
            .leaves(0, value)
            .into_iter()
            .partition(|&(offset, piece)| has_address(piece) && !offset.is_multiple_of(WORD));
        // An array of words must also be aligned as one.
        variable.set_alignment(variable.alignment().max(WORD));
        if late.is_empty() && size.is_multiple_of(WORD) {
            continue;
        }
        for (offset, address) in late {
            builder.store(address, builder.offset(variable, offset), 1);
        }
        replace(module, variable, &early, size.next_multiple_of(WORD));
    }
    Ok(())
}

fn has_address(constant: Value<'_>) -> bool {
    // A narrower integer can only be the distance between two, in a table for the host.
    let is_wide = constant.ty().int_bits().is_none_or(|bits| bits == 64);
    constant.is_function()
        || constant.is_variable()
        || (is_wide && constant.operands().into_iter().any(has_address))
}

/// Puts a writable variable of `size` bytes in the place of `old`, with zeros around `pieces`.
fn replace<'c>(module: &Module<'c>, old: Value<'c>, pieces: &[(u64, Value<'c>)], size: u64) {
    let zeros = |len: u64| module.context.int(8).array(len).zero();
    let (mut fields, mut end) = (Vec::new(), 0);
    for &(offset, piece) in pieces {
        fields.extend([zeros(offset - end), piece]);
        end = offset + module.size_of(piece.ty());
    }
    fields.push(zeros(size - end));
    fields.retain(|field| module.size_of(field.ty()) != 0);

    let (value, name) = (module.context.packed(&fields), old.name());
    let new = module.add_variable("", value.ty(), old.ty().address_space().unwrap_or_default());
    new.set_initializer(value);
    new.set_alignment(old.alignment());
    if old.is_local() {
        new.make_local();
    }
    old.replace_uses_with(new);
    old.delete();
    new.set_name(&name);
}
