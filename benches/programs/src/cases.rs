//! The regions of `bench_regions`. Each has a function of its case's name, by which the count of
//! its instructions finds its kernels.

#[path = "collatz.rs"]
mod collatz;

use std::array;

use gpu_rt::par::{self, prelude::*};

const IS_GPU: bool = cfg!(any(target_arch = "nvptx64", target_arch = "amdgpu"));

/// A host that may lack the instruction would call a function for `mul_add`.
fn fused(a: f32, b: f32, c: f32) -> f32 {
    if IS_GPU { a.mul_add(b, c) } else { a * b + c }
}

#[inline(never)]
pub fn saxpy(a: f32, x: &[f32], mut y: Vec<f32>) -> Vec<f32> {
    y.par_iter_mut().zip(x).for_each(move |(y, &x)| *y = fused(a, x, *y));
    y
}

#[inline(never)]
pub fn sum(x: &[f32]) -> f32 {
    x.par_iter().sum()
}

#[inline(never)]
pub fn collatz(end: u64) -> u64 {
    par::iter(1..end).map(collatz::steps).sum()
}

#[inline(never)]
pub fn any(keys: &[u32], wanted: u32) -> bool {
    keys.par_iter().any(move |&key| key == wanted)
}

#[inline(never)]
pub fn scan(keys: &[u32]) -> Vec<u32> {
    keys.par_iter().copied().scan(u32::wrapping_add)
}

#[inline(never)]
pub fn sort(mut keys: Vec<u32>) -> Vec<u32> {
    keys.par_sort();
    keys
}

#[inline(never)]
pub fn sort_by(mut items: Vec<f32>) -> Vec<f32> {
    items.par_sort_by(f32::total_cmp);
    items
}

macro_rules! math {
    ($($name:ident($x:ident: $type:ty) = $result:expr;)*) => {$(
        #[inline(never)]
        pub fn $name(all: &mut [$type]) {
            all.par_iter_mut().for_each(|$x| *$x = $result);
        }
    )*};
}

math! {
    f64_sqrt(x: f64) = x.sqrt();
    f64_sin(x: f64) = x.sin();
    f64_exp(x: f64) = x.exp();
    f64_ln(x: f64) = x.ln();
    f64_pow(x: f64) = x.powf(*x);
    f64_acos(x: f64) = x.acos();
    f32_sin(x: f32) = x.sin();
    f32_exp(x: f32) = x.exp();
}

/// Counts the keys' top bytes, as one would on each kind of machine.
#[inline(never)]
pub fn histogram(keys: &[u32]) -> [u32; 256] {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use gpu_rt::grid;

    #[gpu_rt::shared]
    static COUNTS: [u32; 256];

    if !IS_GPU {
        let count = |chunk: &[u32]| {
            let mut counts = [0; 256];
            chunk.iter().for_each(|key| counts[(key >> 24) as usize] += 1);
            counts
        };
        return par::chunks(keys, 1 << 16)
            .map(count)
            .reduce(|| [0; 256], |a, b| array::from_fn(|bin| a[bin] + b[bin]));
    }
    const BLOCKS: usize = 4096;
    let totals = &[const { AtomicU32::new(0) }; 256];
    let count = move || {
        let own = grid::thread_id().x as usize;
        COUNTS.set(own, 0);
        grid::sync_block();
        for index in (grid::block_id().x as usize * 256 + own..keys.len()).step_by(BLOCKS * 256) {
            COUNTS.fetch_add((keys[index] >> 24) as usize, 1);
        }
        grid::sync_block();
        totals[own].fetch_add(COUNTS.get(own), Relaxed);
    };
    grid::Launch::new(BLOCKS, 256).run(count).expect("the grid is within the limits");
    array::from_fn(|bin| totals[bin].load(Relaxed))
}

/// A position and a mass.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub struct Star(pub [f32; 4]);

/// The square of the pull of all stars on each.
#[inline(never)]
pub fn nbody(stars: &[Star], mut pulls: Vec<f32>) -> Vec<f32> {
    pulls.par_iter_mut().zip(stars).for_each(move |(pull, &Star(own))| {
        let mut sum = [0.0; 3];
        for &Star(other) in stars {
            let [x, y, z] = array::from_fn(|axis| other[axis] - own[axis]);
            let nearness = 1.0 / fused(x, x, fused(y, y, fused(z, z, 0.01))).sqrt();
            let strength = other[3] * nearness * nearness * nearness;
            sum = [
                fused(x, strength, sum[0]),
                fused(y, strength, sum[1]),
                fused(z, strength, sum[2]),
            ];
        }
        *pull = fused(sum[0], sum[0], fused(sum[1], sum[1], sum[2] * sum[2]));
    });
    pulls
}
