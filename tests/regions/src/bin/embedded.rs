//! A program for the application in `tests/e2e/application.rs` to embed.

use std::{
    env, io, process,
    sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed},
};

use gpu_rt::{
    grid::{self, Disjoint},
    host::{self, HostCall, Surface, Texture},
    par::prelude::*,
};

#[gpu_rt::global]
static LAUNCHES: AtomicU64 = AtomicU64::new(0);

#[gpu_rt::global]
static OFFSET: u32 = 7;

#[gpu_rt::constant]
static WEIGHTS: [f32; 3] = [1.0, 2.0, 3.0];

#[gpu_rt::external]
static SEED: u64;

#[gpu_rt::managed]
static TALLY: [AtomicU32; 3] = [const { AtomicU32::new(10) }; 3];

#[gpu_rt::texture]
static RAMP: Texture<f32, 1>;

#[gpu_rt::texture(normalized)]
static PICTURE: Texture<[u8; 4], 2>;

#[gpu_rt::texture]
static FIELD: Texture<[f32; 2], 3>;

#[gpu_rt::surface]
static LINE: Surface<[u8; 2], 1>;

#[gpu_rt::surface]
static CANVAS: Surface<[u32; 4], 2>;

#[gpu_rt::surface]
static VOLUME: Surface<i32, 3>;

#[gpu_rt::shared]
static STAGE: [u32];

const SUM: HostCall<[u32], u64> = HostCall::new("sum");
const SQUARE: HostCall<u32, [u64; 40]> = HostCall::new("square");

#[gpu_rt::ctor]
fn second() {
    println!("constructed");
}

#[gpu_rt::ctor(priority = 5)]
fn first() {
    LAUNCHES.store(100, Relaxed);
}

#[gpu_rt::dtor]
fn last() {
    println!("destroyed");
}

/// Gives the thread's item, if it has one, its value.
fn set_own<T>(items: &Disjoint<T>, value: impl FnOnce(usize) -> T) {
    let index = grid::thread_index();
    if index < items.len() {
        // SAFETY: no other thread has this index.
        *unsafe { items.get_mut(index) } = value(index);
    }
}

#[gpu_rt::kernel]
fn scale(factor: f32, from: &[f32], to: Disjoint<f32>) {
    set_own(&to, |index| factor * from[index] * WEIGHTS.get(index % 3));
}

#[gpu_rt::kernel]
fn count() {
    if grid::thread_index() == 0 {
        LAUNCHES.fetch_add(*SEED + u64::from(*OFFSET), Relaxed);
    }
    TALLY[grid::thread_index() % 3].fetch_add(1, Relaxed);
}

#[gpu_rt::kernel]
fn reverse(items: &[AtomicU32]) {
    let index = grid::thread_index();
    STAGE.set(index, items[index].load(Relaxed));
    grid::sync_block();
    items[index].store(STAGE.get(STAGE.len() - 1 - index), Relaxed);
}

#[gpu_rt::kernel]
fn greet(word: [u8; 5]) {
    let line = format!("{} {}", String::from_utf8_lossy(&word), grid::thread_index());
    println!("{line}");
}

#[gpu_rt::kernel]
fn ask(answers: Disjoint<u64>) {
    set_own(&answers, |index| host::call(SQUARE, &(index as u32)).unwrap()[39]);
}

#[gpu_rt::kernel]
fn sample(points: &[[f32; 3]], samples: Disjoint<[f32; 7]>) {
    set_own(&samples, |index| {
        let [x, y, z] = points[index];
        let ([r, g, b, a], [u, v]) = (PICTURE.sample([x, y]), FIELD.sample([x, y, z]));
        [RAMP.sample([x]), r, g, b, a, u, v]
    });
}

#[gpu_rt::kernel]
fn paint() {
    let grid::Dim3 { x, y, z } = grid::thread_id();
    let at = [x, y, z].map(|place| place as usize);
    VOLUME.write(at, -VOLUME.read(at) - (100 * z + 10 * y + x) as i32);
    if z == 0 {
        let [old, ..] = CANVAS.read([at[0], at[1]]);
        CANVAS.write([at[0], at[1]], [x, y, old, CANVAS.size()[1] as u32]);
    }
    if y + z == 0 {
        let [low, high] = LINE.read([at[0]]);
        LINE.write([at[0]], [high, low]);
    }
}

#[gpu_rt::kernel]
fn end(how: u32) {
    match how {
        0 => process::exit(9),
        // SAFETY: none; the device is to fault.
        1 => unsafe { (0x7000_0000_0008 as *mut u64).write_volatile(1) },
        _ => loop {
            std::hint::black_box(LAUNCHES.load(Relaxed));
        },
    }
}

fn main() -> process::ExitCode {
    let line = io::stdin().lines().next().map(Result::unwrap);
    println!(
        "{:?} {:?} {line:?}",
        env::args().collect::<Vec<_>>(),
        env::vars().collect::<Vec<_>>()
    );
    for len in [0, 3, 100_000] {
        let numbers: Vec<u32> = (0..len).into_par_iter().collect();
        println!("{:?}", host::call(SUM, &numbers).map_err(|error| error.to_string()));
    }
    for error in [
        host::call(HostCall::<u8, u8>::new("absent"), &0).unwrap_err(),
        host::call(HostCall::<u64, u64>::new("sum"), &0).unwrap_err(),
        host::call(HostCall::<[u32], u32>::new("sum"), &[]).unwrap_err(),
    ] {
        println!("{error}");
    }
    (LAUNCHES.fetch_add(1, Relaxed) as u8 % 4).into()
}
