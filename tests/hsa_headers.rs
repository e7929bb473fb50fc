//! The loader's declarations of HSA, against the headers of AMD's runtime.

use std::{fmt::Write, process::Command};

use gpu_rt_host::device::hsa::api;
use gpu_rt_testing::{Run, target_dir};

const PRELUDE: &str = "
#include <stddef.h>
#include <hsa/hsa_ext_amd.h>
typedef uint16_t u16; typedef uint32_t u32; typedef uint64_t u64; typedef int64_t i64;
typedef size_t usize; typedef char c_char; typedef void c_void;
#define CHECK(fact) _Static_assert(fact, #fact);
#define SAME(one, other) CHECK(__builtin_types_compatible_p(one, other))
";

/// A Rust type in C, given the prelude.
fn c_type(rust: &str) -> String {
    match rust.split_once(' ') {
        Some(("*mut", target)) => c_type(target) + " *",
        Some(("*const", target)) => c_type(target) + " const *",
        _ => rust.replace("()", "void"),
    }
}

fn c_parameters(types: &[&str]) -> String {
    let types: Vec<_> = types.iter().copied().map(c_type).collect();
    if types.is_empty() { "void".into() } else { types.join(", ") }
}

// Each of these defines a function that writes C.

macro_rules! enums {
    ($($name:ident { $($constant:ident = $value:literal,)* })*) => {
        fn enums(c: &mut String) -> std::fmt::Result {
            $(
                writeln!(c, "CHECK(sizeof({}) == {})", stringify!($name), size_of::<api::$name>())?;
                $(writeln!(c, "CHECK({} == {}u)", stringify!($constant), api::$constant)?;)*
            )*
            Ok(())
        }
    };
}

macro_rules! structs {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {
        fn structs(c: &mut String) -> std::fmt::Result {
            $(
                let name = stringify!($name);
                writeln!(c, "CHECK(sizeof({name}) == {})", size_of::<api::$name>())?;
                $(
                    let field = stringify!($field).trim_start_matches("r#");
                    let offset = std::mem::offset_of!(api::$name, $field);
                    writeln!(c, "CHECK(offsetof({name}, {field}) == {offset})")?;
                    writeln!(c, "SAME(__typeof__((({name} *)0)->{field}), {})", c_type(stringify!($type)))?;
                )*
            )*
            Ok(())
        }
    };
}

macro_rules! callbacks {
    ($($name:ident($($type:ty),*) -> $result:ty;)*) => {
        fn callbacks(c: &mut String) -> std::fmt::Result {
            $(
                let (result, parameters) = (c_type(stringify!($result)), c_parameters(&[$(stringify!($type)),*]));
                writeln!(c, "typedef {result} (*{})({parameters});", stringify!($name))?;
            )*
            Ok(())
        }
    };
}

macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty;)*) => {
        fn functions(c: &mut String) -> std::fmt::Result {
            $(
                let (result, parameters) = (c_type(stringify!($result)), c_parameters(&[$(stringify!($type)),*]));
                writeln!(c, "SAME(__typeof__({}), {result} ({parameters}))", stringify!($name))?;
            )*
            Ok(())
        }
    };
}

include!("../crates/host/src/device/hsa/declarations.rs");

#[test]
fn every_constant_layout_and_signature_agrees() {
    let mut c = PRELUDE.to_owned();
    for write in [enums, structs, callbacks, functions] {
        write(&mut c).unwrap();
    }
    // `cargo xtask test` installs the headers, and Rust needs this compiler to link.
    let mut cc = Command::new("cc");
    cc.args(["-fsyntax-only", "-xc", "-", "-isystem"]).arg(target_dir().join("conda/include"));
    cc.run_with_input(c.as_bytes()).succeeds();
}
