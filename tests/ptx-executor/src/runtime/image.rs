//! Texture and surface objects, and the filtering that texture units do.

use std::sync::RwLock;

use gpu_rt_abi::texture::{Channel, Edges, Filter, Format};

/// Linear filtering stores its weights with 8 fractional bits.
const WEIGHT_STEPS: f32 = 256.0;

/// How a texture is sampled.
#[derive(Clone, Copy)]
pub struct Sampler {
    /// The filter mode.
    pub filter: Filter,
    /// The address mode of all axes.
    pub address_mode: Edges,
    /// Whether coordinates range from 0 to 1 instead of counting texels.
    pub is_normalized: bool,
}

/// A texture or a surface, whose texels lie in global memory row by row, without padding.
#[derive(Clone, Copy)]
pub struct Image {
    /// The address of the first texel.
    pub address: u64,
    /// The number of texels along each axis, which is 1 for those that it does not have.
    pub size: [u32; 3],
    /// The number of axes.
    pub dimensions: usize,
    /// The type of each texel.
    pub format: Format,
    /// `None` for a surface.
    pub sampler: Option<Sampler>,
}

impl Image {
    /// Returns the address of `size` bytes at `byte_x` of a row, if they are in bounds.
    pub(crate) fn locate(&self, [byte_x, y, z]: [u32; 3], size: u64) -> Option<u64> {
        let [width, height, depth] = self.size.map(u64::from);
        let [byte_x, y, z] = [byte_x, y, z].map(u64::from);
        let row_bytes = width * self.format.size() as u64;
        (byte_x + size <= row_bytes && y < height && z < depth)
            .then(|| self.address + (z * height + y) * row_bytes + byte_x)
    }

    /// Returns the four channels at `point`. `load` reads 1 or 4 bytes at a global address.
    pub(crate) fn sample<E>(
        &self,
        sampler: Sampler,
        point: [f32; 3],
        mut load: impl FnMut(u64, u64) -> Result<u32, E>,
    ) -> Result<[f32; 4], E> {
        let is_linear = sampler.filter == Filter::Linear;
        // For each axis: the index of the texel at or below the point, and the next one's weight.
        let axes = [0, 1, 2].map(|axis| {
            let scale = if sampler.is_normalized { self.size[axis] as f32 } else { 1.0 };
            let position = point[axis] * scale - if is_linear { 0.5 } else { 0.0 };
            let position = if position.is_nan() { 0.0 } else { position.clamp(-1e18, 1e18) };
            let weight = ((position - position.floor()) * WEIGHT_STEPS).round() / WEIGHT_STEPS;
            (position.floor() as i64, weight)
        });
        let mut sum = [0.0; 4];
        for corner in 0..if is_linear { 1 << self.dimensions } else { 1 } {
            let (mut indexes, mut weight) = ([0; 3], 1.0);
            for axis in 0..self.dimensions {
                let ((lower, upper_weight), step) = (axes[axis], corner >> axis & 1);
                indexes[axis] =
                    apply_address_mode(lower + step, self.size[axis], sampler.address_mode);
                weight *= if step == 1 { upper_weight } else { 1.0 - upper_weight };
            }
            indexes[0] *= self.format.size() as u32;
            let texel = self.locate(indexes, 1).expect("the address mode keeps indexes in bounds");
            for (channel, sum) in (0..u64::from(self.format.channels)).zip(&mut sum) {
                let value = match self.format.channel {
                    Channel::Byte => load(texel + channel, 1)? as f32 / 255.0,
                    _ => f32::from_bits(load(texel + 4 * channel, 4)?),
                };
                *sum = if is_linear { *sum + weight * value } else { value };
            }
        }
        Ok(sum)
    }
}

fn apply_address_mode(index: i64, size: u32, mode: Edges) -> u32 {
    let size = i64::from(size);
    (match mode {
        Edges::Clamp => index.clamp(0, size - 1),
        Edges::Repeat => index.rem_euclid(size),
        Edges::Mirror => index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size)),
    }) as u32
}

/// The texture and surface objects of a GPU. A handle is an index plus 1.
#[derive(Default)]
pub struct ImageTable(RwLock<Vec<Option<Image>>>);

impl ImageTable {
    pub fn insert(&self, image: Image) -> u64 {
        let mut images = self.0.write().unwrap();
        images.push(Some(image));
        images.len() as u64
    }

    pub fn remove(&self, handle: u64) -> Option<Image> {
        self.0.write().unwrap().get_mut(handle.checked_sub(1)? as usize)?.take()
    }

    pub fn get(&self, handle: u64) -> Option<Image> {
        *self.0.read().unwrap().get(handle.checked_sub(1)? as usize)?
    }
}
