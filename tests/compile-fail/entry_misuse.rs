#![no_main]

#[gpu_rt::entry]
static NOT_A_FUNCTION: u8 = 0;

#[gpu_rt::entry(blocks = 4)]
fn with_an_argument() {}

#[gpu_rt::entry]
fn with_parameters(_argc: i32) {}

#[gpu_rt::entry]
async fn asynchronous() {}

#[gpu_rt::entry]
unsafe fn not_safe() {}

#[gpu_rt::entry]
fn generic<T>() {}
