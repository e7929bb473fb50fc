//! Regions that need no runtime. The tests look at their kernels, which are all that it has.

use std::{env, hint::black_box};

use gpu_rt::{
    grid::{self, Launch},
    par::{self, prelude::*},
};

#[gpu_rt::shared]
static TILE: [[f32; 4]; 256];

fn main() {
    let len = env::args().count() * 1000;
    let (x, order): (Vec<f32>, Vec<usize>) =
        (0..len).map(|index| (index as f32, len - 1 - index)).unzip();
    let (mut y, a) = (vec![1.0_f32; len], black_box(2.0_f32));

    y.par_iter_mut().enumerate().for_each(|(index, y)| *y = a.mul_add(x[order[index]], *y));
    y.par_iter().zip(&x).for_each(|(&y, &x)| assert_eq!(y + 2.0 * x, 1999.0, "at {x}"));
    let nested: usize = par::iter(0..len)
        .map(|row| par::iter(&order[..row]).filter(|&&item| item % 2 == 0).count())
        .sum();

    let through_shared = |y: Option<&mut f32>| {
        let own = grid::thread_index_in_block();
        TILE.set(own, [own as f32; 4]);
        grid::sync_block();
        y.into_iter().for_each(|y| *y = TILE.get(255 - own).into_iter().sum());
    };
    Launch::new(len.div_ceil(256), 256).run_over(&mut y, through_shared).unwrap();
    // On the main thread, the same call may have the whole device do it.
    let mut rows = vec![0_u32; len];
    rows.fill(black_box(1));
    rows.par_chunks_mut(black_box(10)).for_each(|row| row.fill(len as u32));
    assert_eq!(rows[len - 1], 1000);
    println!("{nested} {}", y[1]);
}
