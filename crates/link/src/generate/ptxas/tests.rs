use super::avoid_ptxas_faults;

/// Lays out `statements`, which `; ` separates, as LLVM would.
fn format_function(statements: &str) -> String {
    let format_line = |statement: &str| match statement.split_once(' ') {
        Some((opcode, operands)) => format!("\t{opcode} \t{operands};\n"),
        None => format!("{statement}\n"),
    };
    format!(".func f()\n{{\n{}}}\n", statements.split("; ").map(format_line).collect::<String>())
}

fn rewrite(statements: &str) -> String {
    avoid_ptxas_faults(&format_function(statements))
}

#[test]
fn leaves_unaffected_code_unchanged() {
    for statements in [
        "neg.f32 %r2, %r1; fma.rn.f32 %r3, %r2, %r1, %r2; st.b32 [%rd1], %r3",
        "abs.f64 %rd2, %rd1; neg.f64 %rd3, %rd2; setp.lt.f64 %p1, %rd3, %rd1",
        "abs.f32 %r2, %r1; selp.f32 %r3, %r2, %r1, %p1; cvt.rzi.s32.f32 %r4, %r3",
        "$L__BB0_1:; neg.f32 %r2, %r1; mov.b32 %r1, %r2; max.f32 %r3, %r1, %r4",
        "mul.rn.f32 %r2, %r1, %r1; neg.f32 %r3, %r2; st.b32 [%rd1], %r3",
        "sub.s32 %r3, %r1, %r2; shr.s32 %r4, %r3, 5; xor.b32 %r5, %r4, %r3",
        "mul.lo.s32 %r3, %r1, %r2; shr.u32 %r4, %r3, 5; add.s32 %r5, %r4, %r3",
        "add.s32 %r3, %r1, %r2; max.s32 %r4, %r3, %r1; max.s32 %r5, %r4, %r2",
        "not.b32 %r2, %r1; and.b32 %r3, %r2, %r4; setp.lt.u32 %p1, %r1, 5",
        "mul.hi.s32 %r2, %r1, 7; add.s32 %r3, %r2, %r1",
        "min.u16 %rs2, %rs1, 9; st.b16 [%rd1], %rs2",
        "ld.b32 %r1, [%rd1]; shr.s32 %r2, %r1, 3; setp.gt.u32 %p1, %r2, 9",
        "mov.b32 %r1, 0f3F800000; mov.b32 %r2, -1; st.b32 [%rd1], %r1; st.b32 [%rd2], %r2",
    ] {
        assert_eq!(rewrite(statements), format_function(statements));
    }
}

#[test]
fn makes_observable_sign_operations_bitwise() {
    for observer in [
        "st.b32 [%rd1], %r2",
        "st.v2.b32 [%rd1], {%r9, %r2}",
        "add.s32 %r3, %r2, 1",
        "add.rn.f16x2 %r3, %r2, %r2",
        "cvt.rn.f32.s32 %r3, %r2",
        "copysign.f32 %r3, %r2, %r9",
        "mov.b64 %rd1, {%r2, %r9}",
        "{ .reg .b16 tmp;mov.b32 {tmp, %rs1}, %r2;}",
        "@%p1 st.b32 [%rd1], %r2",
        "mov.b32 %r3, %r2; selp.f32 %r4, %r9, %r3, %p1; abs.f32 %r5, %r4; st.b32 [%rd1], %r5",
    ] {
        for (opcode, expected) in [
            ("neg", "\txor.b32 \t%r2, %r1, 0x80000000;\n"),
            ("abs", "\tand.b32 \t%r2, %r1, 0x7fffffff;\n"),
        ] {
            let result =
                rewrite(&format!("{opcode}.f32 %r2, %r1; add.rn.f32 %r8, %r2, %r9; {observer}"));
            assert!(result.contains(expected), "{result}");
        }
    }
}

/// The sign of the product's NaN is arbitrary, but must differ from its negation's.
#[test]
fn keeps_sign_of_arithmetic_result_consistent() {
    let product = "mul.rn.f64 %rd2, %rd1, %rd1";
    let result =
        rewrite(&format!("{product}; neg.f64 %rd3, %rd2; st.v2.b64 [%rd4], {{%rd2, %rd3}}"));
    assert!(result.contains("xor.b64 \t%rd3, %rd2, 0x8000000000000000;"), "{result}");
    let result = rewrite(&format!("{product}; abs.f64 %rd3, %rd2; st.b64 [%rd4], %rd3"));
    assert!(result.contains("and.b64 \t%rd3, %rd2, 0x7fffffffffffffff;"), "{result}");
}

#[test]
fn extends_constants_of_widened_operations() {
    for (opcode, expected) in [
        ("min.u16", "cvt.u32.u16 \t%wide0, %rs1;\n\tmin.u32 \t%wide0, %wide0, 65534;"),
        ("max.s16", "cvt.s32.s16 \t%wide0, %rs1;\n\tmax.s32 \t%wide0, %wide0, -2;"),
    ] {
        let result = rewrite(&format!("{opcode} %rs2, %rs1, -2; setp.eq.b16 %p1, %rs2, -2"));
        assert!(result.contains(expected), "{result}");
    }
}

#[test]
fn analyzes_each_function_separately() {
    let ptx = format_function("neg.f32 %r2, %r1; add.rn.f32 %r3, %r2, %r1")
        + &format_function("st.b32 [%rd1], %r2");
    assert_eq!(avoid_ptxas_faults(&ptx), ptx);
}
