//! Each misuse of an attribute is a compile error that says what is wrong.

#[test]
fn misuse_is_explained() {
    trybuild::TestCases::new().compile_fail("tests/compile-fail/*.rs");
}
