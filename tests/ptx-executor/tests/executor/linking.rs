//! Symbols across files, initializers, and the errors that a driver's compiler would report.

use gpu_rt_ptx_executor::Module;

use crate::{HEADER, TestKernel, assert_contains, check_results, start_gpu};

/// Links `files` and decodes all their functions.
fn link(files: &[&str]) -> anyhow::Result<()> {
    let source = files.iter().flat_map(|file| [HEADER, file, "\n"]).collect();
    Module::link(start_gpu(None).memory(), source)?.validate()
}

#[track_caller]
fn assert_rejected(files: &[&str], fragment: &str) {
    assert_contains(&format!("{:#}", link(files).expect_err("the files link")), &[fragment]);
}

#[test]
fn symbols_resolve_across_files_unless_internal() {
    let kernel = TestKernel::new(
        ".extern .func (.param .b32 r) load_value(); .global .u32 value = 1;",
        "call (%r1), load_value; ld.u32 %r2, [value]; st.global.v2.u32 [%out], {%r2, %r1};",
    );
    let library = ".global .u32 value = 2;
        .visible .func (.param .b32 r) load_value() { .reg .b32 %r; ld.u32 %r, [value]; st.param.b32 [r], %r; }";
    let source = format!("{}{HEADER}{library}", kernel.to_source());
    assert_eq!(kernel.launch(&start_gpu(None), source).unwrap(), [2 << 32 | 1]);
}

#[test]
fn initializers_hold_addresses_and_default_to_zero() {
    let declarations = "
        .global .u16 numbers[2][2] = {{1, -2}, {3}};
        .global .u64 pointer = generic(numbers)+4;
        .global .u8 packed[2] = {0xFF(generic(numbers)+4), 0xFF00(generic(numbers)+4)};
        .global .f32 empty[2] = {};";
    check_results(
        declarations,
        &[
            ("ld.u16 %h0, [numbers+2]", 0xfffe),
            (
                "ld.u64 %rd1, [pointer]; ld.u16 %h1, [%rd1]; ld.u16 %h2, [%rd1+2]; mov.b32 %r0, {%h1, %h2}",
                3,
            ),
            ("ld.u16 %h1, [pointer]; ld.u16 %h2, [packed]; setp.eq.b16 %p0, %h1, %h2", 1),
            ("ld.u32 %r0, [empty+4]", 0),
        ],
    );
}

#[test]
fn undefined_symbol_is_rejected_only_where_used() {
    link(&[".extern .func missing();"]).unwrap();
    let caller = ".extern .func missing(); .func caller() { call missing; }";
    assert_rejected(&[caller], "undefined reference to `missing`");
    assert_rejected(&[caller, ".func missing() { ret; }"], "undefined reference to `missing`");
}

#[test]
fn symbol_must_be_declared_before_use_in_its_file() {
    assert_rejected(
        &[".visible .func f() { ret; }", ".func g() { call f; }"],
        "`f` is not declared",
    );
    assert_rejected(&[".global .u64 a = generic(b); .global .u64 b;"], "`b` is not declared");
}

#[test]
fn conflicting_declarations_are_rejected() {
    let definition = ".visible .func f(.param .b32 a) { ret; }";
    assert_rejected(&[definition, definition], "multiple definitions of `f`");
    assert_rejected(
        &[definition, ".extern .func f(.param .b64 a);"],
        "`f` is declared as (.b64) -> ()",
    );
    assert_rejected(&[".visible .global .u32 v;", ".extern .shared .u32 v;"], "does not match");
}

#[test]
fn malformed_functions_are_rejected() {
    for (body, fragment) in [
        ("p: .callprototype _ (); p: .callprototype _ ();", "duplicate definition of `p`"),
        ("bra nowhere;", "undefined label `nowhere`"),
        (".reg .b64 %a; add.s32 %a, 1, 2;", "`%a` has 64 bits, and the operand has 32"),
        (".reg .b32 %r<2>; mov.b32 %r2, 0;", "`%r2` is not declared"),
        (".reg .b32 %r; add.s32 %r, 1;", "too few operands"),
        (".param .b64 a; call f, (a);", "`a` is .b64, and the prototype has .b32"),
        (".reg .b64 %a; ld.param.b64 %a, [x];", "outside the 4 bytes of `x`"),
    ] {
        assert_rejected(&[&format!(".func f(.param .b32 x) {{ {body} }}")], fragment);
    }
}
