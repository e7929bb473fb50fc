#![no_main]

#[gpu_rt::ctor]
struct NotAFunction;

#[gpu_rt::ctor]
fn with_parameters(_argc: i32) {}

#[gpu_rt::ctor]
fn with_a_result() -> i32 {
    0
}

#[gpu_rt::ctor(priority = 65536)]
fn priority_too_high() {}

#[gpu_rt::ctor(priority = "first")]
fn priority_not_a_number() {}

#[gpu_rt::ctor(priority = 1, priority = 2)]
fn two_priorities() {}

#[gpu_rt::ctor(order = 1)]
fn unknown_argument() {}
