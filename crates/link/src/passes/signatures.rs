//! Fits each direct call to the signature of its callee.
//!
//! A call whose signature differs becomes an indirect one. The device linker matches those by
//! prototype, drops code that is needed, and the program jumps to address 0. On a CPU the same call
//! works as long as the arguments travel in the same registers, so those cases work here too.

use super::c::is_c;
use crate::{
    Error, Result, Workaround,
    llvm::{Builder, Module, Opcode, Type, Value},
};

/// The most alignment that any access needs.
const STRUCTURE_ALIGN: u64 = 16;

/// Fits the calls that the source makes, and refuses one that cannot work.
pub fn check(module: &Module<'_>) -> Result<()> {
    for (call, callee) in mismatches(module) {
        if !fit(module, call, callee) {
            return Err(Error::Signature {
                caller: call.function().rust_name(),
                callee: callee.rust_name(),
                expected: call.call_type().to_string(),
                actual: callee.contents().to_string(),
            });
        }
    }
    Ok(())
}

/// Fits the calls that the optimizer has made direct. One that cannot work may be on a path that
/// is never taken, so it aborts at run time.
pub fn repair(module: &Module<'_>) -> Result<()> {
    for (call, callee) in mismatches(module) {
        if !fit(module, call, callee) {
            Builder::before(call).call(module.hook("__gpu_rt_abort")?, &[]);
            call.replace_with(call.ty().poison());
        }
    }
    Ok(())
}

fn mismatches<'c>(module: &Module<'c>) -> Vec<(Value<'c>, Value<'c>)> {
    if Workaround::CallSignatures.is_disabled() {
        return Vec::new();
    }
    let calls = module
        .functions()
        .into_iter()
        .flat_map(|callee| callee.calls().into_iter().map(move |call| (call, callee)));
    calls.filter(|(call, callee)| call.call_type() != callee.contents()).collect()
}

/// Replaces `call` by one with the callee's signature, if there is one that means the same.
fn fit<'c>(module: &Module<'c>, call: Value<'c>, callee: Value<'c>) -> bool {
    let (from_c, to_c) = (is_c(call.function()), is_c(callee));
    let crossing = match module.triple().starts_with("amdgcn") {
        _ if from_c == to_c => Crossing::None,
        true => Crossing::Amd,
        false => Crossing::Nvidia,
    };
    let (mut arguments, mut parameters) = (call.arguments(), callee.contents().parameters());
    let mut result = callee.contents().result();
    // One side may have the place of the result as a first parameter, where the other returns it.
    let (mut wanted_at, mut given_at) = (None, None);
    match [call, callee].map(|side| side.parameter_type(0, "sret")) {
        [Some(of), None] if crossing == Crossing::Amd => {
            wanted_at = Some((arguments.remove(0), of))
        }
        [None, Some(of)] if crossing == Crossing::Amd => {
            (given_at, result) = (Some(parameters.remove(0)), of);
        }
        _ => {}
    }

    let wants_result = !call.users().is_empty();
    // A structure of a few bytes is returned as the next larger integer.
    let holds = |value: Type<'c>, of| {
        !value.is_void()
            && module.size_of(value).next_multiple_of(8) == module.size_of(of).next_multiple_of(8)
    };
    let result_fits = match (wanted_at, given_at) {
        (Some((_, of)), _) => holds(result, of),
        (_, Some(_)) => holds(call.ty(), result),
        _ => !wants_result || crossing.converts(module, result, call.ty()),
    };
    let may_be_fields = crossing == Crossing::Amd && from_c && arguments.len() > parameters.len();
    let passes = |(value, &to): (&Value<'c>, _)| crossing.passes(module, value.ty(), to);
    if !result_fits
        || may_be_fields
        || arguments.len() < parameters.len()
        || !arguments.iter().zip(&parameters).all(passes)
    {
        return false;
    }

    let (builder, caller) = (Builder::before(call), call.function());
    let convert = |(value, to)| convert(module, &builder, caller, value, to);
    let place = given_at.map(|pointer| {
        let room = module.context.int(64).array(module.size_of(result).div_ceil(8));
        builder.cast_pointer(caller.add_local(room, STRUCTURE_ALIGN), pointer)
    });
    let arguments = place.into_iter().chain(arguments.into_iter().zip(parameters).map(convert));
    let returned = builder.call(callee, &arguments.collect::<Vec<_>>());
    if let Some((place, of)) = wanted_at {
        let len = module.context.int(64).constant(module.size_of(of).min(module.size_of(result)));
        builder.copy(place, spill(&builder, caller, returned), len);
    } else if let Some(place) = place {
        call.replace_uses_with(builder.load(call.ty(), place, STRUCTURE_ALIGN));
    } else if wants_result {
        call.replace_uses_with(convert((returned, call.ty())));
    }
    call.erase();
    true
}

/// Whether a call is between Rust and C, which do not pass a structure by value alike.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Crossing {
    None,
    /// rustc passes one value, and clang an address. Each can be turned into the other.
    Nvidia,
    /// rustc mostly passes an address, and clang an integer or each field. That cannot be undone.
    Amd,
}

impl Crossing {
    fn passes<'c>(self, module: &Module<'c>, from: Type<'c>, to: Type<'c>) -> bool {
        let is_address_of =
            |one: Type<'c>, other: Type<'c>| one.address_space() == Some(0) && other.is_aggregate();
        self.converts(module, from, to)
            || (self == Self::Nvidia && (is_address_of(from, to) || is_address_of(to, from)))
    }

    fn converts<'c>(self, module: &Module<'c>, from: Type<'c>, to: Type<'c>) -> bool {
        let is_word = |of: Type<'_>| {
            (of.address_space() == Some(0) && self != Self::Amd)
                || of.int_bits().is_some_and(|bits| bits <= 64)
        };
        let are_structures = self != Self::None && from.is_aggregate() && to.is_aggregate();
        from == to
            || (is_word(from) && is_word(to))
            || (from.address_space().is_some() && to.address_space() == Some(0))
            || (are_structures && module.size_of(from) == module.size_of(to))
    }
}

fn convert<'c>(
    module: &Module<'c>,
    builder: &Builder<'c>,
    caller: Value<'c>,
    mut value: Value<'c>,
    to: Type<'c>,
) -> Value<'c> {
    if value.ty() == to {
        return value;
    }
    if value.ty().is_aggregate() {
        value = spill(builder, caller, value);
    }
    let word = module.context.int(64);
    match (value.ty().address_space(), to.address_space()) {
        _ if to.is_aggregate() => builder.load(to, value, 1),
        (Some(_), Some(_)) => builder.cast_pointer(value, to),
        (Some(_), None) => builder.resize(builder.cast_pointer(value, word), to, false),
        (None, Some(_)) => {
            builder.cast(Opcode::LLVMIntToPtr, builder.resize(value, word, false), to)
        }
        (None, None) => builder.resize(value, to, false),
    }
}

/// The address of a new local of `caller` that holds `value`.
fn spill<'c>(builder: &Builder<'c>, caller: Value<'c>, value: Value<'c>) -> Value<'c> {
    let local = caller.add_local(value.ty(), STRUCTURE_ALIGN);
    builder.store(value, local, STRUCTURE_ALIGN);
    local
}
