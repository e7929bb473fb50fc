//! A scene, as `spheres.txt` describes one.

use crate::vector::Vector;

#[derive(Clone, Copy)]
pub enum Material {
    Matte,
    Metal,
    Glass,
    Light,
}

#[repr(C, align(16))]
pub struct Sphere {
    pub centre: Vector,
    radius: f32,
    pub colour: Vector,
    pub material: Material,
}

#[derive(Default)]
pub struct Scene {
    pub sky: Vector,
    spheres: Vec<Sphere>,
}

impl Scene {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut scene = Self::default();
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
        for (number, line) in (1..).zip(lines) {
            let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
            let Some(kind) = words.next() else { continue };
            let numbers: Vec<f32> =
                words.map(str::parse).collect::<Result<_, _>>().unwrap_or_default();
            let materials = [
                ("matte", Material::Matte),
                ("metal", Material::Metal),
                ("glass", Material::Glass),
                ("light", Material::Light),
            ];
            match (materials.iter().find(|(name, _)| *name == kind), &numbers[..]) {
                (None, &[r, g, b]) if kind == "sky" => scene.sky = Vector([r, g, b]),
                (Some(&(_, material)), &[r, g, b, x, y, z, radius]) => {
                    scene.spheres.push(Sphere {
                        centre: Vector([x, y, z]),
                        radius,
                        colour: Vector([r, g, b]),
                        material,
                    });
                }
                _ => {
                    return Err(format!(
                        "line {number}: expected `sky R G B` or `matte|metal|glass|light R G B X Y Z RADIUS`"
                    ));
                }
            }
        }
        if scene.spheres.is_empty() { Err("it has no spheres".into()) } else { Ok(scene) }
    }

    /// The nearest sphere along a ray, and how far it is.
    pub fn first_hit(&self, point: Vector, direction: Vector) -> Option<(f32, &Sphere)> {
        let mut nearest = (f32::INFINITY, None);
        for sphere in &self.spheres {
            let to_centre = sphere.centre - point;
            let along = to_centre.dot(direction);
            let aside = to_centre - direction * along;
            let inside = sphere.radius * sphere.radius - aside.dot(aside);
            if inside > 0.0 {
                let depth = inside.sqrt();
                let distance = if along > depth { along - depth } else { along + depth };
                if distance > 0.0 && distance < nearest.0 {
                    nearest = (distance, Some(sphere));
                }
            }
        }
        Some((nearest.0, nearest.1?))
    }
}
