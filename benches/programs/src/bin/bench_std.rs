//! Times one thread's operations in an ordinary program.

#[path = "../meter.rs"]
mod meter;
#[path = "../operations.rs"]
mod operations;

use std::{self as platform, hint::black_box};

fn main() {
    let meter = meter::Meter::new();
    let function = match &*meter.case {
        "sin" => f64::sin,
        "exp" => f64::exp,
        "ln" => f64::ln,
        "pow" => |x: f64| x.powf(black_box(1.7)),
        "acos" => |x: f64| (1.0 / x).acos(),
        "hypot" => |x: f64| x.hypot(black_box(1.7)),
        "cbrt" => f64::cbrt,
        _ => return operations::run(&meter),
    };
    meter.time(|repeat| _ = black_box(function(1.1 + (repeat % 64) as f64)));
}
