//! A program of random expressions: its source, and the comparison of its output.

use std::process::Command;

use fastrand::Rng;

use super::{
    expression::{Expression, Value},
    inputs::Row,
};
use crate::Run;

/// The number of inputs on which each expression is evaluated.
pub(super) const ROW_COUNT: usize = 256;

/// The number of expressions that are inlined into the loop of one region.
pub(super) const EXPRESSIONS_PER_LOOP: usize = 50;

/// One program of an [`ExpressionSet`](super::ExpressionSet).
pub struct ExpressionProgram {
    name: String,
    pub(super) rows: Vec<Row>,
    pub(super) expressions: Vec<Expression>,
}

impl ExpressionProgram {
    pub(super) fn generate(name: String, rng: &mut Rng, expression_count: usize) -> Self {
        let rows: Vec<_> = (0..ROW_COUNT).map(|_| Row::generate(rng)).collect();
        let expressions = (0..expression_count).map(|_| Expression::generate(rng, &rows)).collect();
        Self { name, rows, expressions }
    }

    /// The name of the program, and of its image without the extension.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Runs `command`, a `gpu-rt run` of the program's image, and returns the number of results
    /// that it has compared with the native ones.
    ///
    /// # Errors
    ///
    /// Describes a run that failed, or the first mismatch of each expression that has one.
    pub fn check(&self, command: &mut Command) -> Result<usize, String> {
        let input: Vec<_> = self.rows.iter().flat_map(Row::to_bytes).collect();
        let finished = command.run_with_input(&input);
        if !finished.output.status.success() {
            let (command, status) = (&finished.command, finished.output.status);
            return Err(format!(
                "{} failed with {status}\n{command}\n{}",
                self.name,
                finished.err()
            ));
        }
        self.compare_output(&finished.output.stdout)
    }

    pub(super) fn format_source(&self) -> String {
        let mut source = String::from(
            "#![allow(unused, arithmetic_overflow)]\n\nuse regions::expressions::*;\n\n",
        );
        let (mut table, mut loops) = (String::new(), String::new());
        for (index, expression) in self.expressions.iter().enumerate() {
            source += "#[inline(always)]\n";
            source += &expression.format_function(&format!("e{index}"));
            let ty = expression.get_parameter_type();
            table += &format!("    Function::{ty:?}(e{index}),\n");
        }
        for (loop_index, group) in self.expressions.chunks(EXPRESSIONS_PER_LOOP).enumerate() {
            loops += &format!("    run_loop::<{}>(&rows, |rows, results| {{\n", group.len());
            for (offset, expression) in group.iter().enumerate() {
                let index = loop_index * EXPRESSIONS_PER_LOOP + offset;
                let field = format!("row.{}", expression.get_parameter_type().name());
                loops += &format!(
                    "        let row = &rows[{offset}];\n        \
                     results[{offset}] = e{index}({field}.0, {field}.1, {field}.2, row);\n"
                );
            }
            loops += "    });\n";
        }
        let count = self.expressions.len();
        format!(
            "{source}\nstatic FUNCTIONS: [Function; {count}] = [\n{table}];\n\n\
             fn main() {{\n    let rows = read_rows();\n    \
             run_functions(&rows, &FUNCTIONS);\n{loops}}}\n"
        )
    }

    /// The indices in the output of the results of expression `index` for row `row_index`: that of
    /// the plain function, and that of the loop.
    pub(super) fn get_result_indices(&self, index: usize, row_index: usize) -> [usize; 2] {
        let (count, offset) = (self.expressions.len(), index % EXPRESSIONS_PER_LOOP);
        let loop_start = index - offset;
        let loop_size = EXPRESSIONS_PER_LOOP.min(count - loop_start);
        let iteration = (row_index + ROW_COUNT - offset) % ROW_COUNT;
        let in_loop = (count + loop_start) * ROW_COUNT + iteration * loop_size + offset;
        [index * ROW_COUNT + row_index, in_loop]
    }

    pub(super) fn compare_output(&self, output: &[u8]) -> Result<usize, String> {
        let expected_size = 2 * self.expressions.len() * ROW_COUNT * size_of::<u128>();
        if output.len() != expected_size {
            let (name, size) = (&self.name, output.len());
            return Err(format!("{name} wrote {size} bytes, expected {expected_size}"));
        }
        let (results, mut compared_count, mut report) = (output.as_chunks().0, 0, String::new());
        for (index, expression) in self.expressions.iter().enumerate() {
            let mut mismatches = [Vec::new(), Vec::new()];
            for (row_index, row) in self.rows.iter().enumerate() {
                let Some(expected) = expression.evaluate(row) else { continue };
                let indices = self.get_result_indices(index, row_index);
                for (mismatches, result_index) in mismatches.iter_mut().zip(indices) {
                    let actual = u128::from_le_bytes(results[result_index]);
                    if !is_match(expression, expected, actual) {
                        mismatches.push((row, expected, actual));
                    }
                    compared_count += 1;
                }
            }
            if let Some(&(row, expected, actual)) = mismatches.iter().flatten().next() {
                let [function_count, loop_count] = mismatches.map(|list| list.len());
                report += &format!(
                    "mismatch in {}, for {function_count} inputs in the plain function and \
                     {loop_count} in the loop\n{}{}\n",
                    self.name,
                    expression.format_function(&format!("e{index}")),
                    format_mismatch(expression, row, expected, actual),
                );
            }
        }
        if report.is_empty() { Ok(compared_count) } else { Err(report) }
    }
}

fn is_match(expression: &Expression, expected: Value, actual: u128) -> bool {
    let ty = expression.get_result_type();
    if expected.is_any_nan {
        ty.is_nan(actual) && ty.truncate(actual) == actual
    } else {
        actual == expression.widen_result(expected.bits)
    }
}

fn format_mismatch(expression: &Expression, row: &Row, expected: Value, actual: u128) -> String {
    let ty = expression.get_result_type();
    let format_result = |bits| format!("{} ({bits:#x})", ty.format_value(bits));
    let expected = if expected.is_any_nan {
        "any NaN".into()
    } else {
        format_result(expression.widen_result(expected.bits))
    };
    let inputs = expression.format_inputs(row);
    format!("{inputs}native: {expected}\ndevice: {}\n", format_result(actual))
}
