//! Hands a value of a kernel's down to the functions that it calls.

use std::collections::HashMap;

use crate::llvm::{Builder, Module, Type, Value};

/// Replaces each of `functions` that is not in `values` yet by one with another parameter, which it
/// adds there. Each call, which must be direct, passes the caller's value. Returns the new calls.
pub fn pass_down<'c>(
    module: &Module<'c>,
    functions: &[Value<'c>],
    values: &mut HashMap<Value<'c>, Value<'c>>,
    of: Type<'c>,
) -> Vec<Value<'c>> {
    let mut twins = Vec::new();
    for &function in functions {
        if values.contains_key(&function) {
            continue;
        }
        let parameters = [function.contents().parameters(), vec![of]].concat();
        let twin =
            function.move_body(module, function.contents().result().returned_from(&parameters));
        for (old, new) in function.parameters().into_iter().zip(twin.parameters()) {
            old.replace_uses_with(new);
        }
        values.insert(twin, twin.parameters()[parameters.len() - 1]);
        twins.push((function, twin));
    }
    let mut calls = Vec::new();
    for (function, twin) in twins {
        for call in function.calls() {
            let arguments = [call.arguments(), vec![values[&call.function()]]].concat();
            let new = Builder::before(call).call(twin, &arguments);
            call.replace_with(new);
            calls.push(new);
        }
        function.delete();
    }
    calls
}
