//! Renders a scene of spheres by path tracing, and writes the picture as a PNG.
//!
//! ```console
//! $ cargo gpu-rt run --release --example path_tracer -- examples/path_tracer/spheres.txt out.png
//! ```
//!
//! The width in pixels and the paths for each pixel may follow.

mod scene;
mod vector;

use std::{env, error::Error, fs, process::ExitCode};

use gpu_rt::par;

use crate::{
    scene::{Material, Scene},
    vector::Vector,
};

const MOST_BOUNCES: usize = 16;

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("path_tracer: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run() -> Result<(), Box<dyn Error>> {
    let args: Vec<_> = env::args().skip(1).collect();
    let number =
        |index: usize, default| args.get(index).map_or(Ok(default), |text| text.parse::<u32>());
    let ([input, output, ..], Ok(width @ 2..=16_384), Ok(paths @ 1..)) =
        (&args[..], number(2, 960), number(3, 256))
    else {
        return Err("usage: path_tracer SCENE OUT.png [WIDTH, from 2 to 16384 [PATHS]]".into());
    };
    let text = fs::read_to_string(input).map_err(|error| format!("{input}: {error}"))?;
    let scene = Scene::parse(&text).map_err(|error| format!("{input}: {error}"))?;
    let height = width * 9 / 16;

    let pixels: Vec<[u8; 3]> = par::iter(0..width * height)
        .map(|pixel| {
            let (mut random, mut light) = (Random(pixel.into()), Vector::default());
            for _ in 0..paths {
                // The eye is at the origin and looks along z, with y up.
                let x =
                    ((pixel % width) as f32 + random.next() - width as f32 / 2.0) / width as f32;
                let y =
                    (height as f32 / 2.0 - (pixel / width) as f32 - random.next()) / width as f32;
                light = light + trace(&scene, Vector([x, y, 1.0]).unit(), &mut random);
            }
            light.0.map(|sum| ((sum / paths as f32).sqrt() * 255.0 + 0.5) as u8)
        })
        .collect();

    let file = fs::File::create(output).map_err(|error| format!("{output}: {error}"))?;
    let mut encoder = png::Encoder::new(file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    // One thread does this part.
    encoder.set_compression(png::Compression::Fastest);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    Ok(writer.finish()?)
}

/// The light that reaches the eye from `direction`, along one random path.
fn trace(scene: &Scene, mut direction: Vector, random: &mut Random) -> Vector {
    let (mut point, mut share) = (Vector::default(), Vector([1.0; 3]));
    for _ in 0..MOST_BOUNCES {
        let Some((distance, sphere)) = scene.first_hit(point, direction) else {
            return share.times(scene.sky);
        };
        point = point + direction * distance;
        share = share.times(sphere.colour);
        let outward = (point - sphere.centre).unit();
        let (normal, enters) =
            if outward.dot(direction) < 0.0 { (outward, true) } else { (outward * -1.0, false) };
        let cosine = -normal.dot(direction);
        let mirrored = direction + normal * (2.0 * cosine);
        direction = match sphere.material {
            Material::Light => return share,
            Material::Matte => normal + random.direction() * 0.9999,
            Material::Metal => mirrored,
            Material::Glass => {
                let ratio = if enters { 1.0 / 1.5 } else { 1.5 };
                let inside = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
                let edge = (1.0 - cosine) * (1.0 - cosine);
                // Schlick's approximation of how much is reflected.
                let reflects =
                    inside < 0.0 || random.next() < 0.04 + 0.96 * edge * edge * (1.0 - cosine);
                if reflects {
                    mirrored
                } else {
                    direction * ratio + normal * (ratio * cosine - inside.sqrt())
                }
            }
        }
        .unit();
        // Rounding must not leave the path on the wrong side of the surface.
        point = point + normal * 1e-3_f32.copysign(normal.dot(direction));
    }
    Vector::default()
}

struct Random(u64);

impl Random {
    /// From 0 to 1.
    fn next(&mut self) -> f32 {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let mixed = ((self.0 ^ self.0 >> 22) >> (22 + (self.0 >> 61))) as u32;
        (mixed >> 8) as f32 / (1 << 24) as f32
    }

    fn direction(&mut self) -> Vector {
        loop {
            let point =
                Vector([self.next(), self.next(), self.next()].map(|axis| 2.0 * axis - 1.0));
            if (1e-6..1.0).contains(&point.dot(point)) {
                return point.unit();
            }
        }
    }
}
