//! Lets a cloud of stars collapse under its own gravity, and prints its energy and its radius.
//!
//! ```console
//! $ cargo gpu-rt run --release --example nbody -- [STARS [STEPS]]
//! ```

use std::{array, env, process::ExitCode};

use gpu_rt::par::{self, prelude::*};

const TIME_STEP: f32 = 0.01;

/// The square of the distance below which a star stops being a point.
const SOFTENING: f32 = 0.01;

/// With this alignment, a GPU loads a position at once.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct Position([f32; 3]);

fn main() -> ExitCode {
    let number = |index, default| env::args().nth(index).map_or(Ok(default), |text| text.parse());
    let (Ok(stars @ 1..), Ok(steps)) = (number(1, 65_536), number(2, 50)) else {
        eprintln!("usage: nbody [STARS [STEPS]]");
        return ExitCode::from(2);
    };
    // The stars start at rest, spread evenly over a cube, and have a mass of 1 together.
    let spread = |star: usize| {
        Position(
            [0.819_172_513_396, 0.671_043_606_704, 0.549_700_477_902]
                .map(|step: f64| (star as f64 * step).fract() as f32 * 2.0 - 1.0),
        )
    };
    let mut positions: Vec<_> = par::iter(0..stars).map(spread).collect();
    let mut velocities: Vec<_> = par::iter(0..stars).map(|_| [0.0; 3]).collect();

    report(&positions, &velocities);
    for _ in 0..steps {
        drift(&mut positions, &velocities);
        kick(&positions, &mut velocities);
        drift(&mut positions, &velocities);
    }
    report(&positions, &velocities);
    ExitCode::SUCCESS
}

fn square(vector: [f32; 3]) -> f32 {
    vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]
}

/// The way from one star to another, and one over their distance.
fn between(from: Position, to: Position) -> ([f32; 3], f32) {
    let way = array::from_fn(|axis| to.0[axis] - from.0[axis]);
    (way, 1.0 / (square(way) + SOFTENING).sqrt())
}

/// Moves each star for half a step.
fn drift(positions: &mut [Position], velocities: &[[f32; 3]]) {
    positions.par_iter_mut().zip(velocities).for_each(|(position, velocity)| {
        position.0 = array::from_fn(|axis| position.0[axis] + velocity[axis] * TIME_STEP / 2.0);
    });
}

/// Lets all stars pull on each for a whole step.
fn kick(positions: &[Position], velocities: &mut [[f32; 3]]) {
    velocities.par_iter_mut().zip(positions).for_each(move |(velocity, &own)| {
        let pull = positions.iter().fold([0.0; 3], |pull, &other| {
            let (way, nearness) = between(own, other);
            array::from_fn(|axis| pull[axis] + way[axis] * (nearness * nearness * nearness))
        });
        *velocity =
            array::from_fn(|axis| velocity[axis] + pull[axis] * TIME_STEP / positions.len() as f32);
    });
}

fn report(positions: &[Position], velocities: &[[f32; 3]]) {
    let mass = 1.0 / positions.len() as f64;
    let kinetic: f64 = velocities.par_iter().map(|&velocity| f64::from(square(velocity))).sum();
    let nearness =
        move |&own| positions.iter().map(|&other| f64::from(between(own, other).1)).sum::<f64>();
    // No star attracts itself.
    let potential =
        positions.par_iter().map(nearness).sum::<f64>() - 1.0 / f64::from(SOFTENING.sqrt()) / mass;
    let spread: f64 = positions.par_iter().map(|position| f64::from(square(position.0))).sum();
    println!(
        "energy {:.5} radius {:.5}",
        (kinetic - potential * mass) * mass / 2.0,
        (spread * mass).sqrt()
    );
}
