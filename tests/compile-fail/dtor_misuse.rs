#![no_main]

#[gpu_rt::dtor]
struct NotAFunction;

#[gpu_rt::dtor]
fn with_parameters(_argc: i32) {}

#[gpu_rt::dtor]
fn with_a_result() -> i32 {
    0
}

#[gpu_rt::dtor(priority = 65536)]
fn priority_too_high() {}

#[gpu_rt::dtor(priority = "first")]
fn priority_not_a_number() {}

#[gpu_rt::dtor(priority = 1, priority = 2)]
fn two_priorities() {}

#[gpu_rt::dtor(order = 1)]
fn unknown_argument() {}
