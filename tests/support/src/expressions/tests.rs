use std::collections::HashSet;

use super::{
    ExpressionProgram, ExpressionSet,
    expression::{Value, apply_operation},
    operations::{OPERATIONS, Operation},
    program::ROW_COUNT,
    scalar::Type,
};

/// More than one loop, of which the last is not full.
const SMALL: ExpressionSet = ExpressionSet { seed: 7, count: 70 };

fn get_operations() -> impl Iterator<Item = &'static Operation> {
    OPERATIONS.values().flat_map(|families| families.values().flatten())
}

/// The results of a correct device, with a marker wherever Rust specifies none.
fn compute_results(program: &ExpressionProgram) -> Vec<u128> {
    let mut results = vec![0xdead; 2 * program.expressions.len() * ROW_COUNT];
    for (index, expression) in program.expressions.iter().enumerate() {
        for (row_index, row) in program.rows.iter().enumerate() {
            if let Some(value) = expression.evaluate(row) {
                for result_index in program.get_result_indices(index, row_index) {
                    results[result_index] = expression.widen_result(value.bits);
                }
            }
        }
    }
    results
}

fn compare(program: &ExpressionProgram, results: &[u128]) -> Result<usize, String> {
    let output: Vec<_> = results.iter().flat_map(|result| result.to_le_bytes()).collect();
    program.compare_output(&output)
}

#[test]
fn seed_determines_source() {
    let format_source =
        |seed, index| ExpressionSet { seed, count: 1010 }.generate_program(index).format_source();
    assert_eq!(format_source(3, 1), format_source(3, 1));
    assert_ne!(format_source(3, 1), format_source(4, 1));
    assert_ne!(format_source(3, 1)[..1000], format_source(3, 0)[..1000]);
}

#[test]
fn compares_nearly_all_results() {
    let program = ExpressionSet::QUICK.generate_program(0);
    let results = compute_results(&program);
    let compared_count = compare(&program, &results).unwrap();
    assert!(compared_count * 100 > results.len() * 98, "{compared_count} of {}", results.len());
}

#[test]
fn reports_source_inputs_and_both_values_of_a_mismatch() {
    let program = SMALL.generate_program(0);
    let (index, row_index) = (61, 3);
    let (expression, row) = (&program.expressions[index], &program.rows[row_index]);
    let counts = ["1 inputs in the plain function and 0", "0 inputs in the plain function and 1"];
    for (result_index, counts) in
        program.get_result_indices(index, row_index).into_iter().zip(counts)
    {
        let mut results = compute_results(&program);
        let expected = results[result_index];
        results[result_index] ^= 1;
        let report = compare(&program, &results).unwrap_err();
        assert_eq!(report.matches("mismatch in").count(), 1, "{report}");
        for part in [
            counts,
            &expression.format_function("e61"),
            &expression.format_inputs(row),
            &format!("({expected:#x})\ndevice: "),
            &format!("({:#x})\n", expected ^ 1),
        ] {
            assert!(report.contains(part), "expected `{part}` in\n{report}");
        }
    }
}

#[test]
fn rejects_truncated_output() {
    let program = SMALL.generate_program(0);
    let error = compare(&program, &compute_results(&program)[1..]).unwrap_err();
    assert!(error.ends_with("wrote 573424 bytes, expected 573440"), "{error}");
}

#[test]
fn compares_only_what_rust_specifies() {
    let apply = |source: &str, operands: &[Value]| {
        let is_match = |operation: &&Operation| {
            operation.source.replace(" ", "") == source.replace(" ", "")
                && operation.operand_types[0] == Type::F32
        };
        apply_operation(get_operations().find(is_match).unwrap(), operands.iter().copied())
    };
    let exact = |bits| Value { bits, is_any_nan: false };
    let [nan, one, zero, negative_zero] = [0x7fc0_0001, 0x3f80_0000, 0, 0x8000_0000].map(exact);
    let any_nan = apply("x + y", &[nan, one]).unwrap();
    assert!(any_nan.is_any_nan);
    assert_eq!(apply("-x", &[nan]), Some(exact(0xffc0_0001)));
    assert!(apply("-x", &[any_nan]).unwrap().is_any_nan);
    assert_eq!(apply("x.to_bits()", &[nan]), Some(nan));
    assert_eq!(apply("x.to_bits()", &[any_nan]), None);
    assert_eq!(apply("x.copysign(y)", &[one, any_nan]), None);
    assert_eq!(apply("x < y", &[any_nan, one]), Some(exact(0)));
    assert_eq!(apply("x.max(y)", &[any_nan, one]), Some(one));
    assert_eq!(apply("x.max(y)", &[zero, negative_zero]), None);
}

/// Type by type, since an operation's source is the same for several.
#[test]
fn kit_uses_every_operation() {
    let set = ExpressionSet::KIT;
    let programs = (0..set.program_count()).map(|index| set.generate_program(index));
    let mut used = HashSet::new();
    for expression in programs.flat_map(|program| program.expressions) {
        used.extend(expression.get_operations().map(std::ptr::from_ref));
    }
    let unused =
        get_operations().filter(|&operation| !used.contains(&std::ptr::from_ref(operation)));
    let unused: Vec<_> =
        unused.map(|operation| (operation.source, operation.operand_types)).collect();
    assert_eq!(unused, []);
}
