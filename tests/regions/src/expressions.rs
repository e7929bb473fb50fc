//! The device's half of the random expressions, which `gpu_rt_testing::ExpressionSet` generates.
//!
//! A program reads its inputs from stdin and writes each result to stdout as a `u128`.

use std::io::{self, Read, Write};

use gpu_rt::{grid::Launch, par::prelude::*};

/// The loop's rows are divided among this many threads, so that each has several iterations.
const THREAD_COUNT: usize = 64;

/// Three inputs of one type.
#[derive(Clone, Copy)]
pub struct Inputs<T>(pub T, pub T, pub T);

macro_rules! define_types {
    ($($variant:ident $type:ident)*) => {
        /// The inputs of one evaluation.
        #[derive(Clone, Copy)]
        pub struct Row {
            $(pub $type: Inputs<$type>,)*
        }

        impl Row {
            /// Parses the fields from `bytes`, in order, and ignores the padding after them.
            fn parse(mut bytes: &[u8]) -> Self {
                Self {$($type: {
                    let mut next = || {
                        let value;
                        (value, bytes) = bytes.split_first_chunk().expect("a row is too short");
                        $type::from_le_bytes(*value)
                    };
                    Inputs(next(), next(), next())
                },)*}
            }
        }

        /// An expression, by the type of the inputs that it takes by value.
        pub enum Function {
            $($variant(fn($type, $type, $type, &Row) -> u128),)*
        }

        impl Function {
            fn call(&self, row: &Row) -> u128 {
                match self {
                    $(Self::$variant(function) => {
                        function(row.$type.0, row.$type.1, row.$type.2, row)
                    })*
                }
            }
        }
    };
}

define_types!(I128 i128 U128 u128 I64 i64 U64 u64 F64 f64 I32 i32 U32 u32 F32 f32 I16 i16 U16 u16 I8 i8 U8 u8);

/// Reads all rows from stdin.
pub fn read_rows() -> Vec<Row> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).expect("cannot read the rows");
    bytes.chunks(size_of::<Row>()).map(Row::parse).collect()
}

/// Calls each function on each row, and writes the results function by function.
pub fn run_functions(rows: &[Row], functions: &[Function]) {
    let call = |index: usize| functions[index / rows.len()].call(&rows[index % rows.len()]);
    let results: Vec<_> = (0..functions.len() * rows.len()).into_par_iter().map(call).collect();
    write_results(&results);
}

/// Calls `body` in a region's loop on each cyclic window of `N` rows, and writes the results window
/// by window. Each of its `N` expressions has a row of its own, so they share no subexpression.
#[inline(always)]
pub fn run_loop<const N: usize>(rows: &[Row], body: impl Fn(&[Row; N], &mut [u128; N]) + Sync) {
    run_tasks(rows, N, &|tasks| {
        let result = Launch::new(1, THREAD_COUNT).run_over(tasks, |task| {
            let Some((rows, results)) = task else { return };
            for (window, results) in rows.array_windows().zip(results.as_chunks_mut().0) {
                body(window, results);
            }
        });
        result.expect("cannot launch the loop");
    });
}

/// The rows and the results of one thread.
type Task<'a> = (&'a [Row], &'a mut [u128]);

/// The part of [`run_loop`] that is compiled once for all loops.
#[inline(never)]
fn run_tasks(rows: &[Row], window_size: usize, launch: &dyn Fn(&mut [Task<'_>])) {
    let iteration_count = rows.len().div_ceil(THREAD_COUNT);
    let mut results = vec![0; rows.len() * window_size];
    let rows = [rows, &rows[..window_size]].concat();
    let starts = (0..).step_by(iteration_count).map(|start| &rows[start..]);
    let chunks = results.chunks_mut(iteration_count * window_size);
    launch(&mut chunks.zip(starts).map(|(results, rows)| (rows, results)).collect::<Vec<_>>());
    write_results(&results);
}

fn write_results(results: &[u128]) {
    // SAFETY: the bytes are those of `results`, and a `u128` has no padding.
    let bytes =
        unsafe { std::slice::from_raw_parts(results.as_ptr().cast(), size_of_val(results)) };
    let mut stdout = io::stdout();
    stdout.write_all(bytes).and_then(|()| stdout.flush()).expect("cannot write the results");
}
