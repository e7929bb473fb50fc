//! Gives each local symbol a name that an edit elsewhere does not change, and that PTX allows.
//!
//! rustc and LLVM count constants and namesakes through a whole module. One more would rename all
//! after it, and so change each part that refers to them.

use std::collections::{BTreeMap, HashMap};

use gpu_rt_parts::digest;

use crate::{
    llvm::{Module, Value},
    stem,
};

pub fn settle(module: &Module<'_>) {
    let locals = module.symbols().into_iter().filter(|symbol| symbol.is_local());
    let (named, nameless): (Vec<_>, Vec<_>) = locals.partition(|&symbol| !is_nameless(symbol));
    nameless.iter().for_each(|constant| constant.set_name(""));

    let plain = |symbol: Value<'_>| {
        let name = symbol.name();
        stem(&name).replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_', "_$_")
    };
    rename(module, named.into_iter().map(|symbol| (plain(symbol), symbol)).collect());

    // A constant of one function is named for its place there: its contents may be a line number.
    let mut places = HashMap::new();
    for function in module.definitions() {
        let (mut used, name) = (Vec::new(), digest(function.name()));
        for instruction in function.instructions() {
            instruction.operands().into_iter().for_each(|operand| variables_in(operand, &mut used));
        }
        used.retain(|variable| variable.name().is_empty());
        let mut count = 0;
        for variable in used {
            let (user, place) = places.entry(variable).or_insert_with(|| {
                count += 1;
                (function, Some(digest((name, count))))
            });
            *place = place.filter(|_| *user == function);
        }
    }
    let mut known = HashMap::new();
    let name = |constant| {
        let place = places.get(&constant).and_then(|&(_, place)| place);
        let hash = place.unwrap_or_else(|| contents(constant, &mut known));
        (format!("$c{:010x}", hash as u64 >> 24), constant)
    };
    rename(module, nameless.into_iter().map(name).collect());
}

/// Whether this is a variable that the source has no name for.
fn is_nameless(symbol: Value<'_>) -> bool {
    let is_own = |name: String| ["_R", "_Z", "__gpu_rt_"].iter().any(|own| name.starts_with(own));
    symbol.is_variable() && !is_own(symbol.name())
}

fn variables_in<'c>(operand: Value<'c>, found: &mut Vec<Value<'c>>) {
    if operand.is_variable() {
        found.push(operand);
    } else if operand.is_compound() {
        operand.operands().into_iter().for_each(|part| variables_in(part, found));
    }
}

/// A hash that tells most constants apart. There is no cycle among their initializers.
fn contents<'c>(constant: Value<'c>, known: &mut HashMap<Value<'c>, u128>) -> u128 {
    if let Some(&hash) = known.get(&constant) {
        return hash;
    }
    let name = constant.name();
    let parts = match constant.is_variable() || constant.is_compound() {
        true if name.is_empty() => constant.operands(),
        _ => Vec::new(),
    };
    // A table of distances refers to itself.
    known.insert(constant, 0);
    let parts: Vec<_> = parts.into_iter().map(|part| contents(part, known)).collect();
    let hash = digest((name, constant.as_bytes(), constant.as_integer(), parts));
    known.insert(constant, hash);
    hash
}

/// Gives each symbol its name. Namesakes are told apart by their sizes, and then by their order.
fn rename<'c>(module: &Module<'c>, names: Vec<(String, Value<'c>)>) {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (name, symbol) in names {
        symbol.set_name("");
        groups.entry(name).or_default().push(symbol);
    }
    let is_free = |name: &String| module.function(name).or(module.variable(name)).is_none();
    for (name, symbols) in groups {
        for &symbol in &symbols {
            let first = match symbols.len() > 1 && symbol.is_function() {
                true => format!("{name}_$_{}", symbol.instructions().len()),
                false => name.clone(),
            };
            let others = (1..).map(|number| format!("{first}_$_{number}"));
            let free = [first.clone()].into_iter().chain(others).find(is_free);
            symbol.set_name(&free.unwrap_or_default());
        }
    }
}
