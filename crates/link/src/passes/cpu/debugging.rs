//! Keeps the optimizer away from the program's own functions, for a debugger.
//!
//! Their variables would be gone, and so would their lines: `main` is inlined into `_start`, which
//! has no debug information to put them in.

use crate::llvm::{Builder, Module, Opcode, Value};

/// The crates that are optimized all the same. Later passes count on that for the runtime.
const LIBRARIES: [&str; 5] = ["alloc", "core", "gpu_rt", "gpu_rt_abi", "std"];

pub fn run(module: &Module<'_>) {
    for function in module.definitions().into_iter().filter(|&each| is_own(each)) {
        ["optsize", "minsize"].into_iter().for_each(|flag| function.remove_flag(flag));
        ["noinline", "optnone"].into_iter().for_each(|flag| function.add_flag(flag));
    }
}

/// Keeps the address of each variable on the second stack in the frame. A register would lose it.
pub fn note_addresses(module: &Module<'_>) {
    for function in module.definitions().into_iter().filter(|each| each.has_flag("optnone")) {
        for declaration in module.declarations_in(function) {
            let address = declaration.address;
            let first_use = match address.opcode() {
                Some(Opcode::LLVMGetElementPtr | Opcode::LLVMCall) => address.next(),
                None if function.parameters().contains(&address) => function.start(),
                _ => continue,
            };
            let note = Builder::before(function.start()).alloca(address.ty(), 8);
            Builder::before(first_use).store(address, note, 8);
            module.declare_behind(&declaration, note);
        }
    }
}

fn is_own(function: Value<'_>) -> bool {
    let name = function.rust_name();
    let home = name.trim_start_matches(['<', '&']).split_once("::");
    function.has_debug_info()
        && !function.has_flag("alwaysinline")
        && home.is_some_and(|(home, _)| !LIBRARIES.contains(&home))
}
