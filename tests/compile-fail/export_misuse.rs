#![no_main]

#[gpu_rt::global]
static ZERO_SIZED: [u32; 0] = [];

#[gpu_rt::global]
static NOT_PLAIN: bool = true;

#[gpu_rt::constant]
static WITHOUT_A_VALUE: u32;

#[gpu_rt::external]
static WITH_A_VALUE: u32 = 1;

#[gpu_rt::texture(linear)]
static WITH_AN_ARGUMENT: gpu_rt::host::Texture<f32, 1>;

#[gpu_rt::surface]
static WITHOUT_DIMENSIONS: gpu_rt::host::Surface<f32>;

#[gpu_rt::surface]
static IN_FOUR_DIMENSIONS: gpu_rt::host::Surface<f32, 4>;

#[gpu_rt::kernel]
fn returns() -> u32 {
    1
}

#[gpu_rt::kernel]
fn generic<T>(_: T) {}
